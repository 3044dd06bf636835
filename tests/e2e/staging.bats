#!/usr/bin/env bats
# Datasets on the node: packs that stream, --stage and berth warm.
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"
source "$BATS_TEST_DIRNAME/server.bash"

READ_ALL='find /datasets/$0/ -type f -exec cat {} + >/dev/null'
WAIT='touch ready; until [ -e go ]; do sleep 0.05; done; rm go ready'

prepare() { # DATASET...: any of plain, packed and by-hand
	local name
	prepare_server
	python3 "$HERE/varied_tree.py" source 3
	find source -lname .. -delete
	for name; do
		case $name in
		plain) BERTH_DATASETS=$STORE berth dataset publish -q plain source ;;
		packed) BERTH_DATASETS=$STORE berth dataset publish -q --pack packed source ;;
		by-hand) cp -a source "$STORE/by-hand" ;;
		esac
		BERTH_DATASETS=$STORE berth run -q --dataset "$name" "$BASE" ./describe-tree.sh "/datasets/$name" >"$name.cold"
	done
	export BERTH_DATASETS=$SERVED
	RANDOM=1
}

looks_the_same() { # DATASET [RUN_ARGUMENT...]
	served berth run -q --dataset "$1" "${@:2}" "$BASE" ./describe-tree.sh "/datasets/$1" >seen
	diff "$1.cold" seen
}

# The job goes on until the copy takes about as much room as the pack.
stream_pack() {
	start served berth run --dataset packed "$BASE" sh -c "$1; $WAIT" packed
	await copy_is_whole
	await test -e ready
	touch go
	finish
	equal "$status" 0
}

cache_kilobytes() {
	du -sk "$BERTH_CACHE" 2>/dev/null | awk '{ size = $1 } END { print size + 0 }'
}

cache_exceeds() { # KILOBYTES
	(($(cache_kilobytes) > $1))
}

copy_is_whole() {
	(($(du -k "$(copies 'file-*/data')" 2>/dev/null | cut -f 1) + 0 >= $(du -k "$STORE/packed/packed.squashfs" | cut -f 1) - 8))
}

@test "a job that reads much of a pack brings all of it, and later jobs read nothing from the server" {
	prepare packed
	stream_pack 'cat /datasets/packed/d[0-3]/f* >/dev/null; sleep 1; cat /datasets/packed/d[4-7]/f* >/dev/null'
	looks_the_same packed
	between 0 "$(kilobytes_served)" 5
}

@test "a job that reads little of a pack, or has no room for it, reads only what it needs" {
	prepare packed
	served berth run --dataset packed "$BASE" sh -c 'head -c 100000 /datasets/packed/large | wc -c; sleep 1'
	between 100 "$(kilobytes_served)" 1500
	configure '"cache_limit": "10M"'
	looks_the_same packed
	run ! copies 'file-*/data'
	configure
	diskless slow-server "$STORE" "$SERVED" 0 10000 counts berth run -q --dataset packed "$BASE" \
		sh -c "$READ_ALL; sleep 1; touch /tmp/read" packed
}

@test "a pack's copy may be half filled, damaged, cut short or deleted under the job" {
	prepare packed
	local turn
	for turn in 1 2 3 4; do
		berth image prune -q
		BANDWIDTH=50 start served sh -c 'echo $$ >pid; exec berth run -q --dataset packed "$@"' - "$BASE" sh -c "$READ_ALL; $WAIT" packed
		await copies 'file-*/data'
		sleep_up_to $((turn * 100))
		kill -KILL "$(<pid)"
		finish
		rm -f ready
		looks_the_same packed
	done
	crash
	looks_the_same packed
	between 1000 "$(kilobytes_served)" 5000
	truncate -s 9M "$(copies 'file-*/data')"
	looks_the_same packed
	BERTH_SCRATCH=$T/scratch start served berth run --dataset packed "$FIXTURES/root" sh -c "ls /datasets/packed >/dev/null; $WAIT; ./describe-tree.sh /datasets/packed >seen"
	await test -e ready
	truncate -s 0 "$(copies 'file-*/data')"
	rm -r "$BERTH_CACHE"
	touch go
	finish
	equal "$status" 0
	diff packed.cold seen
}

@test "a pack that is damaged on the server still fails the job that has a copy" {
	prepare packed
	chmod u+w "$STORE/packed/packed.squashfs"
	for at in $(seq 3000000 1000000 20000000); do flip_byte "$STORE/packed/packed.squashfs" "$at"; done
	for _ in 1 2; do
		run -125 served berth run --dataset packed "$BASE" sh -c "$READ_ALL; sleep 1" packed
		says 'is corrupt'
	done
	refused 'differs from its manifest (unreadable' served berth run -q --stage --dataset packed "$BASE" true
}

