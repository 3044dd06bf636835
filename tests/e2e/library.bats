#!/usr/bin/env bats
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"

DATA='from the second layer'

listed() {
	berth image list --json | jq -r '[.[] | "\(.place):\(.names | map(sub(".*/"; "")) | sort | join(","))"] | sort | join(" ")'
}

@test "after a pull, any node starts from the one SIF with no registry and no berth-image" {
	need_fuse
	start_stand_in
	run -0 berth pull "$REGISTRY/ok:app"
	says "is in $HOME/.local/share/berth/images/*.sif (*MiB)"
	kill "$SERVER"
	mkdir -p node/libexec/berth
	cp -r "$PREFIX/bin" node
	cp "$PREFIX/libexec/berth/berth-mount" node/libexec/berth
	BERTH_CACHE=$T/other prints "$DATA" node/bin/berth run --report report "$REGISTRY/ok:app" cat /opt/app/data
	local digest
	digest=$(skopeo inspect --format '{{.Digest}}' "oci:$APP")
	prints "$digest the library mounted" jq -r '.image | "\(.digest) \(.origin) \(.access)"' report
	prints '[one $two]' berth run "$REGISTRY/ok@$digest"
	prints '[one $two]' berth run "$digest"
	prints '[one $two]' berth run --unpack "$REGISTRY/ok:app"
	prints 'the cache' planned .image.origin "$REGISTRY/ok:app"
	run -0 berth pull "$REGISTRY/ok:app"
	says 'cannot be reached' 'is already in'
}

@test "--pull: missing asks once, always sees a moved tag, never stays offline" {
	layout served "$FIXTURES/root.tar" f:version:1
	start_stand_in served
	refused '--pull is never' berth run --pull never "$REGISTRY/ok" true
	prints 1 berth run -q "$REGISTRY/ok" cat /version
	layout served "$FIXTURES/root.tar" f:version:2
	rm "$T/requests"
	prints 1 berth run "$REGISTRY/ok" cat /version
	[[ ! -e $T/requests ]]
	prints 2 berth run -q --pull always "$REGISTRY/ok" cat /version
	equal "$(grep -c /blobs/ "$T/requests")" 2 # the config, and the one layer that is new
	prints 2 berth run --pull never "$REGISTRY/ok" cat /version
}

@test "a pull moves the name, the library comes before the cache, and prune --all takes the old image" {
	layout served "$FIXTURES/root.tar" f:version:1
	start_stand_in served
	berth run -q "$REGISTRY/ok" true
	berth pull -q "$REGISTRY/ok"
	layout served "$FIXTURES/root.tar" f:version:2
	berth pull -q "$REGISTRY/ok"
	prints 2 berth run "$REGISTRY/ok" cat /version
	berth image prune -q
	prints 'library: library:ok:latest' listed
	berth image prune -q --all
	prints library:ok:latest listed
}

@test "a site's read-only library serves all, and is not the user's to change" {
	start_stand_in
	BERTH_LIBRARY=$T/site berth pull -q "$REGISTRY/ok:app"
	chmod -R a-w "$T/site"
	kill "$SERVER"
	configure "\"site_library\": [\"$T/site\"]"
	prints "$DATA" berth run "$REGISTRY/ok:app" cat /opt/app/data
	berth image prune -q
	refused "site's library" berth image remove "$REGISTRY/ok:app"
	BERTH_LIBRARY=$T/site refused 'write to the library*BERTH_LIBRARY' berth pull "$BASE"
}

@test "pulls at once fetch once" {
	start_stand_in
	local pids=()
	for _ in {1..6}; do start berth pull -q "$REGISTRY/ok:app"; pids+=("$PID"); done
	for pid in "${pids[@]}"; do wait "$pid"; done
	equal "$(grep /blobs/ "$T/requests" | sort | uniq -c | sort -n | awk '{ print $1 }' | xargs)" '1 1 6'
	equal "$(files_in ~/.local)" 3
}

@test "a full library is named, nothing partial stays, and an existing file survives" {
	mkdir "$T/small"
	local small="mount -t tmpfs -o size=512k tmpfs '$T/small'"
	BERTH_LIBRARY=$T/small run -0 on_host "$small" sh -c "berth pull '$APP'; echo \$? \$(find '$T/small' -type f | wc -l)"
	says 'No space left' "library, $T/small" BERTH_LIBRARY '125 0'
	gzip -dc "$HERE/image-v1.sif.gz" >old.sif
	run -0 on_host "$small; cp old.sif '$T/small/x'" sh -c "berth pull -o '$T/small/x' '$APP'; echo \$? \$(ls -A '$T/small'; cmp old.sif '$T/small/x' && echo old)"
	says 'another place with -o' '125 x old'
}

@test "list and inspect show names, sizes, last use and contents" {
	start_stand_in
	berth pull -q "$REGISTRY/ok:app"
	berth run "$BASE" true
	run -0 berth image list
	says 'NAME*DIGEST*PLACE*SIZE*LAST USED' "ok:app*library*MiB*$(date +%Y-)" 'oci:base*cache*MiB'
	prints "$(stat -c %s ~/.local/share/berth/images/*.sif)" jq '.[0].size_bytes' < <(berth image list --json)
	run -0 berth image inspect "$REGISTRY/ok:app"
	says "entrypoint*printf" 'PYTHONPATH=/opt/app' maintainer=lab 'library*.sif'
	prints 'default command' jq -r '.cmd[1]' < <(berth image inspect --json "$REGISTRY/ok:base")
}

@test "verify finds a changed byte in the library and in the cache" {
	berth pull -q "$APP"
	berth run "$BASE" true
	run -0 berth image verify
	flip_byte ~/.local/share/berth/images/*.sif 1200000
	flip_byte "$(planned .image.path "$BASE")/bin/busybox" 5000
	run -125 berth image verify
	says '.sif: DAMAGED' '/bin/busybox has changed' '2 damaged'
}

@test "a truncated SIF in the library is named, and a pull mends it" {
	start_stand_in
	berth pull -q "$REGISTRY/ok:app"
	truncate -s 100000 ~/.local/share/berth/images/*.sif
	refused 'truncated; copy or pull it again' berth run "$REGISTRY/ok:app" true
	berth pull -q "$REGISTRY/ok:app"
	prints "$DATA" berth run "$REGISTRY/ok:app" cat /opt/app/data
}

@test "remove takes a name, and the image with its last name or by its digest" {
	start_stand_in
	berth pull -q "$REGISTRY/one:app"
	berth pull -q "$REGISTRY/two:app"
	berth pull -q "$REGISTRY/one:base"
	berth image remove -q "$REGISTRY/one:app"
	prints 'library:one:base library:two:app' listed
	berth image remove -q "$REGISTRY/two:app" "$(skopeo inspect --format '{{.Digest}}' "oci:$BASE" | cut -c 8-19)"
	equal "$(files_in ~/.local)" 0
	refused 'neither the library nor the cache' berth image remove "$REGISTRY/one:app"
}

@test "a library of format 1 opens" {
	local hex=0000000000000000000000000000000000000000000000000000000000000001 platform
	platform=linux/$(dpkg --print-architecture)
	cp -r "$HERE/library-v1" "$T/old"
	cp "$FIXTURES/root.squashfs" "$T/old/images/$hex.sif"
	BERTH_LIBRARY=$T/old prints 'stored yes' berth run --pull never --platform "$platform" 127.0.0.1:1/lab/app:1
}
