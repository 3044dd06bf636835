#!/bin/bash
# run.sh BUILD [TRIAL...]: faults and load, as an ordinary user. See berth-performance(7).
set -euo pipefail
cd "$(dirname "$0")/../.."
source tests/sandbox.bash

make_work_directory
copy_build "$1" "$WORK/build"
cp -r tests "$WORK"
chmod -R a+rX "$WORK/tests"
make_testers_directory "$WORK"/stress{,/small}
# The disk that gets full is a tmpfs, in a namespace of the user's own.
# shellcheck disable=SC2016 # the inner shell expands them
as_tester env -i -C "$WORK/stress" PATH="$WORK/build/bin:/usr/bin:/bin" PYTHONPATH="$WORK/tests/fixtures" \
	SEED="${SEED:-1}" sh -ec 'exec unshare --map-root-user --mount sh -ec "
		mount -t tmpfs -o size=256m,nr_inodes=4000 small small
		exec unshare --map-user $(id -u) --map-group $(id -g) \"\$@\"" - "$@"' - \
	python3 -B "$WORK/tests/stress/trials.py" "${@:2}" | tee "$WORK/results" || echo 'not ok - the trials' >>"$WORK/results"
summarise "$WORK/results"
