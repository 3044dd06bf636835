#!/usr/bin/env bats
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"

@test "the job is the user, with no capabilities and no way to gain them" {
	prints "$(id -u) $(id -g) $(id -un)" berth run "$BASE" sh -c 'echo $(id -u) $(id -g) $(id -un)'
	run -0 berth run "$BASE" cat /proc/self/status
	says $'CapEff:\t0000000000000000' $'CapBnd:\t0000000000000000' $'NoNewPrivs:\t1' $'Seccomp:\t2'
}

@test "a uid without a passwd entry, HOME or USER gets a name and a home" {
	run -0 unshare --user --map-user 54321 --map-group 54321 env -u HOME -u USER \
		BERTH_CONFIG="$BERTH_CONFIG" berth run -q --no-keep "$BASE" sh -c 'whoami; touch ~/x && echo ~'
	equal "$output" $'user54321\n/home/user54321'
}

@test "the filter denies the clock and swap, and allows what MPI, profilers and nesting need" {
	cp "$PREFIX/tests/try-calls" .
	run -0 berth run "$BASE" ./try-calls
	says 'clock_settime denied' 'settimeofday denied' 'swapon denied'
	equal "$(grep -vE 'clock_set|settimeofday|swapon' <<<"$output" | grep -c denied)" 0
	[[ $(uname -m) != x86_64 ]] || says '32-bit getpid allowed' '32-bit clock_settime denied'
}

@test "gdb and strace work in a job" {
	run -0 berth run -q "${HOSTLIKE[@]}" gdb -q -batch -ex 'break exit' -ex run -ex continue /bin/true
	says 'Breakpoint 1, ' 'exited normally'
	run -0 berth run "${HOSTLIKE[@]}" strace -e trace=exit_group true
	says 'exit_group(0)'
}

@test "only the user and mount namespaces are new, unless more are asked for" {
	local kind
	for kind in net ipc uts pid; do
		[[ $kind != pid ]] || need_new_proc
		prints "$(readlink /proc/self/ns/$kind)" berth run "$BASE" readlink /proc/self/ns/$kind
		run -0 berth run --unshare $kind "$BASE" readlink /proc/self/ns/$kind
		[[ $output == $kind:* && $output != "$(readlink /proc/self/ns/$kind)" ]]
	done
	prints 2 berth run --unshare pid "$BASE" sh -c 'echo $$'
	run -0 berth run --unshare net "$BASE" ip link
	says 'lo: <LOOPBACK,UP'
}

@test "inherited descriptors, standard input and the umask reach the job, and berth's own do not" {
	echo seven >input
	prints seven berth run "$BASE" sh -c 'cat <&7' 7<input
	prints seven berth run "$BASE" cat <input
	prints 0027 bash -c 'umask 027 && berth run "$1" sh -c umask' - "$BASE"
	prints "$(bash -c '/bin/busybox ls /proc/self/fd; :' 2>&1)" berth run "$BASE" ls /proc/self/fd
}

@test "results land in the working directory, and the image is as before for the next job" {
	prints "$PWD" berth run -q --no-keep "$APP" sh -c 'pwd; echo result >out; rm /opt/app/data; echo x >>/etc/os-release'
	equal "$(<out)" result
	prints $'from the second layer\nNAME=busybox' berth run "$APP" cat /opt/app/data /etc/os-release
}

@test "a directory of the image can be replaced; before userxattr, the doctor says that it cannot" {
	local job=(berth run -q "$APP" sh -ec 'rm -r /opt/app; mkdir /opt/app; ls -A /opt/app')
	if [[ $(uname -r) == 5.10.* ]]; then
		run -1 "${job[@]}"
		run berth doctor
		says 'replace a directory' 'cannot be removed'
	else
		prints '' "${job[@]}"
	fi
}

@test "a working directory that is reached by a link has both names" {
	mkdir "$T/scratch"
	ln -s "$T/scratch" ~/w
	cd ~/w
	berth run "$BASE" sh -c 'touch one ~/w/two'
	[[ -e $T/scratch/one && -e $T/scratch/two ]]
}

@test "a working directory that would hide the image goes to /job" {
	prints /job berth run -w /usr "$BASE" pwd
	prints NAME=busybox berth run -w / "$BASE" cat /etc/os-release
}

@test "names with commas, colons, blanks and bytes that are not UTF-8 are only names" {
	local odd=$T/$'a,b:c d\\"\n\xe9'
	mkdir "$odd"
	cp "$FIXTURES/root.tar" "$odd/image"
	cd "$odd"
	BERTH_CACHE=$odd/cache berth run --report report ./image touch made
	[[ -e made ]]
	prints 0 jq .exit_status report
}

