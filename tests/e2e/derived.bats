#!/usr/bin/env bats
# Derived images in the library: what they cost, what removes them, and the commands that take them.
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"
source "$BATS_TEST_DIRNAME/dockerfile.bash"
source "$BATS_TEST_DIRNAME/server.bash"

# Builds lab on $BASE, which is then a registry's name. Sets $LIBRARY, $DIGEST and $FILE.
build_on_pulled() {
	start_stand_in
	BASE=$REGISTRY/ok:base LIBRARY=$HOME/.local/share/berth
	configure "\"default_registry\": \"$REGISTRY\", \"scheduler\": \"slurm\"${1:+, $1}"
	dockerfile 'RUN echo new >/new && rm /etc/os-release' 'ENV ADDED=yes' 'CMD ["cat", "/new"]'
	DIGEST=$(build -q --json | jq -r .digest)
	FILE=$LIBRARY/images/${DIGEST#sha256:}.sif
	: >"$T/requests"
}

stored() { # NAME JQ_FILTER
	berth image list --json | jq -r --arg name "$1" "first(.[] | select(.names | any(contains(\$name)))) | $2"
}

# Counts each inode once, as a quota does.
bytes_in() { # LIBRARY
	find "$1" -name '*.sif' -type f -printf '%i %s\n' | sort -u | awk '{ sum += $2 } END { print sum + 0 }'
}

frees() { # COMMAND...: it frees exactly what it reports and what its dry run foretold
	local before foretold
	before=$(bytes_in "$LIBRARY")
	rm -rf "$BERTH_CACHE"
	foretold=$("$@" -q --json --dry-run | jq .freed_bytes)
	FREED=$("$@" -q --json | jq .freed_bytes)
	equal "$foretold $FREED" "$FREED $((before - $(bytes_in "$LIBRARY")))"
}

asked_no_registry() {
	equal "$(<"$T/requests")" ''
}

@test "list tells own from shared size, and inspect shows the base and the history" {
	build_on_pulled
	local base
	base=$(stored ok:base .size_bytes)
	prints "0 $base false" stored ok:base '"\(.own_bytes) \(.shared_bytes) \(.site)"'
	prints "$(($(bytes_in "$LIBRARY") - base)) $base $(bytes_in "$LIBRARY")" stored lab: '"\(.own_bytes) \(.shared_bytes) \(.size_bytes)"'
	run -0 berth image list
	says 'OWN SIZE*SHARED' 'lab:latest*library*KiB*MiB'
	run -0 berth image inspect lab
	says "base*$BASE (sha256:" 'step*RUN echo new*KiB)' 'step*ENV ADDED=yes'
	prints "$BASE 3" jq -r '"\(.base.name) \(.history | length)"' < <(berth image inspect --json "$FILE")
}

@test "removing the base frees nothing and breaks nothing, and the last image takes the parts" {
	build_on_pulled
	echo 'RUN echo more >/more' >>context/Dockerfile
	berth build -q -t other context
	frees berth image remove "$BASE"
	equal "$FREED" 0
	frees berth image prune --all
	prints new berth run lab
	frees berth image remove lab
	between 1 "$FREED" 200000
	prints $'new\nmore' berth run other cat /new /more
	frees berth image remove other
	equal "$(bytes_in "$LIBRARY")" 0
}

@test "prune takes the parts of an interrupted build, and with --all those of a replaced image" {
	build_on_pulled
	dockerfile 'RUN echo newer >/new'
	build -q
	frees berth image prune
	equal "$FREED" 0
	echo orphan | tee "$LIBRARY/parts/$(printf '%064d' 1).sif" "$LIBRARY/parts/notes.txt"
	frees berth image prune
	equal "$FREED" 7
	frees berth image prune --all
	[[ ! -e $FILE && -e $LIBRARY/parts/notes.txt ]]
	prints newer berth run lab cat /new
}

@test "no part goes while a record cannot be read, or while a build holds the lock" {
	build_on_pulled '"stall_time": "1s"'
	local record=${FILE%.sif}.json change
	cp "$record" good.json
	for change in '.version = 3' '.build.parts = ["../x"]' '"text"'; do
		jq "$change" good.json >"$record"
		run -0 berth image prune --all
		says "unused parts*stay, as $record is unreadable or from a newer berth"
	done
	cp good.json "$record"
	prints new berth run lab
	run -0 flock -s "$LIBRARY/parts/.lock" berth image remove lab
	says 'a build is adding to it'
	frees berth image prune
	between 1 "$FREED" 200000
}

@test "the profile of a shared base goes with its last user" {
	need_fuse
	layout large "$FIXTURES/root.tar" "$(printf 'z:data/%d:131072,' {1..99})z:data/0:131072"
	berth pull -q large
	BASE=$PWD/large dockerfile 'RUN touch /new'
	build -q
	berth run lab sh -c 'cat /data/* >/dev/null'
	await compgen -G "$HOME/.local/share/berth/profiles/*.v1"
	berth image remove -q large
	compgen -G "$HOME/.local/share/berth/profiles/*.v1"
	berth image remove -q lab
	equal "$(files_in ~/.local/share/berth/profiles)" 0
}

@test "verify checks every part, and a pull of the base mends it" {
	build_on_pulled
	run -0 berth image verify lab
	says 'each part matches'
	flip_byte "$(stored ok:base .path)" 500000
	berth image remove -q "$BASE"
	run -125 berth image verify lab
	says "DAMAGED: its part $LIBRARY/parts/" 'pull its base again'
	cp -r "$LIBRARY" elsewhere
	run -125 berth image verify "elsewhere/images/${FILE##*/}"
	says 'DAMAGED: its part '
	run -125 berth pull -q lab
	run -0 berth pull "$BASE"
	says "mended $LIBRARY/parts/"
	berth image verify
	flip_byte "$(find "$LIBRARY/parts" -name '*.sif' -size -100k | head -1)" 33000
	run -125 berth image verify "$FILE"
	says DAMAGED
}

@test "a base that has grown, as by a signature, is another part" {
	berth pull -q -o app.sif "$APP"
	BASE=$PWD/app.sif dockerfile 'RUN echo new >/new'
	build -q
	echo signature >>app.sif
	berth build -q -t other context
	prints new berth run lab cat /new
	prints new berth run other cat /new
}

@test "a damaged base without checksums of its own is neither exported nor unpacked" {
	mksquashfs "$FIXTURES/root" plain.squashfs -noD -quiet -no-progress
	BASE=$PWD/plain.squashfs dockerfile 'COPY Dockerfile /'
	build -q
	flip_byte "$(find ~/.local/share/berth/parts -size +900k)" 500000
	refused 'its base: it is corrupt' berth image export -q lab lab.tar
	refused 'its base: it is corrupt' berth image export -q lab lab.sif
	refused 'its base: it is corrupt' berth run -q --unpack lab true
}

@test "pull and build never copy a bare delta, and ask no registry for a name that was built here" {
	build_on_pulled
	local image before
	before=$(find "$LIBRARY" -type f | sort)
	for image in lab:latest "$DIGEST" "docker://lab@$DIGEST" "$FILE"; do
		prints "$DIGEST $FILE" jq -r '"\(.digest) \(.path)"' < <(berth pull -q --json "$image")
		berth pull -q -o pulled.sif "$image"
		berth build -q built.sif "$image"
		cmp pulled.sif built.sif
		prints new berth run pulled.sif
	done
	equal "$(find "$LIBRARY" -type f | sort)" "$before"
	prints new berth run --pull always lab
	BERTH_LIBRARY=$T/other berth pull -q "$FILE"
	rm "$FILE"
	prints new env BERTH_LIBRARY="$T/other" sh -c 'berth run "$0"/images/*.sif' "$T/other"
	refused 'was built here*build it again' berth run lab
	refused 'was built here*build it again' berth pull lab
	asked_no_registry
}

@test "tag gives a further name without a copy, and no registry is asked for it" {
	build_on_pulled
	local before
	before=$(bytes_in "$LIBRARY")
	berth image tag -q lab team/tool:1.0
	berth image tag -q "${DIGEST:7:8}" by-digest
	berth image tag -q "$BASE" my-base
	berth image remove -q lab "$BASE"
	equal "$(bytes_in "$LIBRARY")" "$before"
	prints new berth run team/tool:1.0
	prints new berth run by-digest
	berth pull -q my-base
	prints 'default command' berth run --pull always my-base
	refused 'is in no library; run berth pull first' berth image tag mistyped name
	refused 'cannot be an image*s name' berth image tag by-digest Capital
	refused 'cannot be an image*s name' berth image tag by-digest "x@$DIGEST"
	asked_no_registry
	BASE=my-base dockerfile 'RUN true'
	build -q
	prints "$REGISTRY/ok:base" jq -r .base.name < <(berth image inspect --json lab)
	berth image tag -q "$APP" from-file
	prints '[one $two]' berth run from-file
}

# A library on another file system cannot be hard linked to.
with_site() { # SCRIPT
	mkdir -p "$T/site"
	configure "\"site_library\": [\"$T/site\"]"
	SITE=$T/site on_host "mount -t tmpfs -o mode=755 tmpfs $T/site" bash -exc "$1"
}

@test "the site's image costs a user nothing, and keeps its file when its name is removed" {
	BASE=site-base dockerfile 'RUN echo new >/new'
	export APP
	run -0 with_site 'admin() { BERTH_LIBRARY=$SITE berth "$@"; }
		admin image tag -q "$APP" site-base
		berth build -q -t lab context
		berth image tag -q site-base mine
		berth image list
		berth image list --json >list.json
		admin image remove site-base "$APP"
		admin image prune -q
		berth run lab cat /new /opt/app/data
		berth run mine
		admin image remove "$(jq -r "first(.[] | select(.site)).digest" list.json)" || echo "status $?"
		admin image prune -q --all
		find "$SITE" -name "*.sif" >left
		berth run lab true || echo "status $?"
		berth pull "$APP"
		berth run lab echo mended'
	says 'site-base:latest * site ' 'its file stays, as users*--force' $'new\nfrom the second layer' '[one $two]' \
		'give --force*status 125' 'it is built on*status 125' $'\nmended'
	[[ ! -s left ]]
	between 1 "$(jq 'map(select(.place == "library" and (.site | not)).own_bytes) | add' list.json)" 200000
}

@test "a site's derived image is tagged, built on and removed with --force" {
	dockerfile 'RUN echo new >/new'
	run -0 with_site 'BERTH_LIBRARY=$SITE berth build -q -t lab context
		berth image tag -q lab mine
		berth pull -q lab
		echo "FROM mine" >context/Dockerfile
		berth build -q -t child context
		berth run mine cat /new
		berth image remove -q mine child
		berth run lab cat /new
		BERTH_LIBRARY=$SITE berth image remove -q --force lab
		find "$SITE" ~/.local -name "*.sif" >left'
	equal "$(grep -cx new <<<"$output")" 2
	[[ ! -s left ]]
}

@test "submit pins a derived image without a copy, and never gives its digest to a kubelet" {
	build_on_pulled
	local before image
	before=$(bytes_in "$LIBRARY")
	mkdir "$T/bin"
	printf '#!/bin/sh\ncat >%s; echo 17\n' "$T/script" >"$T/bin/sbatch"
	printf '#!/bin/sh\necho 17\n' >"$T/bin/squeue"
	chmod +x "$T"/bin/*
	PATH=$T/bin:$PATH
	for image in lab "$FILE"; do
		prints "$DIGEST" jq -r .image < <(berth submit -q --json --pull always "$image" cat /new)
	done
	equal "$(bytes_in "$LIBRARY")" "$before"
	for image in lab "lab@$DIGEST"; do
		refused 'was built or tagged here; run berth push' berth submit --dry-run --scheduler kubernetes --direct "$image" true
	done
	dockerfile 'RUN echo newer >/new'
	build -q
	run -0 berth image prune --all
	says "$DIGEST stays, as it is needed by job 17"
	prints new berth run "$DIGEST"
	asked_no_registry
}

@test "submit --dry-run copies nothing of any image, and its script still runs" {
	start_stand_in
	berth pull -q -o app.sif "$APP"
	local image
	for image in "$REGISTRY/ok:app" "$APP" "$FIXTURES/root.tar"; do
		run -0 berth submit --dry-run --scheduler slurm "$image" true
		says 'the command was not checked'
	done
	need_fuse
	refused 'missing' berth submit --dry-run --scheduler slurm app.sif missing
	equal "$(find ~ "$BERTH_CACHE" -type f -size +20k | wc -l)" 0
	berth submit -q --dry-run --scheduler slurm "$APP" touch ran >script
	printf '#!/bin/sh\nwhile [ "${1#-}" != "$1" ]; do shift; done\nexec "$@"\n' >srun
	chmod +x srun
	PATH=$PWD:$PATH bash script
	[[ -e ran ]]
}

@test "warm copies every part" {
	prepare_server
	dockerfile 'RUN head -c 3000000 /dev/urandom >/noise'
	BERTH_LIBRARY=$STORE build -q
	rm -rf "$BERTH_CACHE" "$STORE/profiles"
	BERTH_LIBRARY=$SERVED served berth warm -q lab
	equal "$(copies 'file-*' | wc -l)" "$(find "$STORE" -name '*.sif' | wc -l)"
	BERTH_LIBRARY=$SERVED served berth run lab md5sum /noise /bin/busybox
	between 0 "$(kilobytes_served)" 1500
}

@test "a module, a kernel, --unpack, --save and Apptainer's names take a derived image" {
	build_on_pulled
	berth module -q -o "$T/modules" tools lab cat
	prints new "$T/modules/tools/.berth-latest/cat" /new
	berth kernel -q -o "$T/kernels" lab lab cat '{connection_file}'
	grep -qF "$FILE" "$T/kernels/lab/kernel.json"
	refused 'needed by the kernel lab, the module tools' berth image remove lab
	berth run -q --save saved.sif lab sh -c 'echo saved >/saved'
	prints 'yes new saved' berth run saved.sif sh -c 'echo $ADDED $(cat /new /saved /etc/os-release 2>/dev/null)'
	PATH=$PREFIX/libexec/berth/compat:$PATH
	prints new command apptainer run docker://lab
	prints new command apptainer exec "$FILE" cat /new
	command apptainer --silent pull pulled.sif docker://lab
	prints new berth run pulled.sif
	prints new berth run -q --unpack lab
	asked_no_registry
}

@test "a library with a derived image of format 1 opens" {
	mkdir "$T/old"
	tar -xzf "$HERE/library-derived-v1.tar.gz" -C "$T/old"
	export BERTH_LIBRARY=$T/old
	local image=(--platform linux/amd64 lab/derived:1) how
	for how in --no-keep --unpack; do
		prints $'yes\n/data/changed:changed\n/data/dir/new:replaced\n/data/kept:kept' berth run -q "$how" \
			--bind /bin/busybox:/sh:ro "${image[@]}" /sh -c 'echo $STORED; grep -r . /data | sort'
	done
	berth image verify -q
	berth image export -q "${image[@]}" old.tar
	prints 'RUN' jq -r '.history[-2].created_by[:3]' < <(skopeo inspect --config --raw oci-archive:old.tar)
}
