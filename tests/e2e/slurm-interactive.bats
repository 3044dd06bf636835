#!/usr/bin/env bats
# berth submit --interactive and --jupyter under a real Slurm.
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/jupyter.bash"

queue_is_empty() {
	[[ -z $(squeue -h) ]]
}

@test "the shell is on the allotted node, has a terminal, and ends the job with its status" {
	need_slurm
	in_terminal "SBATCH_PARTITION=other berth submit --interactive --memory 300M $BASE; echo left with \$?"
	shows 'on head\] '
	answers 'echo $SLURMD_NODENAME $SLURM_JOB_NAME $FROM_IMAGE $(tty) $(stty size)' 'n2 shell image /dev/console 50 200'
	answers 'squeue -h -o "%m %T"' '300M RUNNING'
	answers 'sh -c "echo sleeps \$((6 * 7)); exec sleep 600"' 'sleeps 42'
	keys C-c
	answers 'exit 5' 'left with 5'
	await queue_is_empty
}

@test "a job ends when its terminal closes, when berth is killed, and at Ctrl-C while it waits" {
	need_slurm
	in_terminal "berth submit --interactive --native=--begin=now+1hour $BASE; echo left with \$?"
	shows 'queued and waiting'
	keys C-c
	shows 'left with [1-9]'
	await queue_is_empty
	answers "berth submit --interactive $BASE" 'on head\] '
	tmux -S "$T/tmux" kill-server
	await queue_is_empty

	start berth submit --interactive "$BASE" sh -c 'touch started; sleep 600'
	await test -e started
	kill -KILL "$PID"
	await queue_is_empty
}

@test "a command takes its input, also through Slurm's qsub, and inside a job it gets a job of its own" {
	need_slurm
	run -3 berth submit -q --interactive --scheduler pbs "$BASE" sh -c 'cat; exit 3' <<<piped
	says piped
	run -0 --separate-stderr srun -w n1 sh -c 'echo $SLURM_JOB_ID; exec "$@"' - \
		berth submit -q --interactive --queue other "$BASE" sh -c 'echo $SLURM_JOB_ID $SLURMD_NODENAME'
	equal "${lines[1]}" "$((lines[0] + 1)) n2"
	run -1 berth submit -q --interactive --queue absent "$BASE"
	says 'invalid partition'
}

@test "Jupyter is reached through the printed tunnel's end, Slurm never sees the token, and Ctrl-C ends it" {
	need_slurm
	jupyter_image
	in_terminal "berth submit --jupyter ${IMAGE[*]} >$T/out 2>$T/errors; echo left with \$?"
	read_address "$T/out"
	grep -qE "^    ssh -N -L $PORT:head:$PORT (\w+@)?head$" "$T/out"
	takes_only_the_token "head:$PORT"
	run -0 scontrol -d show job "$(squeue -h -n jupyter -o %i)"
	never_says "$TOKEN"
	keys C-c
	shows 'left with 0'
	await queue_is_empty
	run -1 grep -rs "$TOKEN" "$T/errors" "$T/job" "$HOME"
}
