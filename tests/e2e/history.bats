#!/usr/bin/env bats
# The history of jobs that run under no scheduler, and berth job on it.
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"
source "$BATS_TEST_DIRNAME/history.bash"

@test "a named job leaves one private record, and a short one without a name none" {
	berth run -q "$BASE" true
	[[ ! -e ~/$HISTORY ]]
	make_project
	echo 'VERSION=edited' >lib/code.sh
	run -3 sh -c 'berth run -q --name first --memory 300M "$0" sh -c "echo hello; exit 3" >log' "$BASE"
	prints '700 600' sh -c "stat -c %a ~/$HISTORY ~/$HISTORY/* | xargs"
	prints 'first failed 3' listed_job '"\(.name) \(.state) \(.exit_status)"'
	prints "true $(hostname) $PWD $(git rev-parse HEAD) 314572800" shown \
		'.run | "\(.complete) \(.node) \(.job.workdir) \(.code.commit) \(.report.limits.memory_bytes.value)"' first
	shown .run.code.changes last | grep -qx +VERSION=edited
	run -0 berth job show first
	says 'failed (3)' 'exited with status 3' 'with uncommitted changes' "Output*$PWD/log"
	prints hello berth job logs "$(listed_job .id)"
}

@test "a shell's container, which gets the shell's own history, does not get that of the jobs" {
	berth run -q --name earlier "$BASE" true
	prints 0 berth shell -q "$BASE" <<<'find ~ -name "*earlier*" | wc -l'
	berth run -q --name later "$BASE" true
	prints later listed_job .name
}

@test "a job of ten seconds is recorded unasked, with its memory and CPU over time" {
	berth run -q --memory 2G "${HOSTLIKE[@]}" python3 -c 'import time
time.sleep(4); x = b"x" * (200 << 20); end = time.time() + 7
while time.time() < end: pass'
	prints true shown '.run.usage | (.memory_bytes | max > 200e6 and min < 100e6) and (.cpu_percent | max > 5 and min < 5)' last
	run -0 berth job show
	says 'memory*2.0 GiB │' '▁▁*▃▃' 'it used 2??.? MiB of 2.0 GiB' 'berth job rerun --memory 300M'
}

@test "a record holds no secret, and no value of the host's variables" {
	export PLAIN=hosts-value MY_TOKEN=tok-of-the-host SORT_KEY=accuracy
	make_project
	echo 'export WANDB_API_KEY=0123456789abcdef0123' | tee -a job.sh >>lib/code.sh
	berth run -q --name s -e PLAIN -e "COPY=x" -e "PLAIN=$PLAIN" -e DB_PASSWORD=typed-pw "$BASE" job.sh \
		"Bearer $MY_TOKEN" --password second-pw https://me:url-pw@example.org/x hf_abcdefghijklmnopQRSTUV --eos_token end \
		--cache-key resnet50_imagenet_v2 accuracy
	run -1 grep -rE 'hosts-value|tok-of|typed-pw|second-pw|url-pw|hf_abc|0123456789abcdef0123' ~/$HISTORY
	run -0 berth job show s
	says --env=COPY=x '--eos_token end --cache-key resnet50_imagenet_v2 accuracy' 'changes that were not kept'
	refused 'held a secret*type it again' berth job rerun s
}

