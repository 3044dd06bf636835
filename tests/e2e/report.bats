#!/usr/bin/env bats
# The file of --report, and the rule that no output option overwrites an input.
source "$BATS_TEST_DIRNAME/helpers.bash"

@test "the report has its keys, also when berth fails" {
	run -3 berth run --report report --time 1h "$BASE" sh -c 'exit 3'
	prints 'exit_status ended_by wall_seconds cpu_seconds peak_memory_bytes image limits devices datasets lost_files' \
		jq -r 'keys_unsorted[:10] | join(" ")' report
	prints "3 exit 3600 $(skopeo inspect --format '{{.Digest}}' "oci:$BASE")" \
		jq -r '"\(.exit_status) \(.ended_by) \(.limits.time_seconds.value) \(.image.digest)"' report
	prints true jq '.wall_seconds > 0 and .cpu_seconds > 0 and .peak_memory_bytes > 0' report
	run -125 berth run --report report ./absent.sif true
	prints '125 error true' jq -r '"\(.exit_status) \(.ended_by) \(.error | contains("absent.sif"))"' report
}

@test "--report replaces nothing but a report or an empty file, and --log no image" {
	local file
	cp "$FIXTURES/root.squashfs" image
	echo true >job.sh
	echo '{"rate": 0.1}' >settings.json
	md5sum image job.sh settings.json >sums
	mkdir directory
	for file in image job.sh settings.json directory; do
		refused "--report $file: it exists and is no report" berth run --report $file "$BASE" true
	done
	refused 'is no report' berth run --report image job.sh
	refused '--log image' berth run -q --detach --log image "$BASE" echo text
	md5sum --quiet -c sums
	touch empty
	berth run -q --report empty "$BASE" true
	prints 0 jq .exit_status empty
}

@test "while the job runs there is no report, old or empty; a log that takes one keeps its lines" {
	berth run -q --report report "$BASE" true
	berth run --report report "$BASE" test ! -e report
	berth run --report /dev/stdout "$BASE" echo first >log
	equal "$(head -n 1 log) $(tail -n +2 log | jq .exit_status)" 'first 0'
}

@test "TERM during a fetch leaves a report" {
	start python3 -c 'import socket, time
server = socket.create_server(("127.0.0.1", 0))
print(server.getsockname()[1], flush=True)
client = server.accept()
open("asked", "w")
time.sleep(600)' >port
	await test -s port
	start berth run -q --plain-http --report report "127.0.0.1:$(<port)/lab/app:1" true
	await test -e asked
	kill -TERM "$PID"
	finish
	equal "$status" 143
	prints '143 signal 15' jq -r '"\(.exit_status) \(.ended_by) \(.signal)"' report
}

@test "the tasks of an array do not overwrite each other's reports" {
	local index
	export SLURM_JOB_END_TIME=$(($(date +%s) + 999)) SLURM_ARRAY_JOB_ID=10
	for index in 1 2 3; do
		SLURM_JOB_ID=1$index SLURM_ARRAY_TASK_ID=$index berth run -q --report report.json "$BASE" true
	done
	equal "$(jq .allocation.array_index report.json report.{2,3}.json | xargs)" '1 2 3'
	unset SLURM_ARRAY_JOB_ID
	run -0 berth submit -q --scheduler slurm --dry-run --array 0-3 --report new.json "$BASE" true
	says '--report=new.{index}.json'
}

@test "a report replaces neither what the job wrote nor another job's report, and tells of a stop" {
	run -0 berth run -q --report out.json "$BASE" sh -c 'echo mine >out.json'
	says 'out.json was written while the job ran, so the report is'
	equal "$(<out.json) $(jq .was_told_to_end out.*.json)" 'mine false'
	start berth run -q --report same "$BASE" sh -c 'trap "exit 0" TERM; touch ready; while :; do sleep 0.05; done'
	await test -e ready
	run -3 berth run -q --report same "$BASE" sh -c 'exit 3'
	kill "$PID"
	finish
	equal "$(jq '.exit_status, .was_told_to_end' same same.* | xargs)" '3 false 0 true'
}

@test "--dry-run prints what is kept, repaired, unset and annotated, and hides what may be secret" {
	printf '#!/bin/sh\r\ntrue\r\n' >step.sh
	echo ./step.sh >job.sh
	berth run -q --dry-run --keep out --unset-env 'A_*' --annotation token=hunter2 --root "$BASE" job.sh >plan
	prints "all $PWD/step.sh A_* token (hidden)" jq -r '[.keeping.files, .scripts_to_repair[], .unset_variables[], .annotations[][]] | join(" ")' plan
	prints only-if-parent-in-image jq -r '.mounts[] | select(.origin == "--root") | .flags[]' plan
	run -1 grep hunter2 plan
	prints hunter2 planned '.annotations[0].value' --show-secrets --annotation token=hunter2 "$BASE" true
	prints 'true bash' jq -r '.command | "\(.is_shell) \(.choices[0][0])"' <(berth shell --dry-run "$BASE")
}
