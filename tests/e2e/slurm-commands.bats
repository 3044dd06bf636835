#!/usr/bin/env bats
# A real Slurm's commands, called from inside a job whose image has only busybox.
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"

@test "a job queues a script from its own /tmp, waits for it, and holds, lists and cancels another" {
	need_slurm
	cat >job.sh <<-'END'
		set -e
		printf '#!/bin/sh\necho "$SLURM_JOB_NAME $1 $FOO $BAR ${FROM_IMAGE-none} $PWD $PATH"; exit 9\n' >/tmp/child.sh
		FOO=1 sbatch --wait -o child.log --export=ALL,BAR=2 /tmp/child.sh 'an argument' || echo $? >status
		held=$(printf '#!/bin/sh\ntrue\n' | sbatch --parsable --hold)
		squeue -h -j "$held" -o %r >reason
		scancel "$held"
		squeue -h -t all -j "$held" -o %T >state
		qsub -h -N wrapped /tmp/child.sh >wrapped
		qstat "$(cat wrapped)" >listing
		scancel "$(cat wrapped)"
		sbatch -p absent /tmp/child.sh 2>refusal || echo $? >>status
	END
	berth submit -q --wait "$BASE" job.sh
	equal "$(<child.log)" "child.sh an argument 1 2 none $PWD $PATH"
	equal "$(cat status reason state | xargs)" '9 1 JobHeldUser CANCELLED'
	grep -q wrapped listing
	grep -q 'invalid partition' refusal
}

@test "a job requeues itself when it is signalled, as Lightning does, also without the submitter's variables" {
	need_slurm
	cat >job.sh <<-'END'
		#SBATCH --export=NONE
		trap 'scontrol requeue "$SLURM_JOB_ID"' USR1
		touch training
		while :; do sleep 0.1; done
	END
	run -0 --separate-stderr berth submit -q "$BASE" job.sh
	local job=$output
	await test -e training
	scancel --batch --signal USR1 "$job"
	is_pending() { [[ $(squeue -h -j "$job" -o %T) == PENDING ]]; }
	await is_pending
	prints 'Restarts=1' eval 'scontrol show job "$job" | grep -o "Restarts=[0-9]*"'
	scancel "$job"
}

@test "ranks that share a root can each call, also after the first has ended" {
	need_slurm
	srun -N1 -n2 berth run -q "$BASE" sh -c 'echo $PPID >/tmp/berth$SLURM_PROCID
		until [ -s /tmp/berth0 ] && [ -s /tmp/berth1 ]; do sleep 0.05; done
		squeue -h -j $SLURM_JOB_ID -o %T >>states
		[ $SLURM_PROCID = 0 ] && exit
		while [ -e /.berth/scheduler/sockets/$(cat /tmp/berth0) ]; do sleep 0.05; done
		squeue -h -j $SLURM_JOB_ID -o %T >>states'
	equal "$(xargs <states)" 'RUNNING RUNNING RUNNING'
}
