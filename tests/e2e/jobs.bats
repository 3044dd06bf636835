#!/usr/bin/env bats
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/node.bash"

# Other tests run jobs as this user at the same time.
NAME=job$$

fresh_login() {
	(cd / && env -i "$PREFIX/bin/berth" "$@")
}

@test "ps lists a job with its image, age, memory, CPU and output; stop ends it and leaves nothing" {
	detach --name "$NAME" "${HOSTLIKE[@]}" python3 -c 'import time
held = b"x" * (100 << 20)
while time.process_time() < 0.5: pass
print("ready", flush=True); time.sleep(600)'
	await grep -qs ready "$NAME-$ID.out"
	listed "$NAME" '.image == "'"$FIXTURES"'/hostlike" and .age_seconds > 0.4 and .cpu_seconds > 0.4 and .memory_bytes > 100e6 and .memory_bytes < 150e6'
	run -0 fresh_login ps
	says "$ID  $NAME *hostlike *MiB *% *$PWD/$NAME-$ID.out  python3"
	run ! has_exited "$PID"
	fresh_login stop "$NAME"
	has_exited "$PID"
	run ! listed "$NAME" .id
	equal "$(files_in "$BERTH_CACHE"/berth-scratch-*)" 0
}

@test "exec from a fresh login has the job's mounts, files, environment, directory and identity" {
	need_fuse
	mkdir "$T/bound"
	echo bound >"$T/bound/file"
	BERTH_SCRATCH=$T/elsewhere start berth run --name "$NAME" --cpus 1 --unshare net,uts -b "$T/bound:/in" -e SAID='a b' \
		"$FIXTURES/root.squashfs" sh -c 'echo written >/tmp/x; touch ready; sleep 600'
	await test -e ready
	prints "bound written a b $PWD $(id -un) 1 1 0000000000000000 2" fresh_login exec "$NAME" sh -c \
		'echo $(cat /in/file /tmp/x) "$SAID" $(pwd; whoami; nproc; grep -c : /proc/net/dev; awk "/^(CapBnd|Seccomp):/ { print \$2 }" /proc/self/status)'
	prints '/in new' berth exec -w /in -e SAID=new "$NAME" sh -c 'echo $PWD $SAID'
	prints piped berth exec "$NAME" cat <<<piped
	run -7 berth exec "$NAME" sh -c 'exit 7'
	equal "$output" ''
	run -127 berth exec "$NAME" absent
	says 'command not found'
	refused 'enter /absent' berth exec -w /absent "$NAME" true
	run ! is_gone "$PID"
}

@test "exec has the job's devices, and ps names them" {
	node_berth run --detach --name "$NAME" --gpus 1 "$GLIBC" sleep 600
	STARTED+=("$(listed "$NAME" .pid)")
	prints 'amd.com/gpu' listed "$NAME" '.devices[] | split("=")[0]'
	prints 1 berth exec "$NAME" sh -c 'test -e /dev/kfd && ls /dev/dri | grep -c render'
}

@test "what exec leaves behind lives on in the job, and ends with it" {
	local options guest
	for options in --read-only --unshare=pid; do
		detach $options --grace 1s "$BASE" sleep 600
		berth exec "$ID" sh -c "(trap '' TERM HUP; exec sleep 6$$) &>/dev/null &"
		guest=$(await pgrep -xf "sleep 6$$")
		berth stop "$ID"
		is_gone "$guest"
	done
}

@test "a session's handler for TERM can run commands when the job ends" {
	local session
	detach "$BASE" sleep 600
	berth exec "$ID" sh -c 'trap "" HUP; trap "/bin/sleep 0.2 && echo whole >checkpoint; exit 0" TERM; touch ready; while :; do sleep 0.1; done' 3>&- &
	session=$!
	await test -e ready
	berth stop "$ID"
	wait "$session"
	equal "$(<checkpoint)" whole
}

@test "stop kills a job that ignores TERM after the grace time, and wakes one that is suspended" {
	detach "$BASE" sh -c 'trap "echo heard" TERM; echo ready; while :; do sleep 0.1; done'
	await grep -qs ready "berth-$ID.out"
	kill -STOP "$PID"
	berth stop --grace 1s "$ID"
	grep heard "berth-$ID.out" && grep 'killed by signal 9' "berth-$ID.out"
}

