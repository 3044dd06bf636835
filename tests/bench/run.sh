#!/bin/bash
# run.sh BUILD [SECTION...]: the figures of berth-performance(7), as an ordinary user.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tests/sandbox.bash

reference=$(find_reference_image)
apptainer=$(find_apptainer)
buildah=$(find_buildah)
make_work_directory
copy_build "$1" "$WORK/build"
cp -r tests "$WORK"
chmod -R a+rX "$WORK/tests"
make_testers_directory "$WORK"/{home,bench}
chart=$(realpath "$1")/peers.svg
cd "$WORK/bench"
# Apptainer takes the first squashfuse_ll on PATH, and its own is the fastest.
as_tester env -i HOME="$WORK/home" USER="$(as_tester id -un)" PYTHONPATH="$WORK/tests/fixtures" \
	PATH="$WORK/build/bin:${apptainer:+$apptainer:}/usr/sbin:/usr/bin:/sbin:/bin${buildah:+:$buildah}" \
	python3 -B "$WORK/tests/bench/bench.py" "$reference" "${@:2}"
[[ ! -e peers.svg ]] || cp peers.svg "$chart"

sections=" ${*:2} "

in_guest() { # SECTION SETUP
	[[ $sections == '  ' || $sections == *" $1 "* ]] || return 0
	if ((EUID != 0)); then
		echo "The section $1 is left out, as the guest takes root."
		return
	fi
	[[ -e $WORK/busybox ]] || "$WORK/tests/fixtures/busybox-root.sh" "$WORK/busybox"
	chmod -R a+rX "$WORK/busybox"
	"$WORK/tests/cluster/guest.sh" "$WORK/guest" v2 env -i PATH="$WORK/build/bin:/usr/sbin:/usr/bin:/sbin:/bin" \
		sh -ec "$2; exec \"\$@\"" - "$WORK/tests/cluster/delegate.sh" "$WORK/tests/bench/$1.sh" "$WORK/busybox"
}

in_guest nfs-calls true
# Emulation slows the CPU down by far more than tenfold, so the server is slowed down too.
in_guest nfs-cold 'modprobe sch_netem; tc qdisc add dev lo root netem delay 10ms'
