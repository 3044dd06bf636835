#!/bin/bash
# The Debian and Ubuntu packages that each job needs.
#
#   prerequisites.sh --install GROUP...    say which are missing, and install them
#   prerequisites.sh --name-missing build  only say so, and fail; works on any distribution
#   prerequisites.sh --list-libraries      those that berth is linked with
set -euo pipefail

# PACKAGE:NAME, where NAME is a command or else a library as pkg-config knows it.
build=(gcc:cc pkg-config:pkg-config go-md2man:go-md2man libseccomp-dev:libseccomp libcap-dev:libcap
	libjansson-dev:jansson libarchive-dev:libarchive libssl-dev:libcrypto
	libcurl4-openssl-dev:libcurl libisal-dev:libisal libdeflate-dev:libdeflate libzstd-dev:libzstd
	libsquashfs-dev:libsquashfs1 libfuse3-dev:fuse3 libyaml-dev:yaml-0.1
	libmount-dev:mount libelf-dev:libelf)
declare -A groups=(
	[demo]="busybox-static"
	[check]="bats libcmocka-dev busybox-static jq python3 umoci skopeo squashfs-tools zstd xz-utils
		bzip2 zip docker-registry apache2-utils openssl curl tmux strace gdb iproute2 procps attr
		rocminfo libxrt1 libxrt-dev ibverbs-utils ibverbs-providers device-tree-compiler
		python3-numpy python3-torch slurmctld slurmd slurm-client munge slurm-wlm-torque
		libslurm-dev libpmi2-0-dev libpmix-dev openmpi-bin libopenmpi-dev mpich
		jupyter-notebook jupyter-nbconvert jupyter-client python3-ipykernel ruby lmod xvfb x11-utils xauth
		cwltool snakemake mmdebstrap e2fsprogs fuse2fs zsh vim-tiny less git openssh-client rpm
		python3-pip"
	[buildah]="netavark runc"
	[distributions]="debootstrap dnf createrepo-c"
	[deb]="dpkg-dev binutils jq"
	[install]="lintian rpm cpio bubblewrap"
	[arm]="gcc-aarch64-linux-gnu qemu-system-arm mmdebstrap cpio kmod xz-utils"
	[fuzz]="clang libclang-rt-dev"
	[lint]="clang-format clang-tidy shellcheck shfmt flake8"
	[bench]="mmdebstrap umoci skopeo bubblewrap time docker-registry curl
		charliecloud-runtime snakemake podman libxrt1 openmpi-bin libopenmpi-dev"
	[cluster]="qemu-system-x86 busybox-static cpio kmod e2fsprogs fuse2fs xz-utils nfs-kernel-server autofs
		containerd runc containernetworking-plugins"
)

missing_for_build() {
	local pair name
	for pair in "${build[@]}"; do
		name=${pair#*:}
		if [[ $pair == *-dev:* ]]; then
			pkg-config --exists "$name" 2>/dev/null || echo "${pair%:*}"
		else
			command -v "$name" >/dev/null || echo "${pair%:*}"
		fi
	done
	echo '#include <stdio.h>' | cc -E - >/dev/null 2>&1 || echo libc6-dev
	echo '#include <libfdt.h>' | cc -E - >/dev/null 2>&1 || echo libfdt-dev
}

missing_for() {
	local package
	[[ $1 != build ]] || { missing_for_build && return; }
	for package in ${groups[$1]}; do
		[[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
			echo "$package"
	done
}

mode=$1
shift
if [[ $mode == --list-libraries ]]; then
	printf '%s\n' "${build[@]%:*}" libc6-dev libfdt-dev | grep -- '-dev$'
	exit
fi
mapfile -t missing < <(for group; do missing_for "$group"; done | sort -u)
((${#missing[@]})) || exit 0

if [[ $mode == --name-missing ]]; then
	echo "These packages are missing (Debian's names): ${missing[*]}" >&2
	echo "Install them, or let 'make demo' do it." >&2
	exit 1
fi
echo "Installing the packages that are missing: ${missing[*]}" >&2
as_root=()
((EUID == 0)) || as_root=(sudo)
dpkg_path=$(realpath "$(dirname "$0")/dpkg-path"):/usr/sbin:/usr/bin:/sbin:/bin
# Servers are installed for their programs; runlevel 1 keeps the system from starting them.
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive RUNLEVEL=1 \
	apt-get install -y -qq --no-install-recommends -o "DPkg::Path=$dpkg_path" "${missing[@]}" >/dev/null
