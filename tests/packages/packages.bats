#!/usr/bin/env bats
# Installs the outputs of make deb and make dist, and a clone, each in another place, and runs the main job.
# shellcheck disable=SC2016 # what is in single quotes is for another shell
source "$BATS_TEST_DIRNAME/../e2e/helpers.bash"

MADE=$BATS_TEST_DIRNAME/../../made
VERSION=$(berth --version)
LICENCE=/usr/share/common-licenses/Apache-2.0

# The job pulls an image, runs its SIF, and reads a dataset.
# Any words before BERTH are a command that starts it.
main_job_runs() { # [WORD...] BERTH
	[[ -n $REGISTRY ]] || start_stand_in
	mkdir -p "$BERTH_DATASETS/weather"
	printf '%s\n' oslo,2 oslo,6 >"$BERTH_DATASETS/weather/readings.csv"
	cp "$HERE/../demo/job.sh" .
	prints "$VERSION" "$@" --version
	"$@" pull -q "$REGISTRY/lab:base"
	prints "I am $(id -un), in NAME=busybox, in $PWD" "$@" run "$REGISTRY/lab:base" job.sh
	equal "$(<means.txt)" 'oslo 4'
	run "$@" doctor --json
	prints ok jq -r '.checks[] | select(.subject == "installation").result' <<<"$output"
}

clone() {
	git config --global safe.directory '*'
	git clone -q "file://$(realpath "$MADE/berth.git")" "$T/clone"
}

@test "the deb is clean under lintian, and dpkg installs it" {
	prints '' lintian --fail-on error,warning "$MADE/${VERSION/ /_}_$(dpkg --print-architecture).deb"
	mkdir -p "$T"/root/var/lib/dpkg/{updates,info}
	PATH=$PATH:/usr/sbin:/sbin dpkg --root "$T/root" --log /dev/null --force-not-root --force-depends -i "$MADE"/*.deb &>/dev/null
	main_job_runs "$T/root/usr/bin/berth"
	[[ $(dpkg-deb -f "$MADE"/*.deb Depends) == *libsquashfs1* ]]
	grep -qx 'License: Apache-2.0' "$T/root/usr/share/doc/berth/copyright"
	grep -qF $LICENCE "$T/root/usr/share/doc/berth/copyright"
	"$T/root/usr/libexec/berth/compat/apptainer" exec "$FIXTURES/root" true
}

@test "a clone from a git URL builds an RPM, and installs with make" {
	clone
	(cd "$T/clone" && CFLAGS=-O0 rpmbuild -bb --quiet --nodeps --build-in-place .packaging/berth.spec && make -s install PREFIX="$T/prefix")
	rm -rf "$T/clone"
	main_job_runs "$T/prefix/bin/berth"
	rm -rf means.txt ~/.local "$T/prefix"
	rpm2cpio ~/rpmbuild/RPMS/*/"${VERSION/ /-}"-*.rpm | cpio -idD "$T/rpm" --quiet
	main_job_runs "$T/rpm/usr/bin/berth"
	cmp $LICENCE "$T"/rpm/usr/share/licenses/berth*/LICENSE
	run -0 --separate-stderr rpm -qp --queryformat '%{LICENSE}' ~/rpmbuild/RPMS/*/"${VERSION/ /-}"-*.rpm
	equal "$output" Apache-2.0
}

unpack_tarball() {
	tar -C "$HOME" -xf "$MADE/${VERSION/ /-}-$(uname -m).tar.gz"
	TOP=$HOME/${VERSION/ /-}
	equal "$(ls "$HOME")" "${VERSION/ /-}"
}

@test "the tarball asks for no symbol newer than glibc 2.27, and has berth's licence and a notice for each library" {
	local library notices
	unpack_tarball
	cmp $LICENCE "$TOP/LICENSE"
	cmp $LICENCE "$TOP/share/licenses/berth/LICENSE"
	find "$TOP"/{bin,libexec,lib} -type f -exec objdump -p {} + >headers
	equal "$(grep -oE 'GLIBC_[0-9A-Z_.]+' headers | sort -uV | tail -n 1)" GLIBC_2.27
	comm -23 <(awk '$1 == "NEEDED" { print $2 }' headers | sort -u) <(ls "$TOP/lib/berth") >from-host
	run -1 grep -vE '^lib(c|dl|m|pthread|resolv|rt|util)\.so|^ld-linux' from-host
	for library in "$TOP"/lib/berth/*; do
		notices=$(awk -F '\t' -v name="${library##*/}" '$1 == name { print $3 }' "$TOP/share/licenses/libraries.tsv")
		(($(files_in "$TOP/share/licenses/${notices:-none}")))
	done
}

# A host with only glibc 2.28 and busybox. Only its NSS knows the user's home and the registry's name.
on_old_glibc() {
	local root=$T/host
	if [[ ! -e $root ]]; then
		cp -r "$FIXTURES/root" "$root"
		cp -r "$MADE/lib64" "$root"
		ln -s lib64 "$root/lib"
		mkdir -p "$root"/{dev,proc,sys,old,etc/pki/tls/certs} "$root$T"
		echo "$(id -un):x:$(id -u):$(id -g)::$HOME:/bin/sh" >>"$root/etc/passwd"
		echo '127.0.0.1 registry.test' >"$root/etc/hosts"
		printf 'passwd: files\nhosts: files\n' >"$root/etc/nsswitch.conf"
	fi
	bwrap --bind "$root" / --dev-bind /dev /dev --bind /proc /proc --bind "$T" "$T" --unsetenv HOME --unsetenv USER "$@"
}

@test "the tarball runs on a host with glibc 2.28 and no other library, and finds names through its NSS" {
	unpack_tarball
	run -0 on_old_glibc /lib64/libc.so.6
	says 'version 2.28'
	start_stand_in
	configure '"plain_http_hosts": ["'"${REGISTRY/127.0.0.1/registry.test}"'"]'
	REGISTRY=${REGISTRY/127.0.0.1/registry.test} main_job_runs on_old_glibc "$TOP/bin/berth"
	ls ~/.local/share/berth/images/*.sif
	tar -C "$FIXTURES/root" -cJf root.tar.xz .
	mksquashfs "$FIXTURES/root" root.sqsh -quiet -no-progress -comp xz
	on_old_glibc "$TOP/bin/berth" run root.tar.xz true
	on_old_glibc "$TOP/bin/berth" run root.sqsh true
	# A memory limit makes berth load libmount, and it would say so if that failed.
	prints '' on_old_glibc "$TOP/bin/berth" run -q --memory 1G root.sqsh true
}

@test "the tarball trusts the host's certificates, and no others" {
	unpack_tarball
	start_registry secure
	export BERTH_REGISTRY_USER=alice BERTH_REGISTRY_PASSWORD=s3cret-pw
	refused certificate on_old_glibc "$TOP/bin/berth" pull -q "$REGISTRY/lab/app:1"
	cp "$T/ca" "$T/host/etc/pki/tls/certs/ca-bundle.crt"
	on_old_glibc "$TOP/bin/berth" pull -q "$REGISTRY/lab/app:1"
}
