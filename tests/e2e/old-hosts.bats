#!/usr/bin/env bats
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"

ALL_HOLDS='cat /opt/app/data /new/place/file; whoami; touch here /tmp/x ~/.x; ! touch /new/place/x 2>/dev/null'

all_holds() {
	mkdir -p "$T/bound"
	echo bound >"$T/bound/file"
	prints "from the second layer"$'\nbound\n'"$(id -un)" "$@" -q --no-keep -b "$T/bound:/new/place:ro" "$APP" sh -ec "$ALL_HOLDS"
	[[ -e here ]]
}

@test "without openat2 and mount_setattr, by ENOSYS or by a pod's EPERM" {
	all_holds refuse openat2,mount_setattr 38 berth run
	all_holds refuse openat2,mount_setattr 1 berth run
}

@test "without openat2, an image's links still stay inside it" {
	layout linked "$FIXTURES/root.tar" "l:data:../../../../../../../..$T/outside"
	mkdir "$T/outside"
	prints '' refuse openat2 38 berth run -b "$T/home:/data/x" linked test -d /data/x
	equal "$(ls "$T/outside")" ''
}

@test "without hard links, images and datasets are copied, and the cache counts the copies" {
	all_holds refuse link,linkat 1 berth run
	local copied
	copied=$(berth image list --json | jq '.[0].size_bytes')
	berth image verify
	berth image prune -q
	berth run -q "$APP" true
	((copied > $(berth image list --json | jq '.[0].size_bytes') * 3 / 2))
	mkdir "$BERTH_DATASETS" source
	echo same >source/one
	ln source/one source/two
	tar -C source -cf source.tar .
	refuse link,linkat 1 berth dataset publish -q set source.tar
	refuse link,linkat 1 berth dataset publish -q --add set "$T/bound"
	prints $'bound\nsame\nsame' cat "$BERTH_DATASETS"/set/*
}

@test "without pivot_root" {
	all_holds refuse pivot_root 22 berth run
}

@test "where overlayfs is refused, the root is read-only and all else holds" {
	mkdir "$T"/{lower,upper,work,scratch}
	local host="mount -t overlay -o userxattr,lowerdir=$T/lower,upperdir=$T/upper,workdir=$T/work overlay $T/scratch"
	export BERTH_SCRATCH=$T/scratch
	all_holds on_host "$host" berth run
	run -1 on_host "$host" berth run "$APP" touch /x /opt/app/x
	says '/x: Read-only' '/opt/app/x: Read-only' 'overlayfs is refused'
}

@test "where a new /proc is refused, --unshare pid gives way and says so" {
	run -0 on_host 'mount --bind /dev/null /proc/uptime' berth run --unshare pid "$BASE" readlink /proc/self/ns/pid
	says 'stays in its PID namespace' "$(readlink /proc/self/ns/pid | tr '[]' '??')"
}

@test "without FUSE, or where mounting it is refused, a squashfs is unpacked unasked" {
	touch closed
	chmod 0 closed
	local stand_in
	for stand_in in closed /dev/null; do
		BERTH_CACHE=$T/cache-${stand_in##*/} prints NAME=busybox on_host "[[ ! -e /dev/fuse ]] || mount --bind $stand_in /dev/fuse" \
			berth run --report report "$FIXTURES/root.squashfs" cat /etc/os-release
		prints unpacked jq -r .image.access report
	done
}

@test "where user namespaces are forbidden, the message has the remedy" {
	refused 'raise user.max_user_namespaces' on_host 'echo 1 >/proc/sys/user/max_user_namespaces' berth run "$BASE" true
	refused 'seccomp' refuse mount 1 berth run "$BASE" true
	mkdir settings
	echo 1 >settings/apparmor_restrict_unprivileged_userns
	refused 'AppArmor' on_host 'mount --bind settings /proc/sys/kernel' refuse mount 13 berth run "$BASE" true
}

@test "berth runs inside berth" {
	prints nested berth run -b "$PREFIX" -b "$FIXTURES" -e BERTH_CACHE=/tmp/cache -e BERTH_CONFIG= -e ASAN_OPTIONS=detect_leaks=0 \
		"${HOSTLIKE[@]}" "$PREFIX/bin/berth" run "$BASE" echo nested
}

@test "without mount_setattr, mounts below a bind become read-only, whatever their names and locked flags" {
	export BELOW=$T/bound/$'a b\\040 - \tc'
	mkdir -p "$BELOW"
	run -1 on_host 'mount -t tmpfs -o nosuid,nodev,noexec "" "$BELOW"' refuse mount_setattr 38 \
		berth run -q -b "$T/bound:/in:ro" "$BASE" sh -c 'cd /in/* && touch file'
	says Read-only
}

@test "without libmount, no job starts whose limits berth could not read" {
	need 'a mounted cgroup file system' grep -q ' - cgroup' /proc/self/mountinfo
	SLURM_JOB_ID=1 refused 'install libmount' \
		on_host "mount --bind /dev/null $(ldd /bin/mount | grep -o '/.*libmount.so.1')" berth run -q "$BASE" touch ran
	[[ ! -e ran ]]
}
