#!/usr/bin/env bats
# The files that jobs read of a SIF stay on the node, and never change what a job sees.
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"
source "$BATS_TEST_DIRNAME/server.bash"

setup_file() {
	local seed
	cd "$BATS_FILE_TMPDIR" || return
	for seed in 1 2; do
		cp -a "$FIXTURES/root" root$seed
		python3 "$HERE/varied_tree.py" root$seed/data $seed
	done
	HOME=$PWD BERTH_CACHE=$PWD/cache BERTH_CONFIG=/dev/null berth pull -q -o image.sif ./root1
	mksquashfs root2 other.squashfs -quiet -no-progress -comp zstd -Xcompression-level 1
}

# The order of a directory, the link counts, the owners and a file's time of access are the same too.
DESCRIBE='./describe-tree.sh /data; find /data -exec stat -c "%n %h %u %g" {} +; stat -c %X /data/large'
READ_ALL='find /data -type f -exec cat {} + >/dev/null'
WAIT='touch ready; until [ -e go ]; do sleep 0.05; done; rm go ready'

prepare() {
	prepare_server
	cp "$BATS_FILE_TMPDIR"/{image.sif,other.squashfs} "$STORE"
	IMAGE=$STORE/image.sif
	diskless berth run "$IMAGE" sh -ec "$DESCRIBE" >cold
	RANDOM=1
}

looks_the_same() { # [RUN_ARGUMENT...]
	berth run -q "$@" "$IMAGE" sh -ec "$DESCRIBE" >seen
	diff cold seen
}

hold() { # SCRIPT_BEFORE [SCRIPT_AFTER [RUN_ARGUMENT...]]
	start berth run -q "${@:3}" "$IMAGE" sh -ec "$1; $WAIT; ${2:-}"
	await test -e ready
}

release() {
	touch go
	finish
}

is_hot() { # PATH
	copies "hot-*/layer-*/root$1" >/dev/null
}

make_hot() { # SCRIPT PATH
	hold "$1"
	await is_hot "$2"
	release
	equal "$status" 0
}

filler() {
	pgrep -P "$(pgrep -P "$PID" -x berth-mount)" -x berth-image
}

@test "later jobs get from the node what a job has read, as the same files" {
	prepare
	make_hot "$DESCRIBE >/dev/null" /data/large
	looks_the_same
	run -0 berth run -v "$IMAGE" true
	says 'MiB of hot files'
	# Two jobs that map a file map one inode, and so share its pages.
	equal "$(berth run "$IMAGE" stat -c %z /data/large)" "$(TZ=UTC stat -c %z "$(copies 'hot-*/layer-*/root/data/large')")"
}

@test "a node with the hot files asks a cold server for little, whoever made the SIF" {
	prepare
	local image
	for image in image.sif other.squashfs; do
		start served berth run "$SERVED/$image" sh -c "$READ_ALL; $WAIT"
		await is_hot /data/large
		await lacks copies 'hot-*/draft'
		release
		between 20000 "$(kilobytes_served)" 70000
		served "$PREFIX/libexec/berth/compat/apptainer" exec "$SERVED/$image" sh -c "$READ_ALL"
		between 1 "$(kilobytes_served)" 3000
		berth image prune -q
	done
}

@test "a job can change, move and remove hot files, and the next job has them unchanged" {
	prepare
	local change='cd /data; echo more >>large; mv d1/f* d2; rm -r d3; chmod 700 d4; cd $OLDPWD; ./describe-tree.sh /data'
	diskless berth run --no-keep -q "$IMAGE" sh -ec "$change" | grep -v '^[^ ]* \(regular\|directory\)' >expected
	make_hot "$READ_ALL" /data/large
	berth run --no-keep -q "$IMAGE" sh -ec "$change" | grep -v '^[^ ]* \(regular\|directory\)' | diff expected -
	looks_the_same --read-only
}

