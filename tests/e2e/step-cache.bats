#!/usr/bin/env bats
# The step cache of berth build, and what happens to a build that is interrupted.
# shellcheck disable=SC2016,SC1003 # what is in single quotes is for the builder or the image's shell
source "$BATS_TEST_DIRNAME/helpers.bash"
source "$BATS_TEST_DIRNAME/dockerfile.bash"

library_kilobytes() {
	du -sk "$HOME/.local/share/berth" | cut -f 1
}

@test "a changed file, mode, argument or base reruns what depends on it, and nothing else" {
	dockerfile 'RUN echo ran first' 'COPY tree /tree' 'RUN echo ran second' 'ARG LEVEL=1' 'RUN echo ran third' \
		'RUN --mount=source=bound,target=/bound echo ran fourth'
	mkdir context/tree
	echo one | tee context/tree/file context/bound >context/tree/ignored
	echo tree/ignored >context/.dockerignore
	runs 'first fourth second third'
	runs ''
	touch -d 2001-01-01 context/tree/file context/bound
	echo two >context/tree/ignored
	http_proxy=http://127.0.0.1:1 runs '' --build-arg https_proxy=http://127.0.0.1:1
	echo two >context/tree/file
	touch -d 2001-01-01 context/tree/file
	runs 'fourth second third'
	prints two in_lab 'cat /tree/file'
	chmod 700 context/tree/file
	runs 'fourth second third'
	mv context/tree/file context/tree/renamed
	runs 'fourth second third'
	runs 'fourth third' --build-arg LEVEL=2
	echo two >context/bound
	runs fourth
	runs 'first fourth second third' -e INDEX=other
	runs 'first fourth second third' --no-cache
	sed -i "1s|.*|FROM $APP|" context/Dockerfile
	runs 'first fourth second third'
}

@test "a step that sees the host's files is never taken from the cache" {
	dockerfile 'RUN cp /host/file /copy && echo ran copy'
	echo one >file
	runs copy --bind "$PWD:/host"
	echo two >file
	runs copy --bind "$PWD:/host"
	prints two in_lab 'cat /copy'
}

@test "a definition file runs %post again only if it, its files or its base change" {
	mkdir context
	definition() { # MORE
		printf 'Bootstrap: oci\nFrom: %s\n%%files\nfile /file\n%%post\necho ran post; echo Made yes >>$APPTAINER_LABELS\n%b\n' \
			"$BASE" "$1" >context/some.def
	}
	echo one >file
	definition %help
	runs post -f context/some.def
	definition '%environment\nexport NEW=1'
	runs '' -f context/some.def
	says '%post is unchanged'
	prints '1 one' in_lab 'echo $NEW $(cat /file)'
	equal "$(berth image inspect --json lab | jq -r .labels.Made)" yes
	echo two >file
	runs post -f context/some.def
	prints two in_lab 'cat /file'
}

@test "a rebuild adds to the library only what has changed" {
	dockerfile 'RUN head -c 3000000 /dev/urandom >/large' 'COPY data /data'
	head -c 1000000 /dev/urandom >context/data
	build -q
	local before
	before=$(library_kilobytes)
	build -q
	equal "$(library_kilobytes)" "$before"
	head -c 1000000 /dev/urandom >context/data
	build -q
	(($(library_kilobytes) - before < 1200))
	prints "$(md5sum <context/data)" in_lab 'md5sum </data'
}

@test "a failed build keeps its finished steps, and the old image" {
	dockerfile 'RUN echo old >/version'
	build -q
	dockerfile 'RUN echo ran first; echo new >/version' 'RUN false'
	run -125 build
	prints old in_lab 'cat /version'
	dockerfile 'RUN echo ran first; echo new >/version' 'RUN echo ran second'
	runs second
}

@test "independent stages run side by side, and a failure ends the others" {
	meet() { echo "RUN --mount=type=cache,target=/c touch /c/$1 /$1; until [ -e /c/$2 ]; do sleep 0.05; done"; }
	dockerfile "$(meet a b)" "FROM $BASE AS second" "$(meet b a)" 'COPY --from=0 /a /' 'FROM second'
	timeout 60 berth build -q -t lab context
	in_lab 'test -e /a -a -e /b'
	dockerfile "$(meet c never)" "FROM $BASE" "$(meet d c); exit 7" 'FROM scratch' 'COPY --from=0 /c /' 'COPY --from=1 /d /'
	run -125 timeout 60 berth build -q -t lab context
	says 'line 4: RUN ended with status 7'
}

