# For scripts that root or an ordinary user may start, and that try berth as an ordinary user.
# shellcheck disable=SC2034 # the variables are for those who source this

TESTER_ID=4244

# Makes $WORK, which is removed when the script ends. It is on a local disk, and any user can reach it.
make_work_directory() {
	WORK=$(mktemp -d /var/tmp/berth-test.XXXXXX)
	trap remove_work_directory EXIT
	chmod 755 "$WORK"
	((EUID == 0)) || return 0
	mknod -m "$([[ -z ${IN_POD:-} ]] && echo 666 || echo 0)" "$WORK/fuse" c 10 229
	{ cat /etc/passwd && echo "tester:x:$TESTER_ID:$TESTER_ID::$WORK/home:/bin/bash"; } >"$WORK/passwd"
	{ cat /etc/group && echo "tester:x:$TESTER_ID:"; } >"$WORK/group"
	chmod 644 "$WORK/passwd" "$WORK/group"
}

remove_work_directory() {
	chmod -R u+rwX "$WORK" 2>/dev/null
	rm -rf --one-file-system "$WORK"
}

make_testers_directory() {
	mkdir -p "$@"
	((EUID != 0)) || chown "$TESTER_ID:$TESTER_ID" "$@"
}

# Under root, the user and their /dev/fuse exist only in a mount namespace of their own.
as_tester() {
	if ((EUID != 0)); then
		"$@"
		return
	fi
	# shellcheck disable=SC2016 # the inner shell expands them
	unshare --mount sh -ec '
		mount --bind "$1/passwd" /etc/passwd
		mount --bind "$1/group" /etc/group
		[ ! -e /dev/fuse ] || mount --bind "$1/fuse" /dev/fuse
		[ -z "${IN_POD:-}" ] || mount --bind /dev/null /proc/keys
		shift
		exec "$@"' - "$WORK" setpriv --reuid $TESTER_ID --regid $TESTER_ID --clear-groups "$@"
}

# Makes a copy that the tester can read, wherever the checkout is. It also shows that berth can be moved.
copy_build() { # BUILD DESTINATION
	mkdir -p "$2"
	cp -r "$1"/{bin,libexec,share} "$2"
	[[ ! -d $1/lib ]] || cp -r "$1/lib" "$2"
	[[ ! -d $1/tests ]] || cp -r "$1/tests" "$2"
	chmod -R a+rX "$2"
}

# For programs that Debian lacks. Prints the directory of PROGRAM, or nothing if it cannot be had.
find_in_conda_forge() { # NAME PROGRAM PACKAGE...
	local prefix=/var/tmp/berth-test-$1-$EUID
	if [[ ! -x $prefix/bin/$2 ]] && command -v micromamba >/dev/null; then
		echo "Installing conda-forge's ${*:3} in $prefix" >&2
		(umask 022 && micromamba create -q -y -p "$prefix" -c conda-forge "${@:3}" >&2)
	fi
	if [[ -O $prefix && -x $prefix/bin/$2 ]]; then
		echo "$prefix/bin"
	elif command -v "$2" >/dev/null; then
		dirname "$(command -v "$2")"
	fi
}

find_apptainer() {
	find_in_conda_forge apptainer apptainer apptainer
}

find_cosign() {
	find_in_conda_forge cosign cosign 'cosign=3'
}

find_buildah() {
	find_in_conda_forge buildah buildah buildah=1.43
}

# Prints the path of a tarball of Debian with apt, or nothing if it cannot be had. Making it takes root.
find_debian_root() { # [NAME PACKAGE...]
	local place=/var/tmp/berth-test-${1:-debian}
	if [[ ! -e $place/root.tar ]] && ((EUID == 0)) && command -v mmdebstrap >/dev/null; then
		echo "Making a Debian root in $place" >&2
		install -d -m 755 "$place"
		mmdebstrap --quiet --variant=apt --mode=root ${2:+--include="${*:2}"} bookworm "$place/partial.tar" >&2 &&
			chmod 644 "$place/partial.tar" && mv "$place"/{partial,root}.tar
	fi
	[[ ! -e $place/root.tar ]] || echo "$place/root.tar"
}

# Prints the path of a signed mirror that has what debootstrap needs for Debian and hello, or nothing.
find_debian_mirror() {
	local place=/var/tmp/berth-test-mirror name url file
	if [[ ! -e $place/mirror ]] && ((EUID == 0)) && command -v debootstrap >/dev/null; then
		echo "Making a small Debian mirror in $place" >&2
		install -d -m 755 "$place"
		debootstrap --download-only --variant=minbase --include=hello bookworm "$place/root" >/dev/null || return
		while read -r name _ url; do
			file=$(awk -v name="$name" '$1 == name { print $2 }' "$place/root/debootstrap/debpaths")
			install -D -m 644 "$place/root$file" "$place/partial/pool/${url#*/pool/}"
		done <"$place/root/debootstrap/deburis"
		for file in "$place"/root/var/lib/apt/lists/*_dists_*; do
			install -D -m 644 "$file" "$place/partial/dists/$(tr _ / <<<"${file#*_dists_}")"
		done
		rm -r "$place/root"
		mv "$place"/{partial,mirror}
	fi
	[[ ! -e $place/mirror ]] || echo "$place/mirror"
}

# Prints the path of the reference image's OCI layout, and builds it first if need be.
find_reference_image() {
	local place=${BERTH_REFERENCE:-/var/tmp/berth-reference}
	if [[ ! -e $place/complete ]]; then
		echo "Building the reference image in $place, which takes root and a few minutes" >&2
		local as_root=()
		((EUID == 0)) || as_root=(sudo)
		"${as_root[@]}" tests/reference/build-image.sh "$place" >&2 || return
	fi
	echo "$place/oci"
}

# Prints the totals of a TAP file, and fails unless all tests passed.
summarise() { # FILE
	local passed failed skipped
	skipped=$(grep -c '^ok .* # skip' "$1" || true)
	passed=$(($(grep -c '^ok ' "$1" || true) - skipped))
	failed=$(grep -c '^not ok' "$1" || true)
	echo "$passed passed, $failed failed, $skipped skipped"
	((failed == 0 && passed > 0))
}

# Prints a directory in which these Debian packages and their dependencies are unpacked. That takes root.
find_debian_packages() { # NAME RELEASE ARCHITECTURE PACKAGE...
	local place=/var/tmp/berth-test-$1
	if [[ ! -e $place ]]; then
		echo "Unpacking Debian $2's ${*:4} in $place" >&2
		rm -rf "$place.partial"
		mmdebstrap --quiet --variant=extract --components="${COMPONENTS:-main}" --architectures="$3" --include="${*:4}" "$2" "$place.partial" >&2 || return
		mv "$place.partial" "$place"
	fi
	[[ -O $place ]] && echo "$place"
}
