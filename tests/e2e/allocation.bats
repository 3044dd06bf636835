#!/usr/bin/env bats
# What berth reads from each scheduler, with its variables and files set by hand.
# shellcheck disable=SC2016,SC2030,SC2031 # single quotes are for the job's shell; each test has its own variables
source "$BATS_TEST_DIRNAME/helpers.bash"

LIMITS='[.limits | .memory_bytes, .cpus, .time_seconds | .value] | map(tostring) | join(" ")'
THREADS=(sh -c 'echo ${OMP_NUM_THREADS:--} ${OPENBLAS_NUM_THREADS:--}')

stand_in() { # NAME SCRIPT
	mkdir -p "$T/bin"
	printf '#!/bin/sh\necho "$*" >>"%s"\n%s\n' "$T/$1.calls" "$2" >"$T/bin/$1"
	chmod +x "$T/bin/$1"
	PATH=$T/bin:$PATH
}

with_resident_limit() { # KIBIBYTES COMMAND...
	(ulimit -m "$1" && "${@:2}")
}

@test "thread counts follow the CPUs, and give way to the user's own" {
	prints '- -' berth run -q "$BASE" "${THREADS[@]}"
	export SLURM_JOB_ID=1 SLURM_CPUS_PER_TASK=1
	prints '1 1' berth run --clean-env "$BASE" "${THREADS[@]}"
	prints '7 -' env OMP_NUM_THREADS=7 berth run "$BASE" "${THREADS[@]}"
	printf 'export OMP_NUM_THREADS=3\n%s\n' "${THREADS[2]}" >job.sh
	prints '3 -' berth run "$BASE" job.sh
	prints '1 1' env -u SLURM_CPUS_PER_TASK SLURM_CPUS_ON_NODE=2 OMPI_COMM_WORLD_LOCAL_SIZE=2 berth run "$BASE" "${THREADS[@]}"
}

@test "a newer Slurm's end time needs no question, and one that has been raised ends nothing" {
	export SLURM_JOB_ID=7 SLURMD_NODENAME=n1 SLURM_JOB_START_TIME=$((EPOCHSECONDS - 60)) SLURM_JOB_END_TIME=$((EPOCHSECONDS + 60))
	stand_in squeue "echo 8 1 2 1:00; echo 7 $SLURM_JOB_START_TIME $((SLURM_JOB_START_TIME + 7200)) 2:00:00"
	prints 120 planned .limits.time_seconds.value -q "$BASE" true
	[[ ! -e $T/squeue.calls ]]
	berth run --grace 58s --report report "$BASE" sh -c "until [ -e '$PWD/asked' ]; do sleep 0.05; done; sleep 1" &
	await test -e "$T/squeue.calls"
	touch asked
	wait $!
	prints 'exit 7200' jq -r '"\(.ended_by) \(.limits.time_seconds.value)"' report
}

@test "an answer of squeue with an impossible time does not count" {
	export SLURM_JOB_ID=7 SLURMD_NODENAME=n1
	stand_in squeue "echo 7 1 1e57 1:00; echo 7 $EPOCHSECONDS $((EPOCHSECONDS + 7200)) 2:00:00"
	prints 7200 planned .limits.time_seconds.value -q "$BASE" true
}

@test "at the deadline a job that ignores TERM is killed; a deadline that has passed is none" {
	export SLURM_JOB_ID=7
	berth run -q "$BASE" true
	run -124 env SLURM_JOB_END_TIME=$((EPOCHSECONDS + 3)) berth run "$BASE" sh -c 'trap "" TERM; sleep 600'
	prints ok env SLURM_JOB_END_TIME=$((EPOCHSECONDS - 5)) berth run "$BASE" sh -c 'sleep 0.2; echo ok'
	run -0 env SLURM_JOB_END_TIME=$((EPOCHSECONDS + 600)) berth run --time 1h "$BASE" true
	says '--time 1:00:00 is more than the 0:09:5'
	SLURM_JOB_END_TIME=soon refused "SLURM_JOB_END_TIME: 'soon'" berth run "$BASE" true
}

