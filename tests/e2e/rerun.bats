#!/usr/bin/env bats
# What was submitted is what runs, and what berth job rerun runs again. PBS is a stand-in.
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"
source "$BATS_TEST_DIRNAME/history.bash"

prepare() { # [DIALECT]
	use_pbs "${1:-openpbs}"
	publish_version one
	make_project
}

checkout_state() {
	git status --porcelain --untracked-files=no
	git rev-parse HEAD
	git ls-files -z | xargs -0 cat
	cksum .git/index
}

@test "a queued job keeps its dataset's version and its script, and says that other code has changed" {
	prepare
	run -0 berth submit "$BASE" job.sh
	says "output goes to $PWD/job.sh.o1"
	berth submit -q --dataset d --array 4 "$BASE" sh job.sh
	publish_version two
	berth dataset retire -q d@1
	echo 'echo edited >result' >job.sh
	echo 'VERSION=edited' >lib/code.sh
	pbs_run
	equal "$(cat result result4 | xargs)" 'edited one edited one'
	run -0 berth job logs 1
	says 'the code has changed since the job was submitted: job.sh, lib/code.sh'
	run -0 berth job show 1
	says 'it ran after changes to job.sh, lib/code.sh'
}

@test "a frozen script may be deleted, be from Windows or lie elsewhere, and a file saved unchanged is no change" {
	prepare
	printf '#!/bin/sh\r\necho caf\xe9 >>ran\r\n' | tee gone.sh stays.sh >../outside.sh
	for script in gone.sh stays.sh ../outside.sh; do berth submit -q "$BASE" $script; done
	rm gone.sh
	echo 'echo edited >>ran' | tee stays.sh >../outside.sh
	touch lib/code.sh
	pbs_run
	cmp ran <(printf 'caf\xe9\n%.0s' 1 2 3)
	[[ ! -e gone.sh ]]
	run -1 grep changed ./*.e[123]
}

@test "a deleted version is never replaced by another" {
	prepare
	berth submit -q --dataset d "$BASE" job.sh
	berth submit -q "$BASE" cat /datasets/d/file
	publish_version two
	berth dataset retire -q d@1
	refused 'this version has been retired' berth job rerun -q 1
	berth dataset retire -q --delete d@1
	pbs_run
	run -0 berth job show 1
	says 'failed (125)' "the job's version, 1, has been deleted"
	run -0 berth job logs 2
	says 'goes without the dataset d, as its version 1 has been deleted'
	never_says two
	berth job rerun -q --dataset d@2 1
	pbs_run
	equal "$(<result)" 'committed two'
}

@test "--snapshot: every task runs the code as it was, and results arrive in the directory" {
	prepare
	mkdir out
	echo input >untracked
	echo 'cat untracked >out/$BERTH_ARRAY_INDEX; mkdir -p new/deep; cat "$PWD/lib/code.sh" >new/deep/$BERTH_ARRAY_INDEX' >>job.sh
	echo 'VERSION=submitted' >lib/code.sh
	berth submit -q --snapshot --array 1-2 "$BASE" job.sh
	prints '' git status --porcelain -- .berth-snapshots
	echo 'VERSION=edited' >lib/code.sh
	echo later >untracked
	pbs_run
	equal "$(cat result1 result2 out/2 new/deep/* lib/code.sh | xargs)" \
		'submitted one submitted one later VERSION=submitted VERSION=submitted VERSION=edited'
	[[ ! -e .berth-snapshots && ! -s job.sh.e1.1 ]]
	cd "$T"
	mkdir plain
	cd plain
	refused 'run git init' berth submit -q --snapshot "$BASE" true
}

@test "--snapshot: untracked files can be copied, archived, moved and replaced, and none is lost" {
	prepare
	mkdir results
	echo old | tee results/a model.pt moved.txt removed.txt >lib/beside.txt
	touch -d yesterday removed.txt moved.txt
	berth submit -q --snapshot "$BASE" sh -ec 'cp -r results backup; echo changed >backup/a; tar cf all.tar results model.pt
		mv model.pt model.old; echo new >model.pt; mv moved.txt lib/there.txt; rm removed.txt; echo more >>lib/beside.txt
		mkdir empty; mv results results.old || echo refused >answer'
	pbs_run
	equal "$(cat results/a backup/a model.old model.pt lib/there.txt removed.txt lib/beside.txt answer | xargs)" \
		'old changed old new old old old more refused'
	prints 'old old' sh -c 'tar xOf all.tar | xargs'
	[[ ! -e moved.txt && -d empty && ! -e .berth-snapshots ]]
	grep -q 'the job removed removed.txt from its snapshot' sh.e1
}

@test "--snapshot: a file that the job and another both write is kept in both versions" {
	prepare
	berth submit -q --snapshot "$BASE" sh -c 'echo job >all.csv; echo other >/.berth/project/all.csv'
	berth submit -q --snapshot --array 1-2 "$BASE" sh -c 'echo $BERTH_ARRAY_INDEX >tmp; mv tmp last; echo $BERTH_ARRAY_INDEX >>each'
	pbs_run
	equal "$(cat all.csv all.csv.* last each | xargs)" 'other job 2 1 2'
	grep -q "the job's are all.csv\\." sh.e1
	run ! compgen -G 'last.*'
}

@test "rerun shows a file that was untracked then, and says what else differs" {
	prepare
	echo 'echo untracked >ran' >u.sh
	berth submit -q "$BASE" sh -c '. ./u.sh; ls >listing'
	echo 'VERSION=edited' >lib/code.sh
	pbs_run
	rm ran
	touch newer.sh
	git add u.sh newer.sh
	git commit -qam later
	run -0 berth job rerun --here 1
	says 'ran after changes to lib/code.sh' 'outside the working directory' 'newer than it: newer.sh'
	equal "$(<ran)" untracked
	run -1 grep newer listing
}

@test "--snapshot: a tracked file that the job writes is kept apart, and no link leads a result astray" {
	prepare
	berth submit -q --snapshot "$BASE" sh -c 'echo by the job >lib/code.sh'
	berth submit -q --snapshot "$BASE" sh -c "mkdir way; echo x >way/planted; ln -s $HOME /.berth/project/way"
	pbs_run
	grep -qx VERSION=committed lib/code.sh
	grep -q 'its versions of lib/code.sh are in' sh.e1
	grep -qx 'by the job' .berth-snapshots/*/code/lib/code.sh
	[[ ! -e ~/planted ]]
	run -0 berth job show 2
	says 'failed (125)' 'Snapshot'
	grep -q 'take what the job wrote from' sh.e2
}

