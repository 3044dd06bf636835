#!/usr/bin/env bats
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"

need_slurm() {
	need 'root, to start Slurm' test "$(hostname)" = head
}

@test "srun's memory and CPUs are the job's limits" {
	need_slurm
	run -0 srun --mem=200 -n1 -c1 berth run --report report "$BASE" nproc
	prints "209715200 Slurm's --mem" jq -r '.limits.memory_bytes | "\(.value) \(.origin)"' report
	prints 1 jq .limits.cpus.value report
}

@test "a step's memory counts, and not the batch job's stale variable" {
	need_slurm
	sbatch -Q -W --mem=400 --wrap "srun --mem=100 berth run --dry-run $BASE true >plan"
	prints 104857600 jq .limits.memory_bytes.value plan
}

@test "a job over Slurm's memory is killed, and told how to ask for more" {
	need_slurm
	run -137 srun --mem=100 berth run "${HOSTLIKE[@]}" python3 -c 'import time; x = b"x" * (200 << 20); time.sleep(600)'
	says "from Slurm's --mem" 'ask Slurm for more'
}
