#!/usr/bin/env bats
# Tasks that start side by side on a node.
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"

NAMESPACES='echo $(readlink /proc/self/ns/user) $(readlink /proc/self/ns/mnt)'
HOLD='touch ready$SLURM_LOCALID; until [ -e go$SLURM_LOCALID ]; do sleep 0.02; done'

# With the variables of srun, so that a test decides when each comes and goes.
rank() { # NUMBER RUN_ARGUMENT...
	start env SLURM_JOB_ID=1 SLURM_STEP_ID="${STEP:-0}" SLURM_STEP_TASKS_PER_NODE='1(x2),16' SLURM_NODEID=2 \
		SLURM_LOCALID="$1" berth run "${@:2}"
	RANKS[$1]=$PID
}

held_rank() { # NUMBER RUN_ARGUMENT... SCRIPT_BEFORE SCRIPT_AFTER
	rank "${@:1:$#-2}" sh -c "${*: -2:1}; $HOLD; ${*: -1}"
	await test -e "ready$1"
}

release() { # NUMBER
	touch "go$1"
	wait "${RANKS[$1]}"
}

@test "a late rank joins, the first may leave, and the last keeps the results and cleans up" {
	need_fuse
	local server
	export BERTH_SCRATCH=$T/scratch
	cp "$FIXTURES/root.squashfs" image
	held_rank 0 image "$NAMESPACES >seen0; echo hello >/tmp/note; touch /result" : 2>log0
	held_rank 1 image "$NAMESPACES >seen1" 'cat /tmp/note /etc/os-release >read1' 2>log1
	server=$(pgrep -P "${RANKS[0]}" -x berth-mount)
	release 0
	held_rank 2 image "$NAMESPACES >seen2" : 2>log2
	release 2
	release 1
	equal "$(sort -u seen? | wc -l) $(xargs <read1)" '1 hello NAME=busybox'
	equal "$(cat log0 log2)" ''
	grep -q 'kept 1 file.*/result' log1
	equal "$(files_in "$T/scratch")" 0
	await is_gone "$server"
}

@test "a rank that comes after all have left, or after one was killed, runs" {
	held_rank 0 "$BASE" 'touch /tmp/first' :
	release 0
	held_rank 1 "$BASE" 'ls /tmp >listed; touch /tmp/second' :
	held_rank 2 "$BASE" : :
	kill -KILL "${RANKS[1]}"
	held_rank 3 "$BASE" 'ls /tmp >>listed' :
	equal "$(<listed)" second
	release 2
	release 3
}

@test "another root shares only the user namespace, and another step nothing" {
	held_rank 0 "$BASE" "$NAMESPACES >seen0" :
	held_rank 1 "$APP" "$NAMESPACES >seen1; cat /opt/app/data >data" :
	held_rank 2 -b /var:/more "$BASE" "$NAMESPACES >seen2" :
	STEP=1 held_rank 3 "$BASE" "$NAMESPACES >other" :
	equal "$(cut -d ' ' -f 1 seen? | sort -u | wc -l) $(cut -d ' ' -f 2 seen? | sort -u | wc -l)" '1 3'
	run -1 grep -F "$(cut -d ' ' -f 1 other)" seen0
	equal "$(<data)" 'from the second layer'
}

@test "a rank that joins has no capabilities, the filter, and the first one's other namespaces" {
	local look='(readlink /proc/self/ns/net; grep -E "CapEff|CapBnd|NoNewPrivs|Seccomp:" /proc/self/status) >seen$SLURM_LOCALID'
	held_rank 0 --unshare net,ipc "$BASE" "$look" :
	held_rank 1 --unshare net,ipc "$BASE" "$look" :
	cmp seen0 seen1
	grep -q 'CapEff:.0*$' seen1
}

@test "sixteen ranks at once import once, and run a script from Windows" {
	local number
	start_stand_in
	printf '%s\r\n' "$NAMESPACES >seen\$SLURM_LOCALID" 'until [ $(cat seen* | wc -l) = 16 ]; do sleep 0.05; done' >job.sh
	for number in $(seq 0 15); do rank "$number" -q "$REGISTRY/ok:app" job.sh; done
	for number in $(seq 0 15); do wait "${RANKS[number]}"; done
	equal "$(sort -u seen* | wc -l) $(grep -c /blobs/ "$T/requests")" '1 3'
}

@test "under Open MPI's mpirun, single-copy transfers work" {
	cp "$PREFIX/tests/mpi-exchange" .
	run -0 env "${SINGLE_COPY[@]}" mpirun.openmpi --oversubscribe -n 2 berth run -q "${HOSTLIKE[@]}" ./mpi-exchange 4194304 1
	[[ $output =~ ^2\ [0-9.]+$ ]]
}

@test "under MPICH's mpiexec, ranks share their root" {
	mpiexec.hydra -iface lo -n 3 berth run -q "$BASE" sh -c 'touch /tmp/$PMI_RANK
		for _ in $(seq 1200); do [ $(ls /tmp | wc -l) = 3 ] && exit; sleep 0.05; done; exit 1'
}

@test "ranks meet, and share a root, although each has its own TMPDIR and scratch" {
	mkdir "$T"/{tmp,scratch}
	TMPDIR=$T/tmp held_rank 0 "$BASE" "$NAMESPACES >seen0; echo hello >/tmp/note" :
	BERTH_SCRATCH=$T/scratch held_rank 1 "$BASE" "$NAMESPACES >seen1" 'cat /tmp/note >/result' 2>log
	release 0
	release 1
	equal "$(sort -u seen? | wc -l) $(cat berth-kept-*/result)" '1 hello'
}

@test "under --root, a rank keeps its users and sees the owners after the first rank has left" {
	held_rank 0 --no-keep --root "$BASE" 'echo alice:x:7:7::/:/bin/sh >>/etc/passwd; chown 7 /etc' :
	held_rank 1 --no-keep --root "$BASE" : 'su alice -c "id -u; stat -c %u /etc" >seen'
	release 0
	release 1
	equal "$(xargs <seen)" '7 7'
}

@test "a rank reads an overlay file after the rank that mounted it has ended" {
	need_fuse
	berth overlay create --sparse --size 64M env.img
	berth run --overlay env.img "$BASE" sh -c 'echo stored >/a'
	held_rank 0 --overlay env.img:ro "$BASE" "$NAMESPACES >0" true
	held_rank 1 --overlay env.img:ro "$BASE" "$NAMESPACES >1" 'cat /a >seen'
	cmp 0 1
	release 0
	release 1
	equal "$(<seen)" stored
}
