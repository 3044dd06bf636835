#!/bin/bash
# Runs the tests against each build, as an ordinary user.
#
#   run.sh [--reference | --packages | --vendors] BUILD...     ONLY='signals home' narrows it to those files
#
# FILTER is a regular expression for the names of the tests to run.
# If TWICE is set, the files that it does not name are run against the last build only.
set -euo pipefail
cd "$(dirname "$0")/.."
source tests/sandbox.bash

suite=e2e reference='' seconds_per_file=400
if [[ $1 == --reference ]]; then
	suite=reference reference=$(find_reference_image) seconds_per_file=3600
	shift
elif [[ $1 == --packages || $1 == --vendors ]]; then
	suite=${1#--}
	shift
fi
apptainer=$(find_apptainer) cosign=$(find_cosign) debian=$(find_debian_root)
make_work_directory
cp -r tests man README.md "$WORK"
if [[ $suite == packages ]]; then
	mkdir "$WORK/made"
	cp -r "$1"/berth{_*.deb,-*.tar.gz} "$1"/dist/glibc/*-conda-*/sysroot/lib64 "$WORK/made"
	git clone -q --bare . "$WORK/made/berth.git"
fi
chmod -R a+rX "$WORK"
tests/node/node.sh build "$WORK/nodes/main" amd xilinx
tests/node/node.sh build "$WORK/nodes/nvidia" nvidia rdma nec
tests/node/node.sh build "$WORK/nodes/mixed" amd nvidia
make_testers_directory "$WORK"/{home,tmp,fixtures,sanitizer}

settings=(PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME="$WORK/home" TMPDIR="$WORK/tmp" CI="${CI:-}"
	FIXTURES="$WORK/fixtures" NODES="$WORK/nodes" APPTAINER_BIN="$apptainer" DEBIAN="$debian" REFERENCE="$reference"
	COSIGN_BIN="$cosign" MICROMAMBA="$(command -v micromamba || true)"
	ASAN_OPTIONS="log_path=$WORK/sanitizer/log:verify_asan_link_order=0"
	UBSAN_OPTIONS="log_path=$WORK/sanitizer/log:print_stacktrace=1")
for name in NVIDIA_{470,535,550} OLD_XRT CONDA_BIN; do settings+=("$name=${!name:-}"); done
as_tester env -i "${settings[@]}" "$WORK/tests/fixtures/build.sh" "$WORK/fixtures"

# buildah needs root, so it builds its images here, and the test compares berth's with them.
if [[ $suite == reference && " ${ONLY:-dockerfiles} " == *" dockerfiles "* ]]; then
	buildah=$(find_buildah)
	settings+=(BUILDAH_RESULTS="$WORK/buildah.json" INSTALLERS="$(find_debian_root installers dnf rpm createrepo-c python3-pip)")
	[[ -z $buildah ]] || ((EUID != 0)) || tests/reference/buildah.sh "$buildah" \
		"$WORK/tests/reference/dockerfile_cases.py" buildah "$WORK/fixtures/oci" "$WORK/buildah.json"
fi

if [[ $suite == reference && " ${ONLY:-distributions} " == *" distributions "* ]]; then
	settings+=(DEBIAN_MIRROR="$(find_debian_mirror)")
fi

# Slurm needs root to start. Its tests then run inside the cluster, as its ordinary user.
run_file() { # PREFIX FILE
	local command=(timeout "$seconds_per_file" env -i "${settings[@]}" PREFIX="$1" bats --tap --print-output-on-failure --filter "${FILTER:-.}" "$2")
	if [[ $2 != */slurm*.bats ]] || ((EUID != 0)); then
		(cd "$WORK/tmp" && as_tester "${command[@]}")
	else
		tests/cluster/slurm.sh "$1.$(basename "$2" .bats)" "$1" "${command[@]}"
	fi
}

# A file that fails as a whole still has to count.
run_and_print() { # BUILD NAME
	local prefix=$WORK/${1##*/}
	local log=$prefix.$2.log
	echo "# $1: $2" >"$log"
	run_file "$prefix" "$WORK/tests/$suite/$2.bats" </dev/null >>"$log" ||
		grep -q '^not ok' "$log" || echo "not ok - $2 did not run" >>"$log"
	flock "$WORK" cat "$log"
}

# More files run at once than there are CPUs, as the tests spend time waiting.
run_builds() { # BUILD...
	local build file name at_once=$(($(nproc) + 1))
	((at_once <= 8)) || at_once=8
	for build; do copy_build "$build" "$WORK/${build##*/}"; done
	for file in "$WORK/tests/$suite"/*.bats; do
		name=$(basename "$file" .bats)
		[[ -z ${ONLY:-} || " $ONLY " == *" $name "* ]] || continue
		for build; do
			[[ $build == "${*: -1}" || " ${TWICE:-$name} " == *" $name "* ]] || continue
			(($(jobs -rp | wc -l) < at_once)) || wait -n || true
			run_and_print "$build" "$name" &
		done
	done
	wait
	# The leak checker prints the excluded line when berth kills a berth-mount that is already exiting.
	if grep -hsv 'Unable to get registers from thread' "$WORK"/sanitizer/log*; then
		echo "not ok - the sanitizers reported the above"
	fi
}

run_builds "$@" | tee "$WORK/results"
summarise "$WORK/results"
