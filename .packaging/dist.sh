#!/bin/bash
# dist.sh BUILD VERSION: writes BUILD/berth-VERSION-ARCH.tar.gz, which needs only glibc 2.27 of a host.
# Its libraries are conda-forge's, as those are made for an old glibc. That takes micromamba.
set -euo pipefail
umask 022
here=$(dirname "$(realpath "$0")") version=$2 machine=$(uname -m)
mkdir -p "$1/dist"
work=$(realpath "$1/dist")
libraries=$work/libraries sysroot=$work/glibc/$machine-conda-linux-gnu/sysroot top=$work/berth-$version
old_glibc=(--sysroot="$sysroot" -B"$sysroot/usr/lib64" -L"$sysroot/usr/lib64" -L"$sysroot/lib64" -L"$libraries/lib"
	"-Wl,-rpath-link,$sysroot/lib64:$libraries/lib")

fetch() {
	command -v micromamba >/dev/null || { echo 'make dist needs micromamba on PATH; install it first' >&2 && exit 1; }
	rm -rf "$libraries" "$work/glibc"
	# They look for settings and plugins under their prefix, which must be no place that another user could create.
	CONDA_OVERRIDE_GLIBC=2.27 micromamba create -q -y -p "$libraries" --relocate-prefix /usr -c conda-forge \
		jansson libseccomp libcap 'libarchive=*=lgpl*' libcurl openssl isa-l libdeflate zstd libfuse3 \
		yaml libfdt util-linux elfutils zlib liblzma-devel lz4-c
	micromamba create -q -y -p "$work/glibc" -c conda-forge "sysroot_linux-${machine/x86_64/64}=2.28"
	# Without their private lines, which name packages that only a static link would need.
	sed -i -E "/^[A-Za-z]+\.private:/d; s|=/usr\b|=$libraries|" "$libraries"/lib/pkgconfig/*.pc
	relink_libsquashfs
	touch "$work/fetched"
}

# conda-forge lacks it. The host's archive of it is linked again, against the old glibc.
relink_libsquashfs() {
	cc "${old_glibc[@]}" -shared -o "$libraries/lib/libsquashfs.so.1" -Wl,-soname,libsquashfs.so.1,--whole-archive \
		"$(pkg-config --variable=libdir libsquashfs1)/libsquashfs.a" -Wl,--no-whole-archive,-z,defs,--disable-new-dtags \
		-Wl,-rpath,\$ORIGIN -lz -llzma -llz4 -lzstd -pthread
	ln -s libsquashfs.so.1 "$libraries/lib/libsquashfs.so"
	cp -r "$(pkg-config --variable=includedir libsquashfs1)/sqfs" "$libraries/include"
	printf 'Name: libsquashfs1\nDescription:\nVersion: 1\nLibs: -lsquashfs\n' >"$libraries/lib/pkgconfig/libsquashfs1.pc"
}

build() {
	rm -rf "$top"
	# shellcheck disable=SC2016 # make and the loader expand them
	PKG_CONFIG_LIBDIR=$libraries/lib/pkgconfig make -s -j"$(nproc)" -o prerequisites install BUILD="$work/build" PREFIX="$top" \
		CC="cc ${old_glibc[*]}" CPPFLAGS="-isystem $libraries/include" \
		RPATH='\$$ORIGIN/$(shell realpath -m --relative-to=$(@D) $(BUILD)/lib/berth)'
}

note_licence() { # LIBRARY
	local record package unpacked
	if [[ $1 == libsquashfs.* ]]; then
		install -D -m 644 -t "$top/share/licenses/libsquashfs" /usr/share/doc/libsquashfs1/copyright /usr/share/common-licenses/{L,}GPL-3
		printf '%s\tLGPL-3.0-or-later\tlibsquashfs\t%s\n' "$1" "Debian's $(dpkg-query -W -f '${source:Package} ${source:Version}' libsquashfs1)"
		return
	fi
	record=$(grep -lF "\"lib/$(basename "$(realpath "$libraries/lib/$1")")\"" "$libraries"/conda-meta/*.json)
	package=$(jq -r .name "$record")
	unpacked=$(jq -r .extracted_package_dir "$record")
	if [[ $package == lib@(gcc|stdcxx) ]]; then
		install -D -m 644 -t "$top/share/licenses/$package" "$unpacked"/share/licenses/*/* /usr/share/common-licenses/GPL-3
	else
		cp -rT "$unpacked/info/licenses" "$top/share/licenses/$package"
	fi
	# util-linux brings only its programs' licence, and elfutils an LGPL without the GPL that it amends.
	case $package in
	util-linux) install -m 644 /usr/share/common-licenses/LGPL-2.1 "$top/share/licenses/$package" ;;
	elfutils) install -m 644 /usr/share/common-licenses/GPL-3 "$top/share/licenses/$package" ;;
	esac
	jq -r --arg library "$1" '[$library, .license, .name, "conda-forge'\''s \(.name) \(.version) \(.build)"] | @tsv' "$record"
}

# Also carries the libraries that it needs in turn. A library that is not among ours is glibc's.
carry_library() { # NAME
	[[ -e $libraries/lib/$1 && ! -e $top/lib/berth/$1 ]] || return 0
	install -D -m 644 "$libraries/lib/$1" "$top/lib/berth/$1"
	note_licence "$1" >>"$top/share/licenses/libraries.tsv"
	carry_libraries_of "$top/lib/berth/$1"
}

carry_libraries_of() { # FILE
	local name
	for name in $(objdump -p "$1" | awk '$1 == "NEEDED" { print $2 }'); do carry_library "$name"; done
}

[[ $work/fetched -nt $0 ]] || fetch
build
install -D -m 644 -t "$top/share/licenses/berth" LICENSE "$here/copyright"
printf 'library\tlicence\tnotices\tsource\n' >"$top/share/licenses/libraries.tsv"
while read -r program; do
	strip "$program"
	carry_libraries_of "$program"
done < <(find "$top"/{bin,libexec} -type f)
# berth loads it with dlopen.
carry_library libmount.so.1
strip --strip-debug "$top"/lib/berth/lib{stdc++,gcc_s}.*
cp README.md LICENSE "$top"
archive=$1/berth-$version-$machine.tar.gz
tar -czf "$archive" -C "$work" --sort=name --owner=0 --group=0 --numeric-owner --mode=go=u-w "berth-$version"
echo "$archive"
