#!/usr/bin/env bats
# What becomes of the files that a job writes outside its directory and its binds.
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"

WRITE_EVERYWHERE='mkdir -p /results ~/runs/x ~/.cache/pip ~/.config/tool /usr/lib/x
	for file in /results/table ~/runs/x/ckpt ~/.cache/pip/wheel ~/.config/tool/rc /usr/lib/x/package /tmp/x /dev/x; do
		echo data >$file
	done'

names_in() {
	find "$@" -type f -printf '%f\n' | sort | xargs
}

as_task() { # INDEX COMMAND...
	SLURM_JOB_ID=1$1 SLURM_JOB_END_TIME=$(($(date +%s) + 999)) SLURM_ARRAY_JOB_ID=10 SLURM_ARRAY_TASK_ID=$1 "${@:2}"
}

# The job's directory is a file system of that size.
in_small_directory() { # SIZE COMMAND...
	on_host "mount -t tmpfs -o size=$1 none $PWD; cd $PWD" "${@:2}"
}

@test "results are kept and the rest is named, also with -q; the advice puts them in place" {
	run -0 berth run -q --report report "$BASE" sh -c "$WRITE_EVERYWHERE"
	equal "${#lines[@]}" 2
	says 'kept 2 files' "--bind $HOME/runs" '--bind results:/results' 'lost 3 files*/usr/lib/x/package*--save'
	equal "$(names_in berth-kept-*)" 'ckpt table'
	equal "$(cat "$(jq -r .kept_in report)$HOME/runs/x/ckpt") $(jq .kept_file_count report)" 'data 2'
	mkdir results ~/runs
	run -0 berth run --bind ~/runs --bind results:/results "$BASE" sh -c "$WRITE_EVERYWHERE"
	never_says kept
	equal "$(cat results/table ~/runs/x/ckpt | xargs)" 'data data'
}

@test "a job that wrote only to /tmp and to small caches hears nothing" {
	prints '' berth run -q "$BASE" sh -c 'mkdir -p ~/.cache/pip /app/__pycache__; echo 1 | tee /tmp/x ~/.cache/pip/x >/app/__pycache__/x; rm /etc/os-release'
	equal "$(ls)" ''
}

@test "--no-keep and keep_results discard all, and only the typed option lets -q hide that" {
	prints '' berth run -q --no-keep "$BASE" sh -c "$WRITE_EVERYWHERE"
	configure '"keep_results": false'
	run -0 berth run -q "$BASE" sh -c "$WRITE_EVERYWHERE"
	says 'lost 5 files' /results/table
	equal "$(ls)" ''
	refused 'contradict' berth run --keep kept --no-keep "$BASE" true
}

@test "--keep takes all but /tmp, with holes, links, modes and times" {
	mkdir "$T/outside"
	prints '' berth run -q --keep kept "$BASE" sh -c "$WRITE_EVERYWHERE; cd /results
		truncate -s 300M sparse; echo end >>sparse; ln table twin; ln -s '$T/outside' /link
		chmod 750 table; touch -d '2001-02-03 04:05' table; echo 1 >locked; chmod 0 locked ."
	equal "$(names_in kept)" 'ckpt locked package rc sparse table twin wheel x'
	equal "$(stat -c '%a %h' kept/results/table) $(date -r kept/results/table +%Y) $(readlink kept/link)" "750 2 2001 $T/outside"
	equal "$(tail -c 4 kept/results/sparse) $(<kept/results/locked)" 'end 1'
	run -0 in_small_directory 1m sh -c 'berth run -q --keep kept "$0" sh -c "$1"; stat -c "%s %h %a" kept/sparse' \
		"$BASE" 'truncate -s 300M /sparse; echo end >>/sparse; ln /sparse /twin; chmod 750 /twin'
	equal "$output" "$(((300 << 20) + 4)) 2 750"
}

@test "--keep replaces an earlier job's file, but follows no link that one has left" {
	mkdir "$T/outside"
	berth run -q --keep kept "$BASE" sh -c "echo 1 >/model; ln -s '$T/outside' /link"
	sleep 0.02
	berth run -q --keep kept "$BASE" sh -c 'echo 2 >/model'
	equal "$(<kept/model)" 2
	run -0 berth run -q --keep kept "$BASE" sh -c 'mkdir /link; echo 3 >/link/model'
	says 'in kept/berth-kept-'
	equal "$(files_in "$T/outside") $(cat kept/berth-kept-*/link/model)" '0 3'
}

@test "the tasks of an array never replace each other's files" {
	local index job=("$BASE" sh -c 'echo $BERTH_ARRAY_INDEX >/result')
	for index in 1 2 3; do
		as_task $index berth run -q "${job[@]}"
		as_task $index berth run -q --keep 'own{index}' "${job[@]}"
		as_task $index berth run -q --keep common "${job[@]}"
	done
	equal "$(sort berth-kept-*/result | xargs)" '1 2 3'
	equal "$(cat own{1,2,3}/result | xargs)" '1 2 3'
	equal "$(sort common/result common/*/result | xargs)" '1 2 3'
}

