#!/bin/bash
# Another release of Debian as the tests' host. It needs root.
#
#   debian.sh make RELEASE ROOT   installs it in ROOT, with its vendors' libraries and its Slurm
#   debian.sh enter ROOT COMMAND  runs COMMAND there, in this checkout and with this /var/tmp
set -euo pipefail
checkout=$(realpath "$(dirname "$0")/../..")

packages=(make gcc pkgconf go-md2man bats libcmocka-dev busybox-static jq python3 umoci skopeo squashfs-tools
	curl tmux strace iproute2 procps hostname lmod device-tree-compiler ibverbs-utils ibverbs-providers
	rocminfo librocm-smi64-1 slurmctld slurmd slurm-client munge slurm-wlm-torque libslurm-dev libpmi2-0-dev
	libpmix-dev openmpi-bin libopenmpi-dev)
xrt=(libxrt2 libxrt-alveo2 libxrt-utils python3-xrt)

make_root() { # RELEASE ROOT
	local libraries options=()
	mapfile -t libraries < <("$checkout/tests/prerequisites.sh" --list-libraries)
	# A stable release has today's XRT among its backports only.
	if [[ $1 != sid ]]; then
		xrt=("${xrt[@]/%//$1-backports}")
		options=(--setup-hook="sed -n 's/ $1 / $1-backports /p' \"\$1/etc/apt/sources.list\" >\"\$1/etc/apt/sources.list.d/backports.list\"")
	fi
	rm -rf --one-file-system "$2.partial"
	mmdebstrap --quiet --variant=apt --mode=root "${options[@]}" \
		--include="${packages[*]} ${xrt[*]} ${libraries[*]}" "$1" "$2.partial"
	mv "$2.partial" "$2"
}

# This avoids chroot, below which the kernel allows no user namespace.
enter() { # ROOT COMMAND...
	local place
	mount --bind "$1" "$1"
	for place in /dev /proc /sys "$checkout"; do
		mkdir -p "$1$place"
		mount --rbind "$place" "$1$place"
	done
	mount --bind /var/tmp "$1/var/tmp"
	cd "$1"
	pivot_root . mnt
	cd "$checkout"
	PATH=/usr/sbin:/usr/bin
	umount --lazy /mnt
	exec "${@:2}"
}

case $1 in
make) make_root "$2" "$3" ;;
enter) exec unshare --mount "$0" pivot "${@:2}" ;;
pivot) enter "${@:2}" ;;
*) exit 2 ;;
esac
