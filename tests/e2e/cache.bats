#!/usr/bin/env bats
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"

cached() {
	berth image list --json | jq -r '[.[] | select(.place == "cache").names[] | sub(".*/"; "")] | sort | join(" ")'
}

@test "the cache is private, and one that others could write to is refused" {
	mkdir -m 755 "$BERTH_CACHE"
	berth run "$BASE" true
	equal "$(stat -c %a "$BERTH_CACHE")" 700
	chmod 777 "$BERTH_CACHE"
	refused 'others may write*BERTH_CACHE' berth run "$BASE" true
	BERTH_CACHE=/usr refused 'belongs to another user' berth run "$BASE" true
}

@test "a tree that a cleaner has been at is rebuilt, with no registry while its layers are there" {
	start_stand_in
	berth run -q "$REGISTRY/ok:app" true
	rm "$BERTH_CACHE"/*/trees/*/{marker,root/opt/app/data} "$T/requests"
	prints 'from the second layer' berth run "$REGISTRY/ok:app" cat /opt/app/data
	[[ ! -e $T/requests ]]
	find "$BERTH_CACHE" -type f \( -name marker -o -size +300k \) -delete
	prints 400000 berth run -q "$REGISTRY/ok:app" stat -c %s /opt/app/noise
}

@test "a tree from an earlier boot is compared with its list" {
	local tree
	tree=$(planned .image.path "$APP" true)
	mv "$tree"/../boot-* "$tree/../boot-earlier"
	: >"$tree/opt/app/data"
	prints 'from the second layer' berth run "$APP" cat /opt/app/data
}

@test "past its cap the cache drops the oldest idle images, and a running job notices nothing" {
	configure '"cache_limit": "13M"'
	for name in busy old used new; do layout $name "$FIXTURES/root.tar" z:data:3000000; done
	start berth run busy sh -c 'touch ready; until [ -e go ]; do sleep 0.05; done; wc -c </data >size'
	await test -e ready
	berth run used true
	berth run old true
	berth run used true
	berth run new true
	prints 'busy new used' cached
	berth image prune -q
	prints busy cached
	berth image remove -q busy
	touch go
	finish
	equal "$status $(<size)" '0 3000000'
	berth image prune -q
	equal "$(files_in "$BERTH_CACHE")" 0
}

@test "a full cache is named with the setting that moves it, and nothing partial stays" {
	mkdir "$T/small"
	BERTH_CACHE=$T/small/cache run -0 on_host "mount -t tmpfs -o size=1m tmpfs '$T/small'" \
		sh -c "berth run '$APP' true; echo \$? \$(find '$T/small' -type f | wc -l)"
	says 'No space left' "$T/small/cache" BERTH_CACHE '125 0'
}

@test "neither run nor pull needs room in TMPDIR" {
	TMPDIR=/proc berth run "$APP" true
	TMPDIR=/proc berth pull -q "$APP"
}

blob_requests() {
	grep -c /blobs/ "$T/requests"
}

@test "32 first runs at once fetch once, even when the importer is killed" {
	start_stand_in
	start berth run -q "$REGISTRY/slow:app" true
	local first=$PID others=()
	await grep -qs /blobs/ "$T/requests"
	for i in {1..32}; do
		start berth run -q "$REGISTRY/slow:app" cp /opt/app/data "$i"
		others+=("$PID")
	done
	kill -KILL "$first"
	await eval '(($(blob_requests) == 2))'
	touch "$T/requests.go"
	for pid in "${others[@]}"; do wait "$pid"; done
	equal "$(cat ./* | uniq -c | xargs)" '32 from the second layer'
	equal "$(blob_requests)" 4 # the killed one's config, and then the config and two layers
	equal "$(find "$BERTH_CACHE"/v* -maxdepth 1 -name 'tmp-*' -o -name 'lock-*')" ''
}

@test "those who wait for a suspended importer are told for whom, and not for ever" {
	start_stand_in
	start berth run -q "$REGISTRY/slow:app" true
	await grep -qs /blobs/ "$T/requests"
	local importer
	importer=$(pgrep -P "$PID")
	kill -STOP "$importer"
	touch "$T/requests.go"
	prints other berth run -q "$REGISTRY/ok:base" echo other
	configure '"stall_time": "3s"'
	run -0 berth run "$REGISTRY/slow:app" true
	says "waiting for process $importer on" 'going ahead without it'
	kill -CONT "$importer"
	finish
	equal "$status" 0
}

@test "SIGKILL at any moment of an import or a pull leaves nothing that a later one trusts" {
	layout image "$FIXTURES/root.tar" z:data:20000000
	local delay expected
	expected=$(BERTH_CACHE=$T/other berth run image md5sum /data)
	for delay in 0.01 0.02 0.04 0.06 0.09 0.13 0.2; do
		timeout -s KILL $delay berth run image true || true
		prints "$expected" berth run image md5sum /data
		berth image prune -q
		timeout -s KILL $delay berth pull -q image || true
		berth image verify
		berth pull -q image
		prints "$expected" berth run image md5sum /data
		berth image remove -q image
		equal "$(files_in ~/.local)" 0
	done
}

@test "a job whose tree was deleted under it is told so" {
	start berth run "$BASE" sh -c 'touch ready; while [ ! -e go ]; do :; done' 2>errors
	await test -e ready
	rm -rf "$BERTH_CACHE"/*/trees
	touch go
	finish
	grep 'were deleted under the job' errors
}