@test "results are kept however the job ended, and whatever options it had" {
	local options write='echo 1 >~/model'
	run -3 berth run "$BASE" sh -c "$write; exit 3"
	run -139 berth run "$BASE" sh -c "$write; kill -SEGV \$\$"
	run -124 berth run --time 1s "$BASE" sh -c "$write; sleep 600"
	run -137 berth run --memory 50M "${HOSTLIKE[@]}" sh -c "$write; $(hog 70)"
	run -3 berth run --save failed.sif "$BASE" sh -c "$write; exit 3"
	mkdir layer
	for options in --read-only --root '--unshare pid' '--save saved.sif' '--overlay layer'; do
		# shellcheck disable=SC2086 # they are several words
		run -0 berth run $options "$BASE" sh -c "$write"
	done
	run -0 without_overlayfs berth run "$BASE" sh -c "$write"
	detach "$BASE" sh -c "$write"
	await is_gone "$PID"
	equal "$(cat berth-kept-*"$HOME"/model | wc -l)" 12
}

@test "what cannot be kept gives 125, leaves no part behind, and stays in scratch for a week" {
	run -0 in_small_directory 1m sh -c 'berth run -q --report "$1" "$0" sh -c "echo 1 >/a; head -c 3000000 /dev/urandom >/model"; echo "$?:$(ls -A):"' "$BASE" "$T/report"
	says 'No space left' "the job's files are still in" '125::'
	local place
	place=$(jq -r .left_in_scratch "$T/report")
	berth run "$BASE" sleep 0.2
	equal "$(stat -c %s "$place/upper/model")" 3000000
	touch -d '8 days ago' "$place/preserved-since"
	start berth run "$BASE" sleep 600
	await test ! -e "$place"
}

@test "what cannot even be listed gives 125" {
	run -125 berth run -q "${HOSTLIKE[@]}" python3 -c 'import os
os.chdir("/")
for _ in range(3000): os.mkdir("deep"); os.chdir("deep")
open("x", "w")'
	says "the job's files are still in"
}

@test "if berth and its guard are both killed, a later job spares the results, says so, and sweeps the rest" {
	export BERTH_SCRATCH=$T/scratch
	start berth run "$BASE" sh -c 'touch /tmp/left; echo 1 >/model; echo $$ >pid; exec sleep 600'
	await test -s pid
	berth run "$BASE" sleep 0.2
	equal "$(find "$T/scratch" -name left | wc -l)" 1
	kill -KILL "$(pgrep -P "$PID" -x job-guard)" "$PID"
	await is_gone "$(<pid)"
	start berth run -q "$BASE" sleep 600 2>log
	await grep -q 'an earlier job.*was killed' log
	equal "$(find "$T/scratch" -name left | wc -l) $(cat "$T"/scratch/*/kept-*/upper/model)" '0 1'
}

@test "a KILL in the middle of a copy leaves no cut file under a result's name" {
	export BERTH_SCRATCH=$T/scratch
	in_small_directory 100m sh -c 'strace -o /dev/null -e inject=copy_file_range,sendfile:signal=KILL \
		berth run -q --keep kept "$0" sh -c "head -c 5000000 /dev/urandom >/model"; find kept -type f >"$1"' "$BASE" "$T/found"
	equal "$(grep -c copy-in-progress "$T/found") $(grep -c model "$T/found")" '1 0'
	berth run "$BASE" sleep 0.3
	equal "$(stat -c %s "$T"/scratch/*/*/upper/model)" 5000000
}

@test "what is written under home_paths reaches the real home, though the path was not there" {
	prints '' berth run -q "$BASE" sh -c 'echo token >~/.cache/huggingface/token'
	configure '"home_paths": [".netrc", ".config/tool", "runs/"]'
	prints '' berth run -q "$BASE" sh -c 'mkdir -p ~/.config/tool/deep; echo a >~/.netrc; echo b >~/.config/tool/deep/rc; echo c >~/runs/x'
	equal "$(cat ~/.cache/huggingface/token ~/.netrc ~/.config/tool/deep/rc ~/runs/x | xargs)" 'token a b c'
	equal "$(ls)" ''
}

@test "a full scratch is named, and results that it may have cut short are no success" {
	local small="mount -t tmpfs -o size=8m none $T/scratch" fill='head -c 20000000 /dev/zero 2>/dev/null'
	export BERTH_SCRATCH=$T/scratch
	mkdir "$T/scratch"
	run -1 on_host "$small" berth run -q "$BASE" sh -c "$fill >/tmp/x"
	says "scratch in $T/scratch*is full" BERTH_SCRATCH
	run -125 on_host "$small" berth run -q "$BASE" sh -c "$fill >~/model; true"
	says 'is full'
	refused 'scratch*No space left*BERTH_SCRATCH' on_host "$small; $fill >$T/scratch/x || true" berth run -q "$BASE" true
}

@test "--keep replaces an earlier run's files that are links to each other" {
	local run
	for run in 1 2 3; do
		berth run -q --keep kept "$BASE" sh -c "mkdir /results; cd /results; echo $run >last; ln last best"
		equal "$(cat kept/results/{best,last} | xargs) $(ls -A kept)" "$run $run results"
		sleep 0.05
	done
}

@test "a directory named .cache is a cache at the top of a home, and a result among results" {
	berth run -q "$BASE" sh -c 'for d in /results ~/runs ~ /opt/tool; do mkdir -p $d/.cache; echo 1 >$d/.cache/f; done'
	equal "$(cd berth-kept-*; find . -type f | sort | xargs)" "./results/.cache/f .$HOME/runs/.cache/f"
}
