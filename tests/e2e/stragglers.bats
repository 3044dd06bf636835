#!/usr/bin/env bats
# The processes that outlive a job's command, or berth itself.
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"

@test "output that goes through a process substitution is whole, and nothing is said" {
	local namespaces
	for namespaces in uts pid; do
		[[ $namespaces != pid ]] || need_new_proc
		prints '' berth run -q --unshare $namespaces "${HOSTLIKE[@]}" bash -c 'exec > >(gzip >log.gz)
			seq 300000 | tee >(sort -rn | gzip >sorted.gz)'
		equal "$(zcat log.gz | wc -l) $(zcat sorted.gz | wc -l)" '300000 300000'
	done
}

@test "a straggler that keeps writing is waited for, though it uses next to no CPU" {
	prints '' berth run -q "$BASE" sh -c '(for i in 1 2 3 4 5 6 7 8; do sleep 0.2; echo $i; done >out) &'
	equal "$(wc -l <out)" 8
}

@test "idle stragglers are ended and named, also with -q, and the command's status stands" {
	run -3 berth run -q --grace 1h --report report "$BASE" sh -c 'sleep 600 & echo $! >pid; setsid sleep 600 & echo $! >daemon; exit 3'
	says "sleep ($(<pid))" "sleep ($(<daemon))" 'left behind idle'
	is_gone "$(<pid)"
	is_gone "$(<daemon)"
	prints '2 sleep 15' jq -r '"\(.ended_process_count) \(.ended_processes[0] | "\(.name) \(.signal)")"' report
	run -0 berth run -q --grace 1h "$BASE" sh -c 'sleep 600 &'
}

@test "an idle process that holds a log's pipe open does not cost the log its end" {
	run -0 berth run -q "${HOSTLIKE[@]}" bash -c 'exec > >(gzip >log.gz); sleep 600 & seq 1000'
	says 'ended sleep'
	never_says gzip
	equal "$(zcat log.gz | wc -l)" 1000
}

@test "work that the grace time cuts short makes the status 125, and the time limit 124" {
	run -125 berth run -q --grace 1s "$BASE" sh -c 'while :; do :; done &'
	says 'ended sh' 'still at work' --grace
	run -124 berth run -q --time 2s "$BASE" sh -c 'while :; do :; done &'
	says 'time limit of 2s'
}

@test "a straggler that ignores TERM is killed after the grace time" {
	local namespaces
	for namespaces in pid uts; do
		rm -f ready
		run -0 berth run --grace 0.5s --unshare $namespaces "$BASE" sh -c '(trap "" TERM; touch ready; exec sleep 600) & echo $! >pid
			until [ -e ready ]; do sleep 0.01; done; sleep 0.2'
		says 'killed sleep' 'did not end within the grace time'
	done
	is_gone "$(<pid)"
}

@test "children from before berth's exec are not signalled, waited for or counted" {
	bash -c '(until [ -e go ]; do sleep 0.05; done; touch survived) >/dev/null 2>&1 3>&- &
		exec berth run -q --report report "$0" true' "$BASE"
	touch go
	await test -e survived
	prints 0 jq .ended_process_count report
	prints '' bash -c "$(hog 150 3) >/dev/null 2>&1 3>&- &"' exec berth run --memory 100M "$0" sleep 1.5' "$BASE"
}

@test "after KILL of berth, or of its process group, nothing runs on, and results and report are there" {
	local group
	for group in '' -; do
		rm -rf pid report berth-kept-*
		start setsid berth run -q --report report "$BASE" sh -c 'echo 1 >/model; setsid sh -c "echo \$\$ >pid; exec sleep 600" & wait' 2>log
		await test -s pid
		kill -KILL -- "$group$PID"
		await is_gone "$(<pid)"
		await test -e report
		equal "$(cat berth-kept-*/model) $(jq .exit_status report)" '1 137'
		grep -q 'berth was killed' log
	done
}

@test "where the kernel lists no children, stragglers are still found" {
	mkdir "$T/empty"
	run -0 on_host "mount --bind $T/empty /proc/\$\$/task/\$\$" berth run -q "$BASE" sh -c 'sleep 600 & echo $! >pid'
	says 'ended sleep'
	is_gone "$(<pid)"
}

@test "the processes that are killed are named, however quickly they die" {
	local namespaces
	for namespaces in ipc pid; do
		ASAN_OPTIONS=detect_leaks=0 run -124 strace -o /dev/null -e trace=kill -e inject=kill:delay_exit=200000 \
			berth run --time 2s --grace 0.2s --unshare $namespaces "$BASE" sh -c 'trap "" TERM; exec sleep 600'
		says 'killed *sleep ' 'did not end within the grace time'
	done
}

@test "a queued TERM of another sender's does not shorten the grace time" {
	start berth run -q "$BASE" sh -c 'trap "sleep 0.5; touch saved; exit 0" TERM; touch ready; while :; do sleep 0.05; done'
	await test -e ready
	env kill -q 0 -TERM "$PID"
	finish
	equal "$status" 0
	[[ -e saved ]]
}

@test "a log's compressor outlasts a monitor, also one that ignores TERM, and also on a FIFO" {
	local script
	for script in 'exec > >(gzip >log.gz); (while :; do sleep 5; done) &' \
		'exec > >(tee /dev/null | gzip >log.gz); (trap "" TERM; sleep 600) &' \
		'mkfifo /tmp/f; gzip </tmp/f >log.gz & exec >/tmp/f; sleep 600 &' \
		'mkfifo /tmp/f; cat /tmp/f | gzip >log.gz & exec >/tmp/f; sleep 600 &'; do
		run -0 berth run -q --grace 3s "${HOSTLIKE[@]}" bash -c "$script seq 100000"
		never_says gzip
		equal "$(zcat log.gz | wc -l)" 100000
	done
}

@test "a reader is not idle while it has input left, and to cut it short gives 125" {
	prints '' berth run -q "${HOSTLIKE[@]}" bash -c 'exec > >(sleep 2; gzip >log.gz); seq 1000'
	equal "$(zcat log.gz | wc -l)" 1000
	run -125 berth run -q --grace 2s "${HOSTLIKE[@]}" bash -c 'exec > >(sleep 600; gzip >log.gz); seq 1000'
	says 'output may be cut short'
}

@test "a log's compressor finishes after TERM too, while a trainer that reads a pipe hears it" {
	echo 'trap "touch saved; exit" TERM; touch ready; while :; do sleep 0.05; done' >trainer
	start berth run -q "${HOSTLIKE[@]}" bash -c 'exec > >(gzip >log.gz); seq 100000; sleep 600 | sh trainer; true'
	await test -e ready
	kill "$PID"
	finish
	equal "$status $(zcat log.gz | wc -l)" '143 100000'
	[[ -e saved ]]
}
