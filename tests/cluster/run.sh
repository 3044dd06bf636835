#!/bin/bash
# run.sh BUILD [SUITE...]: runs the tests that need a QEMU guest, each suite in its own. It needs root.
# FILTER is a regular expression for the names of the tests to run.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tests/sandbox.bash

make_work_directory
copy_build "$1" "$WORK/build"
cp -r tests "$WORK"
make_testers_directory "$WORK/fixtures"
chmod -R a+rX "$WORK"
as_tester env -i PATH=/usr/bin:/bin "$WORK/tests/fixtures/build.sh" "$WORK/fixtures"
here=$WORK/tests/cluster path=/usr/sbin:/usr/bin:/sbin:/bin

in_guest() { # CGROUP_VERSION BATS_FILES WRAPPER...
	local name files=()
	for name in $2; do files+=("$here/$name.bats"); done
	"$here/guest.sh" "$WORK/guest${GUEST_KERNEL:+-other}" "$1" env -i PATH="$path" "${@:3}" env TMPDIR=/mnt/scratch IN_GUEST=true CI=true \
		PREFIX="$WORK/build" FIXTURES="$WORK/fixtures" bats --tap --print-output-on-failure --filter "${FILTER:-.}" "${files[@]}"
}

# Linux 5.10 gives a user no overlayfs. Debian's module option does, without userxattr, as on Ubuntu 18.04.
on_oldest_kernel() {
	local -x GUEST_KERNEL
	GUEST_KERNEL=$(find_debian_packages linux-5.10 bullseye amd64 linux-image-amd64) &&
		in_guest v2 oldest-kernel "$here/delegate.sh" &&
		GUEST_MODULE_OPTION=permit_mounts_in_userns=1 in_guest v2 '../e2e/container ../e2e/datasets ../e2e/supervision' "$here/delegate.sh"
}

run_suite() {
	case $1 in
	nfs | delegated) in_guest v2 "$1" "$here/delegate.sh" ;;
	administrators) in_guest v2 "$1" ;;
	slurm-v[12]) in_guest "${1#slurm-}" slurm "$here/slurm.sh" /mnt/scratch/slurm "$WORK/build" ;;
	kubernetes)
		path=$(find_in_conda_forge kubernetes kubelet kubernetes-server kubernetes-client etcd):$path
		in_guest v2 kubernetes "$here/kubernetes.sh" /mnt/scratch/kubernetes "$WORK/build"
		;;
	oldest-kernel) on_oldest_kernel ;;
	aarch64) tests/cluster/aarch64.sh "$WORK/aarch64" ;;
	*) false ;;
	esac
}

suites=("${@:2}")
((${#suites[@]})) || suites=(nfs administrators delegated slurm-v2 slurm-v1 kubernetes oldest-kernel aarch64)
for suite in "${suites[@]}"; do
	echo "# $suite"
	run_suite "$suite" || echo "not ok - $suite"
done | tee "$WORK/results"
summarise "$WORK/results"