@test "--stage gives the same files, and copies them once" {
	prepare plain packed by-hand
	local name
	for name in plain packed by-hand; do
		run -0 served berth run --stage --dataset $name "$BASE" true
		says "staging *$name*MiB)"
		between 20000 "$(kilobytes_served)" 38000
		looks_the_same $name --stage
		between 0 "$(kilobytes_served)" 5
		run ! served berth run --stage --dataset $name "$BASE" touch /datasets/$name/new
		says 'Read-only'
		never_says staging
	done
}

@test "ranks that start together copy a dataset once" {
	prepare by-hand
	BANDWIDTH=50 served sh -c 'for rank in 0 1 2 3 4 5; do
		SLURM_JOB_ID=1 SLURM_STEP_ID=0 SLURM_STEP_TASKS_PER_NODE=6 SLURM_LOCALID=$rank \
			berth run --stage --dataset by-hand "$0" sh -c "./describe-tree.sh /datasets/by-hand >seen$rank" 2>>errors &
	done; wait' "$BASE"
	equal "$(grep -c staging errors) $(grep -c 'from its server' errors)" '1 0'
	between 20000 "$(kilobytes_served)" 38000
	for rank in 0 1 2 3 4 5; do diff by-hand.cold seen$rank; done
}

@test "a dataset that was put there by hand is never staged stale, though the node remembers it" {
	prepare by-hand
	cat >changes.sh <<-'END'
		cd "$1"
		same() {
			berth run -q --stage --dataset by-hand -w "$OLDPWD" "$2" ./describe-tree.sh /datasets/by-hand >"$OLDPWD/staged"
			BERTH_DATASETS=.. berth run -q --dataset by-hand -w "$OLDPWD" "$2" ./describe-tree.sh /datasets/by-hand | diff - "$OLDPWD/staged"
		}
		same "$@"
		touch -r large "$OLDPWD/time"
		printf x | dd of=large conv=notrunc status=none
		sleep 0.01; touch large
		same "$@"
		echo new >deep/er/new
		same "$@"
		chmod 640 sparse
		same "$@"
		rm deep/er/new
		same "$@"
	END
	served sh -e changes.sh "$STORE/by-hand" "$BASE"
	equal "$(copies 'dataset-*' | wc -l)" 1
	touch -r "$STORE/by-hand/large" time
	printf y | dd of="$STORE/by-hand/large" conv=notrunc status=none
	touch -r time "$STORE/by-hand/large"
	prints y served berth run -q --stage --dataset by-hand "$BASE" head -c 1 /datasets/by-hand/large
}

@test "a dataset that is one file, or a link to a directory, is staged too" {
	prepare
	cp source/large "$STORE/one.h5"
	mkdir "$STORE/.elsewhere"
	echo linked >"$STORE/.elsewhere/text"
	ln -s .elsewhere "$STORE/link"
	for _ in 1 2; do
		prints "$(md5sum <source/large)"$'\nlinked' served berth run -q --stage --dataset one.h5 --dataset link "$BASE" \
			sh -c 'md5sum </datasets/one.h5; cat /datasets/link/text'
	done
	between 0 "$(kilobytes_served)" 5
}

@test "a published dataset that differs from its manifest is refused, and nothing of it stays" {
	prepare plain
	chmod u+w "$STORE"/plain/{,large}
	flip_byte "$STORE/plain/large" 5
	refused 'differs from its manifest (changed: large)*berth dataset verify plain@1' served berth run -q --stage --dataset plain "$BASE" true
	rm "$STORE/plain/large"
	refused 'missing: large' served berth warm -q --dataset plain
	run ! copies
}

@test "a dataset that cannot be staged is read from the server, and berth says why" {
	prepare plain packed by-hand
	local name
	configure '"cache_limit": "10M"'
	for name in plain packed by-hand; do
		run -0 served berth run --stage --dataset $name "$BASE" true
		says "reads the dataset $name from its server" 'has room for' 'raise cache_limit'
		looks_the_same $name --stage
		refused 'has room for' served berth warm --dataset $name
	done
	configure
	BERTH_DATASETS=$STORE run -0 diskless berth run --stage --dataset plain "$FIXTURES/root" true
	says 'is not on a local disk'
	mkfifo "$STORE/by-hand/deep/pipe"
	run -0 served berth run --stage --dataset by-hand "$BASE" test -p /datasets/by-hand/deep/pipe
	says 'deep/pipe is a device, a socket or a FIFO'
	rm "$STORE/by-hand/deep/pipe"
	chmod 0 "$STORE/by-hand/large"
	run -0 served berth run --stage --dataset by-hand "$BASE" true
	says 'by-hand/large'
	run ! copies
}