@test "filling that is killed at any moment goes on where it was, and no job sees the difference" {
	prepare
	local turn pid first inode
	hold "$READ_ALL"
	await copies 'hot-*/*/root/data/*/f*' >/dev/null
	release
	for turn in 1 2 3 4 5 6 7 8; do
		first=$(copies 'hot-*/*/root/data/*/f*' | head -n 1)
		inode=${inode:-$(stat -c %i "$first")}
		hold "$READ_ALL"
		if ! is_hot /data/large && pid=$(await filler); then
			sleep_up_to 60
			kill -KILL "$([[ $turn == [246] ]] && echo "$PID" || echo "$pid")" || true
		fi
		kill -KILL "$PID" || true
		finish
		rm -f ready
		looks_the_same
	done
	make_hot "$READ_ALL" /data/large
	looks_the_same
	[[ -n $(find "$(copies)" -inum "$inode") ]]
}

@test "filling has a low priority, stays on the job's CPUs, and ends with the job" {
	prepare
	local pid
	hold "$READ_ALL" '' --cpus 1
	pid=$(await filler)
	await copies 'hot-*/draft'
	kill -STOP "$pid"
	equal "$(ps -o ni= -p "$pid" | xargs)" 19
	equal "$(taskset -p "$pid" | cut -d : -f 2)" "$(taskset -p "$(pgrep -P "$PID" -x sh)" | cut -d : -f 2)"
	release
	equal "$status" 0
	await is_gone "$pid"
}

@test "filling leaves nothing in the page cache, which would count as the job's memory" {
	prepare
	make_hot "$READ_ALL" /data/large
	between 0 "$(find "$(copies)" -type f -size +8k -exec fincore -bno RES {} + | awk '{ sum += $1 } END { print sum + 0 }')" 1000000
}

@test "hot files from before a crash are not used, and are replaced" {
	prepare
	make_hot "$READ_ALL" /data/large
	crash
	looks_the_same
	hold "$READ_ALL"
	await lacks copies 'hot-*/*/boot-earlier'
	await is_hot /data/large
	release
	looks_the_same
}

@test "a prune spares a running job's hot files, and removes them afterwards" {
	prepare
	make_hot "$READ_ALL" /data/large
	hold 'find /data >/dev/null' "($DESCRIBE) >seen"
	berth image prune -q
	release
	diff cold seen
	between 30000000 "$(berth image prune -q --json | jq .freed_bytes)" 40000000
	run ! copies
}

@test "a cleaner that deletes old files under a job does it no harm, and rm -r is reported" {
	prepare
	export BERTH_SCRATCH=$T/scratch
	make_hot "$READ_ALL" /data/large
	hold 'find /data -type d >/dev/null' './describe-tree.sh /data >seen'
	find "$(copies)" -mtime +10 -delete 2>/dev/null || true
	run ! is_hot /data/large
	release
	equal "$status" 0
	diff <(grep -v ' directory ' cold | head -n "$(grep -vc ' directory ' seen)") <(grep -v ' directory ' seen)
	looks_the_same
	make_hot "$READ_ALL" /data/large
	hold true 2>errors
	# The held job may be adding its own hot files just now, which makes rm fail.
	await rm -rf "$BERTH_CACHE"
	release
	equal "$status" 125
	grep -q 'deleted under the job' errors
}

@test "a SIF that is replaced never gets the old one's files" {
	prepare
	local turn
	for turn in 1 2 3; do
		mkdir -p root
		cp -a "$FIXTURES/root/." root
		echo "version $turn" >root/version
		mksquashfs root new -noappend -quiet -no-progress -noD -noF -noI -all-time 1 -mkfs-time 1
		touch -d @1 new
		# The name, the size and the time stay the same, and with cp the inode does too.
		if ((turn == 2)); then cp -p new same; else mv new same; fi
		IMAGE=./same
		prints "version $turn" berth run ./same cat /version
		hold 'cat /version >/dev/null'
		await grep -qs "version $turn" -r --include version "$BERTH_CACHE"
		await lacks copies 'hot-*/draft'
		release
	done
}