@test "rerun has the image, the data, the arguments and the code of then, and leaves the checkout alone" {
	prepare
	cp -r "$FIXTURES/oci" moving
	echo 'VERSION=uncommitted; cat lib/*.txt >seen; printf "%s|" "$V" "$@" >arguments' >lib/code.sh
	printf '\0\xff' >lib/old.txt
	git add lib/old.txt
	V=first berth submit -q --memory 200M -e V moving:base job.sh "${AWKWARD[@]}" $'\xff'
	pbs_run
	rm -r moving result arguments seen
	publish_version two
	echo 'VERSION=newer' >lib/code.sh
	git mv lib/old.txt lib/new.txt
	git commit -qam newer
	checkout_state >"$T/before"
	cd /
	V=second run -0 berth job rerun --memory 300M 1
	says 'the value of V was not recorded' 'runs on a copy of commit'
	cd "$T/job"
	grep -q mem=300mb "$T/pbs/2.script"
	pbs_run
	[[ $(<result) == 'uncommitted one '* ]]
	cmp arguments <(printf '%s|' second "${AWKWARD[@]}" $'\xff')
	cmp seen <(printf '\0\xff')
	diff "$T/before" <(checkout_state)
	[[ ! -e .berth-snapshots ]]
	rm result
	berth job rerun -q --here 2
	[[ $(<result) == 'uncommitted one '* ]]
	berth job rerun -q --here --current-code 1
	[[ $(<result) == 'newer one '* ]]
	berth image remove -q "$(shown .request.job.image 1)"
	refused 'its image, moving:base, is not in the library*--image' berth job rerun 1
}