@test "a step that is killed, or ends well after TERM, is not trusted" {
	dockerfile 'RUN --mount=type=cache,target=/c echo ran slow; trap "exit 0" TERM; echo half >/file; \' \
		'  if [ ! -e /c/go ]; then touch /c/ready; while sleep 0.05; do :; done; fi; echo whole >/file'
	local signal cache
	for signal in TERM KILL; do
		start berth build -q -t lab context >/dev/null 2>&1
		await compgen -G "$BERTH_CACHE/v*/copies/build-*/data/ready"
		kill -$signal "$PID"
		finish
		((status != 0))
		cache=$(compgen -G "$BERTH_CACHE/v*/copies/build-*/data")
		rm "$cache/ready"
	done
	touch "$cache/go"
	runs slow
	prints whole in_lab 'cat /file'
}

@test "builds that run at once, or are killed at any moment, leave only right steps" {
	dockerfile 'COPY data /data' 'RUN cat /data /data >/twice' 'COPY --from=0 /twice /again' 'RUN md5sum </again >/sum'
	sed -i "3a FROM $BASE" context/Dockerfile
	RANDOM=1
	local first
	for _ in $(seq 8); do
		head -c 500000 /dev/urandom >context/data
		start berth build -q -t lab context 2>/dev/null
		first=$PID
		start berth build -q -t lab context
		sleep "$((RANDOM % 500))e-3"
		kill -KILL "$first" 2>/dev/null || true
		finish
		equal "$status" 0
		build -q
		prints "$(cat context/data context/data | md5sum)" in_lab 'cat /sum'
	done
}

@test "a full cache or library fails the build with its name, and spoils no later one" {
	dockerfile 'COPY data /data' 'RUN cp /data /copy'
	head -c 2000000 /dev/urandom >context/data
	mkdir small
	local place size
	for place in BERTH_CACHE BERTH_LIBRARY; do
		for size in 1m 2m 4m; do
			run -0 unshare --user --map-root-user --mount bash -ec '
				as_user() { unshare --user --map-user 1 --map-group 1 env BERTH_SCRATCH="$PWD/scratch" \
					BERTH_CACHE="$PWD/other" "$0=$PWD/small/$0" "$@"; }
				mount -t tmpfs -o size=$1 tmpfs small
				if as_user berth build -q -t lab context; then exit 1; fi
				LIBMOUNT_FORCE_MOUNT2=always mount --options-mode ignore -o remount,size=100m small
				as_user berth build -q -t lab context
				as_user berth run -q lab cmp /copy context/data' $place $size
			says 'No space left' small
		done
	done
}

@test "steps count towards the cache's limit, and a damaged one is named" {
	configure '"cache_limit": "8M"'
	dockerfile 'COPY data /data'
	for _ in 1 2 3 4 5; do
		head -c 2000000 /dev/urandom >context/data
		build -q
	done
	(($(du -sk "$BERTH_CACHE" | cut -f 1) < 8500))
	flip_byte "$(find "$BERTH_CACHE" -name '*.sif' -size +1900k -newer context/data)" 32800
	dockerfile 'COPY data /data' 'COPY Dockerfile /'
	run -125 build -q
	says corrupt 'berth image prune'
	berth image prune -q
	equal "$(find "$BERTH_CACHE"/v*/steps -type f | wc -l)" 0
	build -q
}

@test "a derived image whose base has been replaced or lost never shows other files" {
	dockerfile 'RUN touch /new'
	build -q
	local base
	base=$(find "$HOME/.local/share/berth/parts" -size +500k)
	berth pull -q -o other.sif "$APP"
	mv other.sif "$base"
	run -125 in_lab 'ls /'
	says 'which has been replaced or damaged'
	rm "$base"
	run -125 in_lab 'ls /'
	says "it is built on $base"
	build -q
	in_lab 'test -e /new'
}

@test "a locked cache is used by one step at a time" {
	local step='RUN --mount=type=cache,target=/c,sharing=locked mkdir /c/busy && sleep 1 && rmdir /c/busy && touch'
	dockerfile "$step /a" "FROM $BASE" "$step /b" 'COPY --from=0 /a /'
	run -0 build
	says 'waits for another step'
}