@test "hot files count towards cache_limit, and the least recently used go first" {
	prepare
	configure '"cache_limit": "10M"'
	hold "$READ_ALL"
	await copies 'hot-*/size'
	release
	run ! is_hot /data
	configure '"cache_limit": "50M"'
	make_hot "$READ_ALL" /data/large
	local first
	first=$(copies)
	IMAGE=$STORE/other.squashfs hold "$READ_ALL"
	await test ! -e "$first"
	await is_hot /data/large
	release
	between 30000 "$(du -sk "$BERTH_CACHE" | cut -f 1)" 51200
}

@test "many jobs that each read something new leave few layers, with all of it" {
	prepare
	local directory
	for directory in 0 1 2 3 4 5 6 7; do make_hot "cat /data/d$directory/f* >/dev/null" "/data/d$directory/$(
		cd "$BATS_FILE_TMPDIR/root1/data/d$directory" && find . -name 'f*' -size +200k -links 1 | head -n 1
	)"; done
	between 2 "$(planned '.root.hot_layers | length' "$IMAGE" true)" 6
	for directory in 0 1 2 3 4 5 6 7; do is_hot /data/d$directory; done
	looks_the_same
}

@test "a diskless node and a host without overlayfs keep no hot files, and run as before" {
	prepare
	diskless sh -c 'berth run "$@" && ! ls "$BERTH_CACHE"/*/copies' - "$IMAGE" sh -c "$READ_ALL; sleep 1"
	without_overlayfs berth run -q "$IMAGE" sh -c "$READ_ALL; sleep 1"
	run ! copies
	berth warm -q "$IMAGE"
	without_overlayfs berth run -q "$IMAGE" sh -ec "$DESCRIBE" | diff cold -
}

@test "berth warm brings the files of the profile, or else the whole image" {
	prepare
	prints 'image hot files' served sh -c 'berth warm -q --json "$0" | jq -r ".[] | .kind + \" \" + .form"' "$SERVED/image.sif"
	IMAGE=$SERVED/image.sif
	served berth run "$IMAGE" sh -ec "$DESCRIBE" | diff cold -
	between 1 "$(kilobytes_served)" 3000
	run -0 served berth warm "$SERVED/other.squashfs"
	says 'other.squashfs is on this node (whole'
	served berth run "$SERVED/other.squashfs" sh -c "$READ_ALL"
	between 0 "$(kilobytes_served)" 500
	run -0 berth warm "$APP"
	says 'on this node (unpacked)'
}

@test "berth warm says what it cannot do" {
	prepare
	refused 'give an IMAGE, or --dataset' berth warm
	refused 'is a directory' berth warm "$FIXTURES/root"
	refused 'is not on a local disk; set BERTH_CACHE' diskless berth warm "$IMAGE"
	configure '"cache_limit": "10M"'
	refused 'has room for 10*raise cache_limit' berth warm "$IMAGE"
	refused 'only a SIF can be shared*berth pull' berth warm -q --for-all "$APP"
}

@test "a copy for all serves another cache, unless anyone could have written it" {
	prepare
	configure "\"shared_cache\": \"$T/shared\""
	IMAGE=$SERVED/image.sif
	BERTH_CACHE=$T/administrator served berth warm -q --for-all "$IMAGE"
	served berth run "$IMAGE" sh -ec "$DESCRIBE" | diff cold -
	between 0 "$(kilobytes_served)" 500
	flip_byte "$T"/shared/file-* 9000000
	diskless slow-server "$STORE" "$SERVED" 0 10000 counts berth run "$IMAGE" sh -ec "$DESCRIBE" | diff cold -
	between 1 "$(kilobytes_served)" 1000
	chmod o+w "$T/shared"
	diskless slow-server "$STORE" "$SERVED" 0 10000 counts berth run "$IMAGE" sh -c "$READ_ALL"
	between 20000 "$(kilobytes_served)" 70000
	refused 'any user can write to' served berth warm --for-all "$IMAGE"
	chmod o-w "$T/shared"
	configure "\"shared_cache\": \"$T/shared\", \"cache_limit\": \"40M\""
	served berth warm -q --for-all "$SERVED/other.squashfs"
	equal "$(files_in "$T/shared")" 1
}
