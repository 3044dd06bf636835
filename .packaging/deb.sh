#!/bin/bash
# deb.sh BUILD VERSION: writes BUILD/berth_VERSION_ARCH.deb, for this release of the distribution.
set -euo pipefail
umask 022
here=$(dirname "$(realpath "$0")") build=$1 version=$2
stage=$(realpath "$build")/deb root=$(realpath "$build")/deb/debian/berth
architecture=$(dpkg --print-architecture)
maintainer='The berth maintainers <berth@example.org>'
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}

rm -rf "$stage"
make -s install BUILD="$build" PREFIX=/usr DESTDIR="$root"
cd "$root"
mapfile -t programs < <(find usr/bin usr/libexec -type f)
strip --remove-section=.comment --remove-section=.note "${programs[@]}"
mv usr/share/zsh/{site-functions,vendor-completions}
find usr/share/man -type f -exec gzip -9n {} +
install -D -m 644 "$here/lintian-overrides" usr/share/lintian/overrides/berth
install -D -m 644 "$here/copyright" usr/share/doc/berth/copyright
printf 'berth (%s) stable; urgency=medium\n\n  * See berth(1).\n\n -- %s  %s\n' "$version" "${MAINTAINER:-$maintainer}" \
	"$(date -Ru -d "@$SOURCE_DATE_EPOCH")" | gzip -9n >usr/share/doc/berth/changelog.gz

# The probe runs in images, on their libraries, and the proxy needs none.
printf 'Source: berth\n\nPackage: berth\nArchitecture: any\n' >"$stage/debian/control"
mkdir DEBIAN
depends=$(cd "$stage" && find "$root"/usr/{bin,libexec} -type f ! -name berth-probe ! -name berth-proxy -exec dpkg-shlibdeps -O {} +)
# berth loads libmount with dlopen, which dpkg-shlibdeps does not see.
cat >DEBIAN/control <<END
Package: berth
Version: $version
Architecture: $architecture
Maintainer: ${MAINTAINER:-$maintainer}
Installed-Size: $(du -sk --apparent-size usr | cut -f 1)
Depends: ${depends#*=}, libmount1
Recommends: ca-certificates
Suggests: e2fsprogs, fuse2fs
Section: admin
Priority: optional
Description: rootless container job runtime for research clusters
 berth runs a job script inside an OCI or Apptainer image, as the user, under
 the limits that Slurm, PBS or Kubernetes hands over. It needs no daemon, no
 setuid helper and no subordinate ids.
END
find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums
dpkg-deb --root-owner-group --build "$root" "$stage/../berth_${version}_$architecture.deb"