@test "staging that is killed at any moment goes on where it was, and a crash is not trusted" {
	prepare plain by-hand packed
	local name whole before
	for name in plain by-hand packed; do
		BERTH_CACHE=$T/other served berth warm -q --dataset $name
		whole=$(kilobytes_served)
		for _ in 1 2; do
			before=$(cache_kilobytes)
			BANDWIDTH=20 start served sh -c 'echo $$ >pid; exec berth run -q --stage --dataset "$@" true' - $name "$BASE"
			await cache_exceeds $((before + 6000))
			sleep_up_to 100
			kill -KILL "$(<pid)"
			finish
		done
		looks_the_same $name --stage
		between 0 "$(kilobytes_served)" $((whole - 5000))
	done
	crash
	for name in plain by-hand packed; do looks_the_same $name --stage; done
}

@test "a staged dataset is not evicted under its job, and the job is told if it is deleted" {
	prepare plain by-hand
	export BERTH_SCRATCH=$T/scratch
	configure '"cache_limit": "50M"'
	start served berth run -q --stage --dataset plain "$FIXTURES/root" sh -c "$WAIT; ./describe-tree.sh /datasets/plain >seen"
	await test -e ready
	berth image prune -q
	BERTH_DATASETS=$STORE refused 'has room for' berth warm --dataset by-hand
	touch go
	finish
	diff plain.cold seen
	BERTH_DATASETS=$STORE berth warm -q --dataset by-hand
	equal "$(copies | wc -l)" 1
	start served berth run -q --stage --dataset by-hand "$FIXTURES/root" sh -c "$WAIT" 2>errors
	await test -e ready
	rm -r "$(copies)"
	touch go
	finish
	equal "$status" 125
	grep -q 'staged files of by-hand.*deleted under the job' errors
}

@test "berth warm stages ahead of the job, and for all users only a pack" {
	prepare plain packed
	configure "\"shared_cache\": \"$T/shared\""
	prints 'plain@1 whole' served sh -c 'berth warm -q --json --dataset plain | jq -r ".[] | .name + \" \" + .form"'
	looks_the_same plain --stage
	between 0 "$(kilobytes_served)" 5
	refused 'only a packed dataset can be shared' served berth warm --for-all --dataset plain
	BERTH_CACHE=$T/administrator served berth warm -q --for-all --dataset packed
	looks_the_same packed
	between 0 "$(kilobytes_served)" 5
	looks_the_same packed --stage
	run ! copies 'file-*'
}

@test "--stage needs a named dataset, and a dry run copies nothing" {
	prepare plain
	export BERTH_DATASETS=$STORE
	refused 'add --dataset NAME' berth run --stage "$BASE" true
	prints true planned .stages_datasets --stage --dataset plain "$BASE" true
	berth module -q -o modules --stage --dataset plain tool "$BASE" cat
	run ! copies
}

@test "a dataset that is rewritten while it is staged never gives a mixture" {
	prepare
	mkdir "$STORE/torn"
	fill() { for number in $(seq 200); do printf "$1%.0s" $(seq 5000) 1<>"$STORE/torn/$number"; done; }
	fill A
	BANDWIDTH=0.4 start served berth run -q --stage --dataset torn "$FIXTURES/root" sh -c \
		"$WAIT; cat /datasets/torn/* | tr -s AB >seen"
	await compgen -G "$BERTH_CACHE/v*/copies/dataset-*/data/1"
	fill B
	await test -e ready
	touch go
	finish
	[[ $(cat "$BERTH_CACHE"/v*/copies/dataset-*/data/* | tr -s AB) != *A* ]]
}

@test "a copy that has lost a file is staged again, and warm mends a damaged pack" {
	prepare plain by-hand packed
	local name
	for name in plain by-hand; do
		looks_the_same $name --stage
		chmod u+w "$BERTH_CACHE"/v*/copies/dataset-*/data
		rm -f "$BERTH_CACHE"/v*/copies/dataset-*/data/large
		looks_the_same $name --stage
	done
	served berth warm -q --dataset packed
	flip_byte "$(copies 'file-*/data')" 5000000
	served berth warm -q --dataset packed
	cmp -n 6000000 "$(copies 'file-*/data')" "$STORE/packed/packed.squashfs"
}

@test "warm fails if the image and the datasets do not fit together" {
	prepare packed
	cp "$STORE/packed/packed.squashfs" "$STORE/image.squashfs"
	configure "\"cache_limit\": \"40M\", \"shared_cache\": \"$T/shared\""
	run -125 served berth warm --dataset packed "$SERVED/image.squashfs"
	says 'raise cache_limit'
	run -125 served berth warm --for-all --dataset packed "$SERVED/image.squashfs"
	says 'removed again to make room'
}

@test "an empty dataset is called empty" {
	mkdir -p "$BERTH_DATASETS/none"
	touch -d yesterday "$BERTH_DATASETS/none"
	refused 'none, is empty' berth run -q --dataset none "$BASE" true
}
