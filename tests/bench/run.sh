#!/bin/bash
# run.sh BUILD [SECTION...]: the figures of berth-performance(7), as an ordinary user.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tests/sandbox.bash

reference=$(find_reference_image)
apptainer=$(find_apptainer)
make_work_directory
copy_build "$1" "$WORK/build"
cp -r tests "$WORK"
chmod -R a+rX "$WORK/tests"
make_testers_directory "$WORK"/{home,bench}
chart=$(realpath "$1")/peers.svg
cd "$WORK/bench"
# Apptainer takes the first squashfuse_ll on PATH, and its own is the fastest.
as_tester env -i HOME="$WORK/home" USER="$(as_tester id -un)" PYTHONPATH="$WORK/tests/fixtures" \
	PATH="$WORK/build/bin:${apptainer:+$apptainer:}/usr/sbin:/usr/bin:/sbin:/bin" \
	python3 -B "$WORK/tests/bench/bench.py" "$reference" "${@:2}"
[[ ! -e peers.svg ]] || cp peers.svg "$chart"

[[ $# == 1 || " ${*:2} " == *' nfs '* ]] || exit 0
if ((EUID != 0)); then
	echo 'The NFS calls are not counted, as the guest takes root.'
	exit
fi
"$WORK/tests/fixtures/busybox-root.sh" "$WORK/busybox"
chmod -R a+rX "$WORK/busybox"
"$WORK/tests/cluster/guest.sh" "$WORK/guest" v2 env -i PATH="$WORK/build/bin:/usr/sbin:/usr/bin:/sbin:/bin" \
	"$WORK/tests/cluster/delegate.sh" "$WORK/tests/bench/nfs-calls.sh" "$WORK/busybox"
