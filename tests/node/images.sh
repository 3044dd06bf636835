#!/bin/bash
# images.sh DIR: root directories with glibc and the vendors' real libraries, copied from this host.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
cd "$1"
lib=$(dirname "$(realpath "$(cc -print-file-name=libc.so.6)")")

add() { # IMAGE FILE...: with all that they load, and the links on the way
	local image=$1 file
	shift
	{ printf '%s\n' "$@" && ldd "$@" | grep -oE '/[^ ]+ \(' | tr -d ' ('; } | sort -u |
		while read -r file; do
			mkdir -p "$image${file%/*}"
			[[ ! -L $file ]] || install -D "$(realpath "$file")" "$image$(realpath "$file")"
			[[ -L $file ]] || install "$file" "$image$file"
			[[ ! -L $file ]] || ln -sf "$(realpath "$file")" "$image$file"
		done
}

"$here/../fixtures/busybox-root.sh" glibc
mkdir -p glibc/usr/{lib,lib64}
ln -s usr/lib usr/lib64 glibc
cc -O1 -o glibc/bin/xrt-list "$here/xrt_list.c" -ldl
cc -O1 -DLISTING -o glibc/bin/cuda-list "$here/nvidia.c" -ldl
add glibc "$lib"/{libdl.so.2,libpthread.so.0,librt.so.1,libstdc++.so.6}
cp /sbin/ldconfig glibc/bin
mkdir -p glibc/etc
echo 'include /etc/ld.so.conf.d/*.conf' >glibc/etc/ld.so.conf

cp -a glibc vendors
add vendors "$lib"/{libxrt_core.so.2,libxrt_coreutil.so.2,libhsa-runtime64.so.1} /usr/bin/ibv_devices \
	"$lib"/libibverbs/libmlx5-*.so
install -D -m 644 /etc/libibverbs.d/mlx5.driver vendors/etc/libibverbs.d/mlx5.driver
for image in glibc vendors; do unshare -r /sbin/ldconfig -r $image; done
