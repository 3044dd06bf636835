#!/bin/bash
# run.sh BUILD [RELEASE...]: the tests of devices and of Slurm with later releases of Debian as the
# host, and the tests in this folder with the vendors' own software. It needs root.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tests/sandbox.bash

# tests/run.sh passes these on.
find_parts() {
	local -x COMPONENTS=main,contrib,non-free
	NVIDIA_470=$(find_debian_packages nvidia-470 bookworm amd64 libnvidia-tesla-470-{cuda1,ml1} libegl-nvidia-tesla-470-0)
	NVIDIA_535=$(find_debian_packages nvidia-535 bookworm amd64 libcuda1 libnvidia-ml1 libegl-nvidia0)
	NVIDIA_550=$(find_debian_packages nvidia-550 trixie amd64 libcuda1 libnvidia-ml1 libegl-nvidia0)
	OLD_XRT=$(find_debian_packages xrt-2.13 bookworm amd64 libxrt1)
	CONDA_BIN=$(find_in_conda_forge vendors ray ray-core=2.54 rocr-runtime=6.3.3 cuda-compat-impl=595.45.04)
	export NVIDIA_470 NVIDIA_535 NVIDIA_550 OLD_XRT CONDA_BIN
}

run_on() { # RELEASE BUILD
	local root=/var/tmp/berth-test-$1
	if [[ ! -e $root ]] && ! tests/vendors/debian.sh make "$1" "$root"; then
		echo "ok - $1 # skip mmdebstrap could not install it"
		return
	fi
	local there=(tests/vendors/debian.sh enter "$root")
	"${there[@]}" make -s "-j$(nproc)" test-programs BUILD="$2" &&
		ONLY=${ONLY:-amd cdi devices sharing usage xilinx slurm slurm-submit} "${there[@]}" tests/run.sh "$2" &&
		ONLY='' "${there[@]}" tests/run.sh --vendors "$2"
}

find_parts
releases=("${@:2}")
((${#releases[@]})) || releases=(trixie sid)
for release in "${releases[@]}"; do
	echo "# $release"
	run_on "$release" "$1/$release" || echo "not ok - $release"
done | tee "$1/vendors.log"
summarise "$1/vendors.log"
