#!/usr/bin/env bats
# berth job, --snapshot and --resume under a real Slurm.
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"
source "$BATS_TEST_DIRNAME/history.bash"

await_requeue() { # JOB ATTEMPT
	await sh -c 'scontrol -o show job "$0" | grep -q "JobState=PENDING .* Restarts=$(($1 - 1)) "' "$@"
}

# Slurm lets a requeued job wait for two minutes. A node refuses it only in the second of its end.
hurry() { # JOB ATTEMPT
	await_requeue "$@"
	scontrol update JobId="$1" StartTime=now+2
}

@test "a trainer reaches its last epoch across two time limits, as one job with one log" {
	need_slurm
	cp "$HERE/resuming_trainer.py" .
	local job
	# With this grace time, TERM comes after three seconds. The last attempt reads a config without it.
	configure '"default_grace": "117s"'
	job=$(berth submit --resume 3 --time 2 --memory 1500M "${HOSTLIKE[@]}" python3 resuming_trainer.py)
	hurry "$job" 2
	await_requeue "$job" 3
	configure
	hurry "$job" 3
	run -0 berth job logs -f "$job"
	says 'attempt 1 epoch 2*time limit of 0:02:00*attempt 2 epoch 4*for attempt 3 of 4*attempt 3 epoch 6'
	prints "$job completed" sh -c 'berth job list --json | jq -r ".[] | \"\(.id) \(.state)\""'
	prints 3 shown .run.attempt "$job"
	equal "$(echo slurm-*)" "slurm-$job.out"
}

@test "a preempted job is resumed, and a cancelled or failed one is not" {
	need_slurm
	local job script='echo $BERTH_ATTEMPT >>attempts; [ $BERTH_ATTEMPT = 2 ] && exit 3; sleep 600'
	job=$(berth submit -q --resume 5 --cpus 2 --native=--nodelist=n1 "$BASE" sh -c "$script")
	await test -s attempts
	srun -Q --partition urgent true
	hurry "$job" 2
	await is_in_state failed "$job"
	equal "$(xargs <attempts)" '1 2'
	rm attempts
	job=$(berth submit -q --resume 5 "$BASE" sh -c "$script")
	await test -s attempts
	scancel "$job"
	await is_in_state cancelled "$job"
	prints '' squeue -h -t PD
}

@test "an array's ranks are resumed together, and each task by itself" {
	need_slurm
	local job
	job=$(berth submit -q --resume 1 --array 1-2 --tasks 2 --time 6s --grace 1s "$BASE" sh -c \
		'echo $BERTH_ARRAY_INDEX.$SLURM_PROCID.$BERTH_ATTEMPT >>ran; [ $BERTH_ARRAY_INDEX$BERTH_ATTEMPT != 21 ] || sleep 600')
	hurry "${job}_2" 2
	await is_in_state completed "$job"
	equal "$(sort ran | xargs)" '1.0.1 1.1.1 2.0.1 2.0.2 2.1.1 2.1.2'
}

@test "a sweep: why it waits, one line, the code of then, its logs, and its failed tasks again" {
	need_slurm
	publish_version one
	make_project
	echo 'echo log $BERTH_ARRAY_INDEX; [ $BERTH_ARRAY_INDEX != 2 ] || [ -e mended ]' >>job.sh
	run -0 --separate-stderr berth submit --snapshot --array 1-3 --native=--hold "$BASE" job.sh
	local job=$output
	# shellcheck disable=SC2154 # bats sets it
	[[ $stderr == *"output goes to $PWD/slurm-${job}_INDEX.out"* ]]
	SQUEUE_PARTITION=other run -0 berth job list
	says "$job*job.sh*3 queued: you hold it"
	publish_version two
	echo 'VERSION=edited' >lib/code.sh
	scontrol release "$job"
	await is_in_state failed "$job"
	prints 'log 2' berth job logs "${job}_2"
	rm result2
	touch mended
	job=$(berth job rerun -q --failed job.sh)
	scontrol release "$job"
	await is_in_state completed "$job"
	prints '{"completed":1}' listed_job '.tasks | tojson'
	equal "$(cat result? | uniq -c | xargs)" '3 committed one'
	[[ ! -e .berth-snapshots ]]
}

@test "a step leaves one record however many ranks it has, and a rank's failure is the job's" {
	need_slurm
	berth submit -q --wait --tasks 4 "$BASE" true
	equal "$(files_in ~/$HISTORY)" 2
	run -5 berth submit -q --wait --tasks 4 "$BASE" sh -c 'exit $((SLURM_PROCID == 3 ? 5 : 0))'
	prints 'failed 5' listed_job '"\(.state) \(.exit_status)"'
}

@test "a job of the user's own batch script is listed by Slurm's id, and is queued when run again" {
	need_slurm
	local job
	job=$(sbatch --parsable --mem 250 --wrap "berth run -q --name mine $BASE sh -c 'echo \$SLURM_MEM_PER_NODE'")
	await is_in_state completed "$job"
	prints 250 berth job logs "$job"
	berth job rerun -q --wait "$job"
	prints 250 berth job logs last
	[[ $(listed_job .id) != "$job" ]]
	job=$(berth submit -q --native=--hold "$BASE" true)
	berth job cancel true
	prints cancelled shown .state "$job"
}

@test "logs named by each task's own id are not mixed up with another job's" {
	need_slurm
	printf '%s\n' '#!/bin/sh' '#SBATCH -o logs/%x-%j.log -e logs/%x-%j.err' 'echo out $1 $BERTH_ARRAY_INDEX; echo err $1 >&2' >job.sh
	berth submit -q --wait --array 1-2 "$BASE" job.sh first
	berth submit -q --wait --array 1-2 --tasks 2 "$BASE" job.sh second
	run -0 berth job logs
	says 'task 1*out second 1*task 2*out second 2*err second'
	never_says first
	local job
	job=$(berth submit -q --array 0-2 --native=--hold "$BASE" true)
	scancel "$job"
	prints '{"cancelled":3}' listed_job '.tasks | tojson'
}

@test "the runs of the user's own script are found by their names, also in an array" {
	need_slurm
	sbatch -Q --wait --wrap "berth run -q --name prep $BASE true; berth run -q --name train $BASE false; true"
	run -0 berth job show train
	says 'train*State*failed (1)'
	sbatch -Q --wait --array 1-2 -o 'own-%A_%a.log' --wrap "exec berth run -q --name same $BASE sh -c \
		'touch \$BERTH_ARRAY_INDEX; echo mine; until [ -e 1 ] && [ -e 2 ]; do sleep 0.1; done'"
	prints 'mine mine' sh -c 'berth job logs same | grep -v task | xargs'
	refused 'an array of your own batch script' berth job rerun same
}

@test "a job that a snapshot's job queues starts in the real directory" {
	need_slurm
	make_project
	berth submit -q --wait --snapshot "$BASE" sh -c 'sbatch --wrap "pwd >child"'
	await grep -qsx "$PWD" child
}