@test "a name in use is refused, and of many that want one at once exactly one gets it" {
	run -123 xargs -P 6 -I @ berth run --detach --name "$NAME" "$BASE" sleep 600 < <(seq 6)
	STARTED+=("$(listed "$NAME" .pid)")
	equal "$(grep -c "the name $NAME is in use" <<<"$output")" 5
	berth exec "$NAME" true
	refused 'use up to 64 letters' berth run --name '../x' "$BASE" true
}

@test "a job that was killed is not listed, frees its name, and cannot be joined or stopped" {
	detach --name "$NAME" "$BASE" sleep 600
	local old=$ID
	kill -KILL "$PID"
	await is_gone "$PID"
	refused "you have no job $NAME on this node: it has ended" berth exec "$NAME" true
	detach --name "$NAME" "$BASE" sleep 600
	refused "you have no job $old" berth stop "$NAME" "$old"
	refused "you have no job $PID" berth stop "$PID"
	refused "did you mean $NAME" berth exec "x$NAME" true
	berth exec "$NAME" true
}

@test "a detached job that cannot start says why at once, and one that can holds nothing of its caller's" {
	run -127 berth run --detach "$BASE" absent
	says 'absent: command not found'
	printf '\0\1junk' >junk
	chmod +x junk
	run -126 berth run --detach "$BASE" ./junk
	prints '' find . -name '*.out'
	echo earlier >log
	ID=$(berth run --detach --log log "$BASE" sh -c 'echo out; echo err >&2; cat; sleep 600' 2>&1 4>&1)
	STARTED+=("$(listed "$ID" .pid)")
	await grep -q err log
	equal "$(xargs <log) $(listed "$ID" .output)" "earlier out err $PWD/log"
	refused '--log is for --detach' berth run --log log "$BASE" true
}

@test "ranks share their name, and a guest stays until the last of them ends" {
	local rank
	for rank in 0 1; do
		SLURM_JOB_ID=$$ SLURM_STEP_ID=0 SLURM_LOCALID=$rank SLURM_STEP_TASKS_PER_NODE=2 start berth run --name "$NAME" "$BASE" \
			sh -c "touch /tmp/$rank ready$rank; until [ -e end$rank ]; do sleep 0.05; done"
		await test -e "ready$rank"
	done
	prints $'0\n1' berth exec $$ ls /tmp
	start berth exec "$NAME" sh -c 'touch joined; sleep 600'
	await test -e joined
	touch end0
	await is_gone "${STARTED[0]}"
	run ! is_gone "$PID"
	touch end1 && await is_gone "$PID"
}

@test "a job that is still fetching is listed, and exec waits for it" {
	start_stand_in
	start berth run -q --name "$NAME" "$REGISTRY/slow:app" sleep 600
	await grep -qs /blobs/ "$T/requests"
	prints starting listed "$NAME" .state
	start berth exec "$NAME" cp /opt/app/data .
	touch "$T/requests.go"
	finish
	equal "$status $(<data)" '0 from the second layer'
}

@test "ps, --name and stop need no more descriptors for more jobs, and name the limit that stops them" {
	local names=() i
	for i in {1..24}; do
		names+=("$NAME-$i")
		prlimit --nofile=40 berth run -d --log /dev/null --name "$NAME-$i" "$BASE" sleep 60
	done
	equal "$(prlimit --nofile=12 berth ps | grep -c "$NAME-")" 24
	run -125 prlimit --nofile=4 berth ps 3>&- 4>&-
	says 'Too many open files' 'ulimit -n'
	prlimit --nofile=12 berth stop "${names[@]}"
	run ! grep "$NAME-" <(berth ps)
}

@test "a job that is stopped at once does not blame its own grace time" {
	local namespaces
	for namespaces in ipc pid; do
		rm -f ready log
		detach --log log --unshare $namespaces "$BASE" sh -c 'trap "" TERM; touch ready; exec sleep 600'
		await test -e ready
		berth stop --grace 0s "$ID"
		run cat log
		says 'allowed no more time'
	done
}
