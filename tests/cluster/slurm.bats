#!/usr/bin/env bats
# Under a Slurm that enforces its limits by cgroups, and signals only a job's top process.
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/../e2e/helpers.bash"

SPIKE='dd if=/dev/zero of=/dev/null bs=256M count=1'

@test "Slurm enforces memory and CPUs, and the plan says so" {
	srun --mem=100 -c1 berth run -q --dry-run "$BASE" true >plan
	prints '104857600 scheduler 1 scheduler' jq -r '.limits | [(.memory_bytes, .cpus) | .value, .enforced_by] | join(" ")' plan
	srun --mem=100 berth run --memory 50M --dry-run "$BASE" true >plan
	prints watchdog jq -r .limits.memory_bytes.enforced_by plan
}

@test "the kernel's kill is named, also when it took only a child and the script went on" {
	run srun --mem=100 berth run -q --report report "$BASE" sh -c "exec $SPIKE"
	says "killed at 100.0 MiB, the limit from Slurm's --mem; ask for more with"
	prints '137 memory-limit' jq -r '"\(.exit_status) \(.ended_by)"' report
	run srun --mem=100 berth run -q --report report "$BASE" sh -c "$SPIKE; echo onwards"
	says onwards "its script went on after one of its processes was killed at 100.0 MiB"
	prints '137 memory-limit 1' jq -r '"\(.exit_status) \(.ended_by) \(.oom_kills)"' report
}

@test "a kill that may be a neighbour's in the cgroup is reported, and changes no status" {
	cat >both.sh <<-END
		berth run -q --report report "$BASE" sh -c 'touch ready; until [ -e killed ]; do sleep 0.1; done' &
		(until [ -e ready ]; do sleep 0.1; done; sleep 1; $SPIKE; touch killed)
		wait
	END
	run srun --mem=100 sh both.sh
	says 'in a cgroup that the job shares'
	prints '0 exit 0 1' jq -r '"\(.exit_status) \(.ended_by) \(.oom_kills) \(.nearby_oom_kills)"' report
}

@test "a plain KILL is not taken for the memory limit" {
	run srun --mem=100 berth run --report report "$BASE" sh -c 'kill -KILL $$'
	prints signal jq -r .ended_by report
}

@test "a GPU that Slurm's cgroup denies is refused, and gives EPERM as the hooks expect" {
	run -125 srun --gres=gpu:1 berth run --device /run/gpu0 --device /run/gpu1 "$BASE" true
	says "--device /run/gpu1: Operation not permitted; the scheduler's cgroup denies it"
	run -1 srun --gres=gpu:1 berth run -q --device /run/gpu0 --bind /run/gpu1 "$BASE" cat /run/gpu0 /run/gpu1
	says 'gpu0*No such device' 'gpu1*Operation not permitted'
}

@test "a submitted job on NFS with root_squash reads its dataset, and a cancel reaches its trainer" {
	export HOME=/mnt/nfs4/tester BERTH_DATASETS=/mnt/nfs4/auto
	mkdir ~/project
	cd ~/project
	echo 'trap "cat /datasets/one/data >saved; exit" TERM; touch ready; sleep 600 & wait' >trainer.sh
	printf '#SBATCH --mem=200\nsh trainer.sh\necho after\n' >job.sh
	run -0 berth submit -q --report report "$BASE" job.sh
	await test -e ready
	scancel "$output"
	await test -s report
	equal "$(<saved)" automounted
	prints 'signal the library' jq -r '"\(.ended_by) \(.image.origin)"' report
}

@test "--wait gives 137 for a job that Slurm found out of memory" {
	run -137 berth submit --wait --memory 100M "$BASE" sh -c "$SPIKE; true"
	says OUT_OF_MEMORY
}

@test "the image stays mounted for a rank that outlives the one that mounted it" {
	run -0 srun -N1 -n2 sh -c '[ $SLURM_PROCID = 0 ] || until [ -e first ]; do sleep 0.1; done; exec "$@"' - \
		berth run -q "$FIXTURES/root.squashfs" sh -c 'if [ $SLURM_PROCID = 0 ]; then
			echo $PPID >/tmp/first; touch first; until [ -e second ]; do sleep 0.1; done
		else
			touch second; while [ -e /proc/$(cat /tmp/first) ]; do sleep 0.1; done; sleep 1; cat /etc/os-release
		fi'
	equal "$output" NAME=busybox
}

@test "ranks that do not know their deadline learn at the end that it was Slurm's time limit" {
	run srun -N1 -n2 -t 1 berth run --report 'report{rank}' "$BASE" sleep 600
	says "time limit of 60s, from Slurm's --time"
	prints time-limit jq -r .ended_by report1
}

@test "the history names a kill for memory, and a job is resumed although Slurm signals only its top" {
	run -137 berth submit -q --wait --memory 100M "$BASE" sh -c "exec $SPIKE"
	run -0 berth job show
	says memory-limit 'rerun --memory 200M'
	local job
	job=$(berth submit -q --resume 1 --time 20s "$BASE" sh -c 'echo attempt $BERTH_ATTEMPT; [ $BERTH_ATTEMPT = 2 ] || sleep 600')
	await sh -c 'scontrol -o show job "$0" | grep -q "JobState=PENDING .* Restarts=1 "' "$job"
	prints resumed sh -c 'ls ~/.local/state/berth-jobs | grep -o resumed'
	scontrol update JobId="$job" StartTime=now+5
	run -0 berth job logs -f "$job"
	says 'attempt 1*attempt 2'
}