@test "rerun of a job that ran here: in a part of a repository, and with an image that has changed" {
	publish_version one
	make_project
	mv .git "$T"
	git add -A "$T/job"
	git commit -qm moved
	berth pull -q -o "$T/image.sif" "$BASE"
	berth run -q --name local "$T/image.sif" job.sh
	local id
	id=$(listed_job .id)
	publish_version two
	echo 'VERSION=edited' >lib/code.sh
	rm result
	berth job rerun -q "$id"
	equal "$(<result)" 'committed one'
	rm "$T/image.sif"
	berth pull -q -o "$T/image.sif" "$APP"
	# Without FUSE, the cache has an unpacked copy of the old image, which would do.
	berth image prune -q
	refused 'image.sif, has changed since' berth job rerun "$id"
	berth job rerun -q --image "$BASE" "$id"
	rm -rf "$T/.git"
	refused 'does not have the commit' berth job rerun -q --image "$BASE" "$id"
	[[ ! -e .berth-snapshots ]]
}

@test "an array is one line, and --failed runs only the tasks that did not complete" {
	local dialect
	for dialect in openpbs torque; do
		rm -rf "$T/pbs" ~/.local/state ran mended
		use_pbs $dialect
		berth submit -q --name sweep --array 1-6 "$BASE" sh -c 'echo task $BERTH_ARRAY_INDEX | tee -a ran
			[ -e mended ] || case $BERTH_ARRAY_INDEX in 2|3) exit 7 ;; esac'
		run -0 berth job list
		says '1[[]].server*sweep*6 queued: PBS says: Not Running: Insufficient*(R: 4 A: 2 T: 2)'
		equal "$(grep -c qstat "$T/pbs/calls")" 1
		berth job cancel '1[5]'
		pbs_run
		run -0 berth job show sweep
		says '3 completed, 2 failed, 1 cancelled' 'Failed*2-3,5' 'berth job rerun --failed 1'
		prints 'task 3' berth job logs 1_3
		refused 'has no task 9' berth job show 1_9
		rm ran
		touch mended
		berth job rerun -q --failed 1
		pbs_run
		equal "$(sort ran | xargs)" 'task 2 task 3 task 5'
		refused 'nothing of it has failed' berth job rerun --failed last
	done
}

@test "logs -f outlasts a scheduler that is down for a while, but does not start without it" {
	use_pbs openpbs
	berth submit -q "$BASE" echo followed
	mv "$T/bin/qstat" "$T/qstat"
	printf '#!/bin/sh\n%s/qstat "$@" && : >%s/answered || { : >%s/failed; exit 1; }\n' "$T" "$T" "$T" >"$T/bin/qstat"
	chmod +x "$T/bin/qstat"
	touch "$T/pbs/down"
	refused 'cannot be followed*PBS does not answer' berth job logs -f
	rm "$T/pbs/down" "$T/failed"
	start berth job logs -f >log
	await test -e "$T/answered"
	touch "$T/pbs/down"
	await test -e "$T/failed"
	rm "$T/pbs/down" "$T/answered"
	await test -e "$T/answered"
	pbs_run
	finish
	equal "$status $(<log)" '0 followed'
}

@test "a scheduler that is down, or has forgotten a job, leaves the rest listed" {
	use_pbs openpbs
	berth submit -q --name ended "$BASE" true
	pbs_run
	berth submit -q --name waits "$BASE" true
	touch "$T/pbs/down"
	run -0 berth job list
	says 'ended*completed' 'waits*unknown' 'PBS does not answer*cannot connect'
	refused 'cancel job 2.server: qdel failed' berth job cancel waits
	rm "$T/pbs/down"
	qdel 2.server
	run -0 berth job show waits
	says 'State*lost' 'PBS no longer knows it'
}

