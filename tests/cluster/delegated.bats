#!/usr/bin/env bats
# Tests for a host where no scheduler limits a job, and the user may make cgroups. See delegate.sh.
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/../e2e/helpers.bash"

PARENT=/sys/fs/cgroup/tester

jobs_cgroups() {
	find $PARENT -name 'berth-job-*' | wc -l
}

@test "the kernel holds the job to --memory, even against a spike, and the cgroup goes with it" {
	prints cgroup planned .limits.memory_bytes.enforced_by -q --memory 32M "$BASE" true
	run -137 berth run --memory 32M --report report "$BASE" sh -c 'dd if=/dev/zero of=/dev/null bs=128M count=1; sleep 600'
	says 'killed at 32.0 MiB, the limit from --memory'
	prints 'memory-limit cgroup true' jq -r '"\(.ended_by) \(.limits.memory_bytes.enforced_by) \(.oom_kills > 0)"' report
	equal "$(jobs_cgroups)" 0
}

@test "page cache beyond the limit kills nothing" {
	prints '' berth run -q --memory 32M "$BASE" dd if=/dev/zero of=/tmp/big bs=1M count=100 status=none
}

@test "the cgroup of a berth that was killed with its guard is removed by the next" {
	start berth run -q --memory 32M "$BASE" sh -c 'echo $$ >pid; exec sleep 600'
	await test -s pid
	kill -KILL "$(pgrep -P "$PID" -x job-guard)" "$PID"
	finish
	await is_gone "$(<pid)"
	equal "$(jobs_cgroups)" 1
	berth run --memory 32M "$BASE" true
	equal "$(jobs_cgroups)" 0
}

@test "in a limited cgroup that is not berth's, a kill of the job's gives 137 and a neighbour's does not" {
	local spike='dd if=/dev/zero of=/dev/null bs=256M count=1'
	local inside=(sh -c 'echo 0 >"$0/cgroup.procs"; exec "$@"' "$PARENT/shared")
	mkdir $PARENT/shared
	echo 100M >$PARENT/shared/memory.max
	run -137 "${inside[@]}" berth run -q "$BASE" sh -c "$spike; true"
	says 'its script went on'
	# Another process is in the cgroup from the job's start, and is gone before its end.
	echo 'sleep 1; touch ready; until [ -e killed ]; do sleep 0.1; done' >job.sh
	"${inside[@]}" sh -c "touch inside; until [ -e ready ]; do sleep 0.1; done; $spike; touch killed" 3>&- &
	await test -e inside
	run -0 "${inside[@]}" berth run -q --report report "$BASE" sh job.sh
	says 'in a cgroup that the job shares'
	prints 1 jq .nearby_oom_kills report
	# Now the script that started berth starts the other process, which lives only for a moment.
	rm ready killed
	run -0 "${inside[@]}" sh -c "berth run -q --report report '$BASE' sh job.sh &
		until [ -e ready ]; do :; done; $spike; : >killed; wait \$!"
	prints 1 jq .nearby_oom_kills report
}

@test "a job does not escape the limit of berth's own cgroup, and cannot ask for more" {
	mkdir $PARENT/limited
	echo 200M >$PARENT/limited/memory.max
	echo 0 >$PARENT/limited/cgroup.procs
	prints watchdog planned .limits.memory_bytes.enforced_by -q --memory 32M "$BASE" true
	refused '--memory 1.0 GiB is more than the 200.0 MiB of the cgroup' berth run --memory 1G "$BASE" true
}
