#!/usr/bin/env bats
# Definition files that install a distribution with the real debootstrap and dnf.
# shellcheck disable=SC2016 # what is in single quotes is for a shell in the image
source "$BATS_TEST_DIRNAME/../e2e/helpers.bash"

@test "debootstrap installs Debian once, with its owners, and Apptainer runs it" {
	need 'root and debootstrap, to make a mirror' test -n "$DEBIAN_MIRROR"
	need_apptainer
	printf '%s\n' 'Bootstrap: debootstrap' 'OSVersion: bookworm' "MirrorURL: file://$DEBIAN_MIRROR" 'Include: hello' \
		%post 'dpkg --audit && test -z "$(dpkg --verify)"' >debian.def
	on_own_network : berth build -q debian.sif debian.def
	prints 'Hello, world!' apptainer exec debian.sif hello
	prints 'root:shadow root:mail' berth run -q --root debian.sif sh -c 'echo $(stat -c %U:%G /etc/shadow /var/mail)'
	prints '' unsquashfs -o 32768 -cat debian.sif etc/{hostname,resolv.conf}
	run -1 grep -E ' /dev/.|\.deb$|/\.berth' <(contents_of debian.sif)
	echo 'touch /more' >>debian.def
	run -0 on_own_network : berth build debian.sif debian.def
	says 'debootstrap is unchanged'
	sed -i 's/^Include: hello/Include: absent/' debian.def
	run -125 on_own_network : berth build debian.sif debian.def
	says absent 'line 1: debootstrap ended with status 1'
}

package() { # NAME DIRECTORY, with the rest of the spec on standard input
	cat <(printf '%s\n' "Name: $1" 'Version: 1' 'Release: 1' 'Summary: a package' 'License: MIT' 'AutoReqProv: no' '%define __os_install_post %nil') - >"$1.spec"
	rpmbuild -bb --quiet --define "_rpmdir $PWD/$2" "$1.spec"
	createrepo_c --quiet "$2"
}

@test "dnf installs packages from both repositories, runs their scripts, and checks signatures if GPG is set" {
	need dnf command -v dnf createrepo_c
	package coreutils mirror/9/os <<-'END'
		Provides: /bin/sh
		%description
		%install
		install -D /bin/busybox %{buildroot}/bin/busybox
		ln -s busybox %{buildroot}/bin/sh
		mkdir %{buildroot}/etc
		echo 'Lab Linux 9' >%{buildroot}/etc/redhat-release
		%post
		/bin/busybox --install -s /bin && test -c /dev/null && head -c 4 /dev/zero | wc -c >/script-ran
		echo service:x:77:77::/:/bin/sh >>/etc/passwd && echo service:x:77: >>/etc/group
		%files
		/bin/*
		/etc/redhat-release
	END
	package service updates <<-'END'
		Requires(pre): coreutils
		%description
		%install
		mkdir -p %{buildroot}/var/lib/service
		%files
		%attr(750, service, service) /var/lib/service
	END
	mkdir recipe
	printf '%s\n' 'Bootstrap: yum' 'OSVersion: 9' "MirrorURL: file://$PWD/mirror/%{OSVERSION}/os" "UpdateURL: file://$PWD/updates" \
		'Include: service' 'Setopt: install_weak_deps=False' %post 'stat -c %u:%a /var/lib/service >/seen' >recipe/lab.def
	cd recipe
	run -0 on_own_network : berth build lab.sif lab.def
	says 'signatures are not checked'
	prints $'Lab Linux 9\n4\n77:750' berth run lab.sif cat /etc/redhat-release /script-ran /seen
	berth run lab.sif test -s /var/lib/rpm/rpmdb.sqlite
	GPG=file:///usr/share/keyrings/debian-archive-keyring.gpg run -125 on_own_network : berth build lab.sif lab.def
	says 'is not signed'
}

@test "docker-daemon:// reads from the real podman" {
	need podman command -v podman
	mkdir -p "$T/bin"
	# podman's own namespace would need subordinate ids and leave a process behind.
	cat >"$T/bin/podman" <<-END
		#!/bin/sh
		PATH=/usr/bin:/bin exec unshare -rmn sh -ec 'mount -t tmpfs tmpfs /run; mount -t tmpfs tmpfs /dev/shm; mount -t tmpfs tmpfs /var/lib
			exec podman --root $T/store --runroot /run/podman --storage-driver vfs --storage-opt vfs.ignore_chown_errors=true --events-backend none --cgroup-manager cgroupfs "\$@"' - "\$@"
	END
	chmod +x "$T/bin/podman"
	"$T/bin/podman" import --change 'CMD ["echo", "from podman"]' "$FIXTURES/root.tar" localhost/lab:1
	prints 'from podman' env PATH="$T/bin" "$(command -v berth)" run -q docker-daemon://localhost/lab:1
}
