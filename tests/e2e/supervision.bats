#!/usr/bin/env bats
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"

descendants() {
	local child
	for child in $(pgrep -P "$1"); do echo "$child"; descendants "$child"; done
}

@test "the exit status is the command's, or 128 and the signal" {
	local namespaces
	for namespaces in uts pid; do
		[[ $namespaces != pid ]] || need_new_proc
		run -42 berth run --unshare $namespaces "$BASE" sh -c 'exit 42'
		equal "$output" ''
		run -139 berth run --unshare $namespaces --report report "$BASE" sh -c 'kill -SEGV $$'
		says 'killed by signal 11'
		prints 'signal 11' jq -r '"\(.ended_by) \(.signal)"' report
	done
}

trap_job() { # TARGETS SIGNAL RUN_ARGUMENT...
	rm -f ready seen
	start berth run "${@:3}" sh -c 'trap "cat /etc/os-release >seen; exit 42" TERM USR2; touch ready; while :; do sleep 0.05; done'
	await test -e ready
	if [[ $1 == all ]]; then descendants "$PID" | tac | xargs kill "-$2" 2>/dev/null || true; fi
	if [[ $1 == launcher ]]; then kill "-$2" "$PID"; fi
	finish
	equal "$status $(<seen)" '42 NAME=busybox'
}

@test "a trap runs, can read the image, and its status comes back, whoever is signalled" {
	need_fuse
	for image in "$BASE" "$FIXTURES/root.squashfs"; do
		trap_job launcher TERM "$image"
		trap_job launcher USR2 --unshare pid "$image"
		trap_job all TERM "$image"
	done
}

@test "stragglers get the signal that the command died of, a level at a time" {
	cat >trainer.sh <<-'END'
		sleep 60 & worker=$!
		trap 'sleep 0.3; kill -0 $worker && echo spared >result; exit' USR1
		touch ready
		wait
	END
	start berth run -q "$BASE" sh -c 'sh trainer.sh; :'
	await test -e ready
	kill -USR1 "$PID"
	finish
	equal "$status $(<result)" '138 spared'
}

@test "a PyTorch trainer with workers, under a plain script, saves its checkpoint on TERM" {
	cp "$HERE/trainer.py" .
	printf '#!/bin/bash\npython3 trainer.py\necho after\n' >job.sh
	start berth run -q "${HOSTLIKE[@]}" job.sh
	await test -e training
	kill -TERM "$PID"
	finish
	equal "$status" 143
	[[ -s checkpoint.pt ]]
}

@test "at the time limit the job gets TERM, then KILL, and the status is 124" {
	run -124 berth run --time 1s --report report "$BASE" sh -c 'trap "touch warned; exit 0" TERM; sleep 600 & wait'
	says 'time limit of 1s'
	[[ -e warned ]]
	prints time-limit jq -r .ended_by report
	run -124 berth run --time 0.5s --grace 0.2s "$BASE" sh -c 'trap "" TERM; sleep 600'
}

@test "--cpus holds the job to that many, and cannot widen" {
	prints 1 berth run --cpus 1 "$BASE" nproc
	refused '--cpus 2 is more than the 1' taskset -c "$(awk '/Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)" \
		berth run --cpus 2 "$BASE" true
}

@test "Slurm's variables are the default limits, and flags can only tighten them" {
	export SLURM_JOB_ID=1 SLURM_CPUS_PER_TASK=1 SLURM_CPUS_ON_NODE=2 SLURM_MEM_PER_CPU=200
	prints '419430400 1' planned '"\(.limits.memory_bytes.value) \(.limits.cpus.value)"' "$BASE" true
	prints --memory planned .limits.memory_bytes.origin --memory 100M "$BASE" true
	refused '1.0 GiB is more than the 400.0 MiB' berth run --memory 1G "$BASE" true
	SLURM_MEM_PER_CPU=lots refused SLURM_MEM_PER_CPU berth run "$BASE" true
}

@test "Ctrl-C reaches the job once, and stops a shell's loop" {
	echo 'import signal, time
signal.signal(signal.SIGINT, lambda *_: print("INT", flush=True))
open("ready", "w")
time.sleep(2)' >count.py
	in_terminal "berth run ${HOSTLIKE[*]} count.py >count; touch counted"
	await test -e ready
	keys C-c
	await test -e counted
	equal "$(<count)" INT
	keys "bash -c 'for i in 1 2; do berth run $BASE sh -c \"touch round\$i; sleep 60\"; done'" Enter
	await test -e round1
	keys C-c
	keys 'touch after' Enter
	await test -e after
	[[ ! -e round2 ]]
}

@test "Ctrl-Z and fg suspend and resume a job, and its mounted image" {
	need_fuse
	in_terminal "berth run $FIXTURES/root.squashfs sh -c 'touch ready; read -r x; cat /etc/os-release >\$x'"
	await test -e ready
	keys C-z
	keys 'jobs >jobs; fg' Enter
	await grep -qs Stopped jobs
	keys resumed Enter
	await grep -qs busybox resumed
}

@test "afterwards no file of the job remains, however deep or locked" {
	export BERTH_SCRATCH=$T/scratch
	berth run -q --no-keep "$BASE" sh -c 'mkdir /tmp/locked; touch /tmp/locked/x /x ~/x; chmod 0 /tmp/locked /tmp'
	equal "$(files_in "$T/scratch")" 0
	berth run -q "${HOSTLIKE[@]}" python3 -c 'import os
os.chdir("/tmp")
for _ in range(3000): os.mkdir("deep"); os.chdir("deep")
open("x", "w")'
	equal "$(find "$T/scratch" -name deep | wc -l)" 0
}