@test "a running job is listed, followed and cancelled, and one whose node died is marked" {
	detach -q --name live "$BASE" sh -c 'echo one; until [ -e go ]; do sleep 0.05; done; echo two'
	await is_in_state running live
	prints false shown .run.complete live
	start berth job logs -f live >followed
	await grep -q one followed
	touch go
	finish
	equal "$status $(xargs <followed)" '0 one two'
	detach -q --name long "$BASE" sleep 600
	await is_in_state running long
	cp ~/$HISTORY/*,started,* "$T"
	berth job cancel long
	prints stopped shown .state long
	rm ~/$HISTORY/*,long,*
	cp "$T"/*,started,* ~/$HISTORY
	run -0 berth job show long
	says 'State*lost' 'no record of its end'
}

@test "a job whose berth is killed still gets its ending" {
	detach -q --name killed "$BASE" sleep 600
	await is_in_state running killed
	kill -KILL "$PID"
	await is_in_state failed killed
	shown '.run.reasons[]' killed | grep -q 'berth was killed'
}

@test "list selects by time and by failure, and a damaged record spoils only itself" {
	local name file
	for name in old good twice twice; do berth run -q --name $name "$BASE" true; done
	run -1 berth run -q --name bad "$BASE" false
	file=$(echo ~/$HISTORY/*,old,*)
	mv "$file" "$(sed -E 's/,[0-9]{13},/,1000000000000,/' <<<"$file")"
	names() { berth job list --json "$@" | jq -r 'map(.name) | join(" ")'; }
	prints 'old good twice twice bad' names
	prints bad names --failed
	prints 'good twice twice bad' names --since 1d
	prints 'good twice twice bad' names --since Yesterday
	prints 'old good twice twice bad' names --since 2001-09-01
	refused "'soon' is neither a time nor a date" berth job list --since soon
	refused 'has no job godo; did you mean good?' berth job show godo
	refused 'twice stands for 2 jobs; name one by its id' berth job show twice
	refused 'went to a terminal or a pipe' sh -c 'berth run -q --name piped "$0" true | cat; berth job logs piped' "$BASE"
	truncate -s 50 ~/$HISTORY/*,good,*
	touch ~/$HISTORY/2,from,the,future.json
	run -0 berth job list
	says 'good*completed; its record is damaged' 'bad*failed (1)' '1 record*from a newer berth'
	run -125 berth job show good
	says 'State*completed' 'is damaged; remove it'
}

@test "the history can be turned off, and keeps to its limits" {
	configure '"keep_history": false'
	berth run -q --name off "$BASE" true
	[[ ! -e ~/$HISTORY ]]
	configure '"history_limit": "12K"'
	for name in a b c d e; do berth run -q --name $name "$BASE" true; done
	prints 'c d e' sh -c 'berth job list --json | jq -r "map(.name) | join(\" \")"'
	equal "$(files_in ~/$HISTORY)" 3
	local word
	word=$(seq -s , 20000)
	berth run -q --name long "$BASE" true "$word"{,,,,,}
	prints command shown '.run.left_out[]' long
	refused 'too long to record' berth job rerun long
}

@test "a full home does not fail a job, and a dead one does not keep it from ending" {
	mkdir "$T/full"
	configure "\"history\": \"$T/full/history\""
	run -0 on_host "mount -t tmpfs -o size=4k tmpfs $T/full; echo >$T/full/file" berth run --name f "$BASE" echo ran
	says ran 'not in the history*No space left'
	need_fuse
	SETTINGS='' configure "\"history\": \"$T/dead/history\""
	prints ran with_dead_server berth run -q --name d "$BASE" echo ran
}

@test "with the config's syslog, each job leaves one line, in which a name stays one field" {
	publish_version one
	mkdir "$T/dev"
	start python3 -c 'import socket, sys
log = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM); log.bind("log")
while True: print(log.recv(9000).decode(), flush=True)' >lines
	await test -S log
	local dev="mount --rbind /dev $T/dev; mount -t tmpfs tmpfs /dev; ln -s $T/dev/* /dev; ln -sf $PWD/log /dev/log"
	on_host "$dev" berth run -q "$BASE" true
	configure '"syslog": true'
	cp -r "$FIXTURES/oci" 'a status=0'
	run -3 on_host "$dev" berth run -q './a status=0:base' sh -c 'exit 3'
	await test -s lines
	run -0 cat lines
	equal "${#lines[@]}" 1
	says "berth: user=* uid=$(id -u) job=- ending=failed status=3 " 'a\\x20status=0' 'devices=- datasets=d@1' \
		"digest=$(skopeo inspect --format '{{.Digest}}' "oci:$BASE") "
}

@test "a record of format 1 is listed, shown and run again" {
	mkdir -p ~/$HISTORY
	jq -n --arg image "$FIXTURES/root" --arg directory "$PWD" '{version: 1, complete: true, node: "n7", attempt: 1,
		started_at: 1700000000, ended_at: 1700000030, report: {exit_status: 3, ended_by: "exit"}, reasons: [],
		job: {verb: "run", image: $image, directory: $directory, workdir: $directory, options: ["--env=A=b"],
			command: ["sh", "-c", {hex: "6563686f202441"}], datasets: []}}' \
		>~/$HISTORY/1,0123456789ab,1700000000000,,n7,,caf%C3%A9,,1,ab12cd34,failed,3,30,4.json
	TZ=UTC run -0 berth job list
	says 'ab12cd34*café*2023-11-14 22:13*30s*failed (3)'
	prints n7 shown .run.node café
	prints b berth job rerun -q ab12cd34
}
