#!/usr/bin/env bats
# berth run under a real Slurm, which hands limits over and enforces none.
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"

limit() { # NAME FILE
	jq -r ".limits.$1"' | "\(.value) \(.origin) \(.enforced_by)"' "$2"
}

questions_to_controller() {
	sdiag | awk '/REQUEST_JOB_(USER_)?INFO/ { sub(/.*count:/, ""); sum += $1 } END { print sum + 0 }'
}

@test "srun's memory, CPUs and time are the job's limits, and set its thread counts" {
	need_slurm
	prints '1 1 1' srun --mem=200 -n1 -c1 -t 10 berth run --report report "$BASE" sh -c 'echo $(nproc) $OMP_NUM_THREADS $MKL_NUM_THREADS'
	prints "209715200 Slurm's --mem watchdog" limit memory_bytes report
	prints "600 Slurm's --time scheduler" limit time_seconds report
	prints true jq '.limits.deadline.value - now | . > 300 and . <= 600' report
	run -125 srun -t 10 berth run --time 1h "$BASE" true
	says "--time 1:00:00 is more than the 0:10:00 of Slurm's --time"
}

@test "a step's memory counts, and not the batch job's stale variable; also under --export=NONE" {
	need_slurm
	sbatch -Q --export=NONE --mem=400 --wrap "srun --mem=100 /usr/bin/env BERTH_CACHE=$BERTH_CACHE $PREFIX/bin/berth run --report report $BASE true"
	await test -s report
	prints 104857600 jq .limits.memory_bytes.value report
}

@test "a job over Slurm's memory is killed, and told how to ask for more" {
	need_slurm
	run -137 srun --mem=100 berth run "${HOSTLIKE[@]}" sh -c "$(hog 200)"
	says "killed at 100.0 MiB, the limit from Slurm's --mem; ask for more with Slurm's --mem"
}

@test "Slurm's memory is for a node's ranks together, and the largest is killed" {
	need_slurm
	run ! srun -N1 -n2 --mem=200 --kill-on-bad-exit berth run --report 'report{rank}' "${HOSTLIKE[@]}" \
		sh -c "[ \$SLURM_PROCID = 1 ] && $(hog 140) || $(hog 90)"
	prints memory-limit jq -r .ended_by report1
}

@test "the job hears TERM a grace time before Slurm's deadline, which is named" {
	need_slurm
	run -124 srun -t 1 berth run --grace 55s --report report "$BASE" sh -c 'trap "touch saved; exit" TERM; sleep 600 & wait'
	says "time limit of 60s, from Slurm's --time, and was sent TERM" "ask for more with Slurm's --time"
	[[ -e saved ]]
	prints time-limit jq -r .ended_by report
}

@test "a cancelled job is not said to have run out of time" {
	need_slurm
	local job
	job=$(sbatch --parsable -n2 -N1 -t 10 --wrap "srun berth run --report 'report{rank}' $BASE sh -c 'touch ready\$SLURM_PROCID; exec sleep 600'")
	await test -e ready0 -a -e ready1
	scancel "$job"
	await test -s report0
	prints 'signal 143' jq -r '"\(.ended_by) \(.exit_status)"' report0
}

@test "the ranks of each node share namespaces and one mount, and ask the controller nothing" {
	need_slurm
	need_fuse
	local before
	before=$(questions_to_controller)
	srun -N2 -n4 -t 5 berth run "$FIXTURES/root.squashfs" sh -c '
		echo $SLURM_NODEID $(readlink /proc/self/ns/user) $(readlink /proc/self/ns/mnt) >seen$SLURM_PROCID
		until [ $(cat seen* | wc -l) = 4 ]; do sleep 0.05; done
		cat /proc/[0-9]*/comm 2>/dev/null | grep -c berth-mount >servers$SLURM_PROCID
		until [ $(cat servers* | wc -l) = 4 ]; do sleep 0.05; done'
	equal "$(sort -u seen* | wc -l) $(sort -u servers*)" '2 2'
	equal "$(questions_to_controller)" "$before"
	# From 23.02 on a variable has the deadline.
	prints '' srun -Q -t 5 env -u SLURM_JOB_END_TIME berth run "$BASE" true
	equal "$(questions_to_controller)" $((before + 1))
}

@test "PMI2 works across nodes" {
	need_slurm
	cp "$PREFIX/tests/pmi2-exchange" .
	run -0 srun --quiet -N2 -n3 --mpi=pmi2 berth run -q --clean-env "${HOSTLIKE[@]}" ./pmi2-exchange
	equal "$(sort <<<"$output" | xargs)" '0 heard rank1 1 heard rank2 2 heard rank0'
}

@test "Open MPI works through PMIx, with single-copy transfers demanded" {
	need_slurm
	cp "$PREFIX/tests/mpi-exchange" .
	run -0 env "${SINGLE_COPY[@]}" srun -N1 -n2 --mpi=pmix berth run -q --clean-env "${HOSTLIKE[@]}" ./mpi-exchange 4194304 1
	[[ $output =~ ^2\ [0-9.]+$ ]]
}

@test "srun --image and sbatch --image run the command in the image" {
	need_slurm
	prints NAME=busybox srun --image="$BASE" cat /etc/os-release
	prints NAME=busybox srun --image=ignored berth run "$BASE" cat /etc/os-release
	run -3 srun --image="$BASE" sh -c 'printf "%s|" "$@" >arguments; exit 3' - "${AWKWARD[@]}"
	cmp arguments <(printf '%s|' "${AWKWARD[@]}")
	printf '#!/bin/sh\n#SBATCH --image=%s\ncat /etc/os-release >result\n' "$BASE" >job.sh
	sbatch -Q job.sh
	await grep -qs busybox result
}

@test "a shell under srun --pty has a terminal and job control" {
	in_terminal "srun --pty berth shell $BASE; echo left with \$?"
	shows '^\[oci:base on '
	answers tty '^/dev/console'
	answers 'sh -c "echo begun; exec sleep 600"' '^begun'
	keys C-z
	shows Stopped
	answers 'clear; fg' '^sh -c'
	keys C-c
	answers 'exit 3' 'left with 3'
}

@test "a batch job is listed, joined and stopped by Slurm's id" {
	local job
	job=$(sbatch --parsable --wrap "berth run -e MARK=inside $BASE sh -c 'touch ready; sleep 600'")
	await test -e ready
	run -0 berth ps
	says " $job *$PWD/slurm-$job.out"
	prints "inside $job" env -i "$PREFIX/bin/berth" exec "$job" sh -c 'echo $MARK $SLURM_JOB_ID'
	berth stop "$job"
	grep 'signal 15' "slurm-$job.out"
}

@test "a module's program runs in the image under srun" {
	berth module -q tools "$APP" cat
	run -0 bash -ec 'source /usr/share/lmod/lmod/init/bash; module use ~/modulefiles; module load tools; srun -n 2 cat /opt/app/data'
	equal "$output" $'from the second layer\nfrom the second layer'
}