@test "binds: files, directories, read-only, nested, and a destination that is missing" {
	mkdir -p "$T/a/inner" "$T/b"
	echo file >"$T/file"
	echo b >"$T/b/name"
	prints $'file\nb' berth run -b "$T/b:/new/deep/inner" -b "$T/a:/new/deep" -b "$T/file:/etc/file:RO" \
		"$BASE" sh -c 'cat /etc/file /new/deep/inner/name; touch /new/deep/made'
	[[ -e $T/a/made ]]
	run -1 berth run -b "$T/b::ro" "$BASE" touch "$T/b/x"
	says 'Read-only file system'
}

@test "a bind follows the image's links, inside the image" {
	layout linked "$FIXTURES/root.tar" "l:data:$T/outside,l:var/run:../../../run"
	mkdir "$T/outside" "$T/source"
	touch "$T/source/seen"
	prints $'seen\nseen' berth run -b "$T/source:/data/x" -b "$T/source:/var/run/y" linked \
		sh -c 'ls /data/x; ls /run/y'
	equal "$(ls "$T/outside")" ''
}

@test "an unusable bind stops the job" {
	touch file
	refused '--bind /absent: /absent: No such file' berth run -b /absent "$BASE" touch started
	refused 'must be an absolute path' berth run -b file:relative "$BASE" touch started
	refused 'neither ro nor rw' berth run -b file:/x:rx "$BASE" touch started
	refused 'the mode comes third' berth run -b file:ro "$BASE" touch started
	refused 'would hide the image' berth run -b .:/ "$BASE" touch started
	refused 'a file goes only on a file' berth run -b file:/var "$BASE" touch started
	refused 'already the place of' berth run -b file:/x -b .:/x "$BASE" touch started
	refused 'make the mount point /r/x: Read-only' berth run -b .:/r:ro -b file:/r/x "$BASE" touch started
	[[ ! -e started ]]
}

@test "a bind of the scratch's parent does not show the job's root a second time" {
	prints 0 berth run -b "$T" "$BASE" sh -c "grep -c '$BERTH_CACHE' /proc/self/mounts || true"
}

@test "directories that only stand for the host's are unwritable" {
	run -1 berth run "$BASE" touch ../stray
	says 'Permission denied'
	run -1 berth run "$BASE" mkdir -p /mnt/results
	says 'Permission denied'
	mkdir -p ~/project/run
	cd ~/project/run
	run -1 berth run "$BASE" touch ../stray
	says 'Permission denied'
}

@test "the home is empty and thrown away, but for the model caches" {
	mkdir -p ~/.cache/huggingface ~/.ssh
	touch ~/.ssh/key
	prints .cache berth run -q --no-keep "$BASE" sh -c 'ls -A ~; touch ~/new ~/.cache/huggingface/model ~/.cache/other'
	[[ -e ~/.cache/huggingface/model && ! -e ~/new && ! -e ~/.cache/other ]]
	configure '"home_paths": [".ssh"]'
	prints .ssh berth run "$BASE" sh -c 'ls -A ~'
}

@test "the real home shows with --home, or when the job runs in it; then Python ignores ~/.local" {
	touch ~/mine
	prints 'mine ' berth run --home "$BASE" sh -c 'echo $(ls ~) "$PYTHONNOUSERSITE"'
	prints 'mine 1' berth run -w ~ "$BASE" sh -c 'echo $(ls ~) $PYTHONNOUSERSITE'
	prints 'mine 1' berth run -w "$T" "$BASE" sh -c 'echo $(ls ~) $PYTHONNOUSERSITE'
}

@test "/tmp is the job's own, unless it is the working directory" {
	prints '' berth run "$BASE" sh -c 'ls -A /tmp; touch /tmp/x'
	prints "$(stat -c %i /tmp)" berth run -w /tmp "$BASE" stat -c %i /tmp
}

@test "/dev has the basics and no more, and /dev/shm is the host's" {
	prints 'fd full null ptmx pts random shm stderr stdin stdout tty urandom zero' \
		berth run "$BASE" sh -c 'echo $(ls /dev)'
	prints "$(stat -c %d:%i /dev/shm)" berth run "$BASE" stat -c %d:%i /dev/shm
}

@test "the caller's terminal has a name, and the job can open new ones" {
	run -0 script -qec "berth run ${HOSTLIKE[*]} python3 -c 'import os; print(os.ttyname(0), os.ttyname(os.openpty()[1]))'" /dev/null
	says '/dev/console /dev/pts/0'
}

@test "--read-only leaves the working directory, /tmp and the home writable" {
	run -1 berth run -q --read-only "$BASE" sh -c 'touch here /tmp/x ~/x && echo written; touch /x'
	says written '/x: Read-only file system'
}

@test "two jobs of one image do not see each other's writes" {
	start berth run -q "$BASE" sh -c 'touch /mine /tmp/mine ready; sleep 60'
	await test -e ready
	prints '' berth run "$BASE" sh -c '[ ! -e /mine ] && [ ! -e /tmp/mine ]'
}