@test "OpenPBS: the resident limit, NCPUS, the array's index, and the time by one qstat" {
	export PBS_JOBID='12[4].server' NCPUS=1 PBS_ARRAY_INDEX=4
	stand_in qstat "printf 'Job Id: 12[4].server\n    Resource_List.mem = 4gb\n    Resource_List.walltime = 02:00:00\n    stime = %s\n' '$(date -d -1hour '+%a %b %e %T %Y')'"
	prints '209715200 1 7200' with_resident_limit 204800 planned "$LIMITS" -q "$BASE" true
	prints true planned '.limits.deadline.value - now | . > 3400 and . <= 3600' "$BASE" true
	prints 4 berth run "$BASE" sh -c 'echo $BERTH_ARRAY_INDEX'
	equal "$(<"$T/qstat.calls")" '-f 12[4].server'
	refused "--memory 5.0 GiB is more than the 4.0 GiB of PBS's mem" berth run --memory 5G "$BASE" true
}

@test "Torque: ppn, the wall time from the node file's age, and pmem for each CPU" {
	export PBS_JOBID=12.server PBS_NUM_PPN=2 PBS_WALLTIME=3600 PBS_NODEFILE=$T/nodes PBS_ARRAYID=3
	stand_in qstat 'echo "    Resource_List.pmem = 100mb"'
	touch -d -10min "$T/nodes"
	prints '209715200 3600 3' with_resident_limit 102400 planned \
		'"\(.limits.memory_bytes.value) \(.limits.time_seconds.value) \(.allocation.array_index)"' -q "$BASE" true
	stand_in qstat false
	touch -d -3597sec "$T/nodes"
	PBS_JOBID=13.server
	run -124 berth run "$BASE" sleep 600
	says "time limit of 1:00:00, from PBS's walltime" 'qsub -l walltime'
	PBS_NUM_PPN=many refused "PBS_NUM_PPN: 'many'" berth run "$BASE" true
}

@test "Torque's file of GPUs says which are the job's" {
	printf '%s\n' elsewhere-gpu0 "$(hostname)-gpu1" >"$T/gpus"
	stand_in qstat false
	prints 1 env PBS_JOBID=1 PBS_GPUFILE="$T/gpus" berth run -q "$BASE" sh -c 'echo $CUDA_VISIBLE_DEVICES'
}

@test "Slurm comes before the PBS variables that its plugins set" {
	prints slurm env PBS_JOBID=1 SLURM_JOB_ID=1 bash -c "berth run -q --dry-run '$BASE' true | jq -r .allocation.scheduler"
}

@test "a pod: the array's index, the time limit, and the reason in the termination log" {
	local pod=(env KUBERNETES_SERVICE_HOST=127.0.0.1 JOB_COMPLETION_INDEX=2 'BERTH_ARRAY=1,10-20:5' BERTH_TIME_LIMIT=3)
	local host="mkdir '$T/dev'; mount --rbind /dev '$T/dev'; mount -t tmpfs none /dev
		touch /dev/null /dev/termination-log; mount --bind '$T/dev/null' /dev/null; mount --bind '$T/log' /dev/termination-log"
	berth run -q "$BASE" true
	echo stale >"$T/log"
	run -124 on_host "$host" "${pod[@]}" berth run "$BASE" sh -c 'echo index $BERTH_ARRAY_INDEX; exec sleep 600'
	says 'index 15'
	grep -q '^the job reached its time limit of 3s.*berth submit --time$' "$T/log"
}

@test "the report has the CPUs used and the bytes written, beside the limits" {
	berth run -q --report report "$BASE" dd if=/dev/zero of=/tmp/big bs=1M count=8 conv=fsync status=none
	prints true jq '.written_bytes >= 8388608 and .read_bytes >= 0 and .cpus_used > 0 and .oom_kills == 0' report
}

@test "a batch script and salloc's shell are no tasks, though a newer Slurm gives them a step" {
	export SLURM_JOB_ID=7 SLURM_NTASKS=2 SLURM_CPUS_PER_TASK=1 SLURM_CPUS_ON_NODE=2
	for step in -5 4294967290; do
		SLURM_STEP_ID=$step prints 2 planned .limits.cpus.value -q "$BASE" true
	done
	SLURM_STEP_ID=0 prints 1 planned .limits.cpus.value -q "$BASE" true
}