@test "--resume under PBS: one id, one log, the attempt's number, and no more than N times" {
	use_pbs openpbs
	local script='echo attempt $BERTH_ATTEMPT of $BERTH_ARRAY_INDEX $V; [ $BERTH_ATTEMPT = $BERTH_ARRAY_INDEX ] || sleep 600'
	V=kept PBS_WALLTIME=600 berth submit -q --resume 2 --array 2-4 -e V "$BASE" sh -c "$script"
	# The stand-in has no clock, so berth's own timer stands for the limit.
	sed -i 's/ run / run --time=3s /' "$T/pbs/1.script"
	pbs_run
	prints '3 queued' sh -c 'berth job list | grep -o "3 queued"'
	berth job cancel 1_3
	pbs_run
	pbs_run
	equal "$(berth job list --json | jq -c 'map(.tasks)')" '[{"completed":1,"time-limit":1,"cancelled":1}]'
	run -0 berth job logs 1_4
	says 'attempt 1 of 4 kept*attempt 2 of 4 kept*attempt 3 of 4 kept*the last of its 3 attempts'
	berth submit -q --resume 2 "$BASE" sh -c 'exit 124'
	pbs_run
	prints failed listed_job .state
	refused 'wait with berth job logs -f' berth submit -q --resume 1 --wait "$BASE" true
}

@test "a colleague runs an exported job in another directory, after seeing it and agreeing" {
	prepare
	echo 'VERSION=uncommitted' >lib/code.sh
	berth submit -q --queue mine --dataset d -b "$T/source:/in:ro" "$BASE" job.sh $'\e[2Jword'
	pbs_run
	echo 'VERSION=newer' >lib/code.sh
	refused 'job.sh exists and is no exported job' berth job export 1 job.sh
	run -0 berth job export 1 "$T/job.json"
	says 'berth image export sha256:'
	run -1 grep -e "$T/job" -e mine "$T/job.json"
	berth image export -q "$(jq -r .job.image "$T/job.json")" "$T/image.sif"
	publish_version two
	mkdir "$T/colleague"
	cd "$T/colleague"
	export HOME=$T/colleague/home BERTH_CACHE=$T/other-cache
	refused 'is not in the library' berth job rerun "$T/job.json"
	run -125 berth job rerun --image "$T/image.sif" "$T/job.json" </dev/null
	says 'job.sh ?\\x1b[[]2Jword' "$T/source at /in, read-only" "$PWD, writable" '| . ./lib/code.sh' 'add --yes'
	prints '' ls -A
	in_terminal "berth job rerun --here --image $T/image.sif $T/job.json; echo status \$?"
	shows 'Run this as you'
	answers n 'status 125'
	keys Up Enter
	await screen_has 'N\] *$'
	answers y 'status 0'
	[[ $(<result) == 'uncommitted one '* && ! -e lib ]]
}

@test "an exported file is a stranger's data" {
	prepare
	berth submit -q "$BASE" job.sh
	berth job export -q 1 "$T/job.json"
	forged() { # JQ_FILTER
		jq "$1" "$T/job.json" >"$T/forged.json"
		berth job rerun -q --yes "$T/forged.json"
	}
	mkdir "$T/colleague"
	cd "$T/colleague"
	for option in '--native=--wrap=id' --chdir=/ --workdir=/ --bind -b/etc x; do
		refused 'which no exported job may have' forged ".job.options = [\"$option\"]"
	done
	refused 'chooses the directory /etc' forged '.script.text = "#SBATCH --chdir=/etc\ntrue"'
	refused 'a newer berth wrote it' forged '.berth_job = 2'
	refused 'lacks the command line' forged '.job = 5'
	run -125 forged '.code.patches = ["diff --git a/../../../out b/../../../out\nnew file mode 100644\n--- /dev/null\n+++ b/../../../out\n@@ -0,0 +1 @@\n+x\n"]'
	says 'git apply'
	prints '' ls -A
	head -c 99 "$T/job.json" >cut.json
	refused 'cut.json: not valid JSON' berth job rerun cut.json
	sed '1s/^/\xef\xbb\xbf/; s/$/\r/' "$T/job.json" >windows.json
	berth job rerun -q --yes --here windows.json 2>/dev/null
	equal "$(<result)" 'committed one'
}
