#!/usr/bin/env bats
# berth submit beside a stand-in for kubectl, which gives the Workloads that a real Kueue wrote.
source "$BATS_TEST_DIRNAME/helpers.bash"

submit_through() { # 'STATE...' SUBMIT_OPTION...
	mkdir -p "$T/bin"
	ln -sf "$HERE/stand_in_kubectl.sh" "$T/bin/kubectl"
	tr ' ' '\n' <<<"$1" >"$T/states"
	rm -f "$T/states.deleted"
	configure '"scheduler": "kueue", "pod_image": "site/berth", "queue": "lab"'
	STATES=$T/states PATH=$T/bin:$PATH berth submit "${@:2}" "$FIXTURES/root" "${COMMAND:-true}"
}

@test "a job that Kueue can never admit is refused in Kueue's words, and deleted" {
	local case
	for case in "no-queue:LocalQueue typo doesn't exist; give a --queue" "orphan:ClusterQueue gone doesn't exist" \
		"foreign:namespace doesn't match" 'no-resource:resource amd.com/gpu unavailable' \
		'over-quota:request (64) > maximum capacity (8)*ask for less'; do
		refused "Kueue can never admit the job: *${case#*:}" submit_through "absent ${case%%:*}"
		[[ -e $T/states.deleted ]]
	done
}

@test "a job that is too large for one flavor and waits for another is queued, with the reason" {
	run -0 --separate-stderr submit_through waiting
	equal "$output" job-1
	# shellcheck disable=SC2154 # bats sets it
	[[ $stderr == *'job job-1 waits; Kueue says: '*'insufficient unused quota for cpu in flavor large'* ]]
	[[ ! -e $T/states.deleted ]]
	prints job-1 submit_through 'over-quota admitted' -q
	run -0 submit_through stopped
	says 'waits; Kueue says: LocalQueue closed is inactive'
	run -0 submit_through checking
	says 'the admission check budget has not passed'
}

@test "--wait tells each reason once, and a job that is admitted at once hears of none" {
	run -0 submit_through 'admitted admitted complete' --wait
	never_says Kueue
	never_says admitted
	run -0 submit_through 'waiting waiting waiting admitted complete' --wait
	equal "${#lines[@]}" 4
	says 'waits; Kueue says' 'job job-1 is admitted'
}

@test "a preemption is told once, also under -q and when it fell between two looks" {
	local states
	for states in 'preempted preempted readmitted' readmitted; do
		run -0 submit_through "admitted $states complete" -q --wait
		equal "${#lines[@]}" 2
		says 'starts again from its beginning*Kueue says: Preempted to accommodate'
	done
}

@test "--wait ends when the job is deactivated, or can no longer be admitted" {
	run -125 submit_through 'admitted deactivated' --wait
	says 'Kueue will not run it: The workload is deactivated'
	run -124 submit_through 'admitted overtime' --wait
	says 'exceeding the maximum execution time'
	run -125 submit_through 'waiting no-queue' --wait
	says "Kueue can never admit it: LocalQueue typo doesn't exist"
	[[ ! -e $T/states.deleted ]]
}

@test "a user who may not read Workloads is told so, and the job is queued" {
	run -0 submit_through 'forbidden complete' --wait
	says 'cannot tell whether Kueue will admit job job-1' Forbidden
}

@test "berth job says why Kueue holds a job, and cancels it" {
	submit_through waiting -q
	export STATES=$T/states PATH=$T/bin:$PATH
	run -0 berth job list
	says 'job-1*true*queued: Kueue has not admitted it'
	run -0 berth job show job-1
	says 'Why*Kueue says: *insufficient unused quota for cpu in flavor large'
	berth job cancel last
	[[ -e $T/states.deleted ]]
}

@test "the frozen script travels in a Secret and never in the Job, or the user is told" {
	echo 'echo private words' >job.sh
	COMMAND=job.sh submit_through admitted -q
	grep -q 'private words' "$T/states.secret"
	run -1 grep 'private words' "$T/states.job"
	rm "$T/states.secret"
	touch "$T/states.no-secrets"
	COMMAND=job.sh run -0 submit_through admitted
	says 'job.sh is read when the job starts*you may not create a Secret'
	[[ ! -e $T/states.secret ]]
	run -1 grep 'private words' "$T/states.job"
}
