#!/usr/bin/env bats
# What the steps of a Dockerfile do. make check-reference compares many more with buildah.
# shellcheck disable=SC2016,SC1003 # what is in single quotes is for the builder or the image's shell
source "$BATS_TEST_DIRNAME/helpers.bash"
source "$BATS_TEST_DIRNAME/dockerfile.bash"

project() {
	mkdir -p context/src/inner context/data
	echo main >context/src/main.sh
	echo hidden >context/src/.hidden
	ln -s main.sh context/src/link
	ln context/src/main.sh context/src/inner/same
	echo log >context/src/debug.log
	echo keep >context/data/keep
	echo drop >context/data/drop
	tar -czf context/pack.bin -C context data
	chmod 750 context/src/main.sh
	printf '**/*.log\ndata\n!data/keep\n' >context/.dockerignore
	cat >context/Dockerfile <<-END
		ARG BASE=$BASE
		FROM \$BASE AS tools
		RUN mkdir /made && echo tool >/made/tool && echo built >/tmp/in-tmp
		FROM \$BASE
		ARG WHO=nobody
		ENV GREETING="hello, \$WHO"
		WORKDIR /app
		COPY src data ./
		COPY --from=tools --chmod=700 /made/tool /tmp/in-tmp /opt/
		ADD pack.bin unpacked
		COPY <<NOTE /etc/note
		for \$WHO
		NOTE
		RUN rm -r /var/lib && mkdir /var/lib && echo new >/var/lib/only && rm /etc/os-release && echo kept >/tmp/kept
		LABEL lab=yes
		CMD ["sh", "-c", "echo \$GREETING \$PWD"]
	END
}

listing() { # IMAGE [RUN_OPTION...]
	berth run -q --no-keep "${@:2}" "$1" sh -c 'for file in $(find /app /opt /var/lib /etc/note /tmp/kept | sort); do
		stat -c "%A %N" $file; [ ! -f $file ] || cat $file; done; ls /etc/os-release 2>&1 || true'
}

@test "a Dockerfile gives one image in the library, unpacked, and as a SIF" {
	project
	run -0 build --build-arg WHO=alice -o lab.sif --json -q
	equal "$(jq -r '.names[0], .path' <<<"$output" | xargs)" "lab $PWD/lab.sif"
	rm -r "$BERTH_CACHE"
	prints 'hello, alice /app' berth run lab
	prints 'hello, alice /app' berth run lab.sif
	prints '.hidden inner keep link main.sh unpacked' in_lab 'ls -A /app | xargs'
	prints '750 700 for alice only kept' in_lab 'echo $(stat -c %a /app/main.sh) $(stat -c %a /opt/tool) \
		$(cat /etc/note) $(ls /var/lib) $(cat /tmp/kept)'
	in_lab 'test /app/main.sh -ef /app/inner/same'
	prints 'drop keep' in_lab 'ls /app/unpacked/data | xargs'
	run -1 in_lab 'test -e /etc/os-release'
	equal "$(berth image inspect --json lab | jq -r .labels.lab)" yes
	diff <(listing lab) <(listing lab.sif)
	diff <(listing lab.sif) <(listing lab --unpack)
}

@test "a Dockerfile from Windows, or a host without FUSE or overlayfs, gives the same image" {
	project
	build -q
	listing lab >clean
	without_fuse berth build -q --no-cache -t no-fuse context
	without_overlayfs berth build -q --no-cache -t no-overlay context
	{ printf '\xef\xbb\xbf'; sed 's/^RUN/run/; s/$/\r/' context/Dockerfile; } >context/dockerfile
	rm context/Dockerfile
	sed -i 's/$/\r/' context/.dockerignore
	(umask 077 && berth build -q --no-cache -t windows context)
	local name
	for name in no-fuse no-overlay windows; do diff clean <(listing $name); done
}

@test "an image can be built on a derived one, on scratch, and on a definition file's" {
	dockerfile 'ENV FIRST=1' 'RUN echo one >/one'
	build -q
	printf 'FROM lab\nRUN echo two $FIRST >/two\nFROM scratch AS bare\nCOPY --from=0 /bin/busybox /two /\n' >two.Dockerfile
	berth build -q -t second -f two.Dockerfile --target bare context
	prints 'two 1' berth run -q second /busybox cat /two
	printf 'Bootstrap: docker\nFrom: lab\n%%environment\nexport LATE=$(echo late)\n%%runscript\necho $LATE $FIRST $NEW "$@"\n' >some.def
	berth build -q -t defined -o defined.sif some.def
	prints 'late 1' berth run defined
	printf 'FROM ./defined.sif\nENV NEW=$LATE-too\nRUN echo $NEW >/seen\n' >Containerfile
	berth build -q -t third Containerfile
	prints 'late 1 late-too' berth run third
	prints late-too berth run third cat /seen
}

@test "owners and users last from step to step, also without FUSE or overlayfs" {
	dockerfile 'RUN echo alice:x:1000:100::/home/alice:/bin/sh >>/etc/passwd && mkdir /home/alice && chown 1000:100 /home/alice' \
		'COPY --chown=alice Dockerfile /given/' 'USER alice' 'RUN touch ~/made' 'USER root' \
		'RUN mkdir /own && echo more >>/given/Dockerfile && mknod /null c 1 3' \
		'RUN echo $(stat -c %u:%g /home/alice /home/alice/made /given /given/Dockerfile /own) $(stat -c "%F %t,%T" /null)'
	local host
	for host in command without_fuse without_overlayfs; do
		run -0 $host berth build -q --no-cache -t lab context
		equal "$output" '1000:100 1000:100 1000:100 1000:100 0:0 character special file 1,3'
		berth image export -q lab lab.sif
		prints '1000/100 1000/100' owners_in lab.sif /given/Dockerfile /home/alice/made
	done
	prints "$(id -u)" in_lab 'stat -c %u /home/alice/made'
	dockerfile 'COPY --chown=bob Dockerfile /'
	refused "line 2: the image's /etc/passwd has no 'bob'" build
}

@test "a cache mount has the owner and mode that were asked for, and keeps its files' owners" {
	dockerfile 'USER 10' 'RUN --mount=type=cache,uid=10,gid=20,mode=750,target=/cache touch /cache/made' 'USER 0' \
		'RUN --mount=type=cache,uid=10,gid=20,mode=750,target=/cache echo $(stat -c %u:%g:%a /cache /cache/made)'
	prints '10:20:750 10:0:644' build -q
}

@test "nothing outside the context is read, whatever links it holds" {
	echo not-for-the-image >outside
	dockerfile 'COPY . /all' 'COPY etc/os-release /copied' 'RUN --mount=target=/bound ! cat /bound/up /bound/absolute'
	mkdir context/real
	echo inside >context/real/os-release
	ln -s /real context/etc
	ln -s ../outside context/up
	ln -s "$PWD/outside" context/absolute
	run -0 build
	never_says not-for-the-image
	prints "inside ../outside" in_lab 'echo $(cat /copied) $(readlink /all/up)'
	local source
	for source in up absolute ../outside 'absol*'; do
		dockerfile "COPY $source /stolen"
		refused 'line 2: ' build
	done
	mv context/Dockerfile outside.Dockerfile
	ln -s ../outside.Dockerfile context/Dockerfile
	refused 'context/outside.Dockerfile' build
	run ! grep -r not-for-the-image "$HOME" "$BERTH_CACHE"
}

@test "a secret reaches only its step, and is stored nowhere" {
	echo hunter2-file >token
	dockerfile 'RUN --mount=type=secret,id=token,required --mount=type=secret,id=key,env=KEY \' \
		'  stat -c %a /run/secrets/token && wc -c </run/secrets/token && echo ${#KEY}' \
		'RUN test ! -e /run/secrets -a -z "$KEY"'
	refused 'line 2: it needs the secret token' build
	refused '--secret is malformed' build --secret hunter2
	never_says hunter2
	PASSWORD=hunter2-variable run -0 build -q -o lab.sif --secret id=token,src=token --secret id=key,env=PASSWORD
	equal "${lines[*]}" '400 13 16'
	berth run --unpack -q lab true
	berth run --unpack -q lab.sif true
	run ! grep -r hunter2 "$HOME" "$BERTH_CACHE"
}

@test "mounts of a step leave no trace, and a cache lasts from build to build" {
	dockerfile 'RUN --mount=type=cache,target=/var/cache/tool --mount=type=tmpfs,target=/fast \' \
		'  --mount=source=input,target=/in/put,rw echo x >>/var/cache/tool/count && wc -l </var/cache/tool/count && \' \
		'  cat /in/put && echo changed >/in/put && touch /fast/file && echo 10.0.0.1 extra >>/etc/hosts'
	echo given >context/input
	run -0 build -q
	run -0 build -q --no-cache
	equal "${lines[*]}" "2 given berth: the change to /etc/hosts is not saved, as that file was berth's"
	equal "$(<context/input)" given
	berth build -q -o lab.sif context
	run -1 grep -E ' /(var/cache|fast|in)\b' <(contents_of lab.sif)
	prints '' unsquashfs -o 32768 -cat lab.sif etc/hosts
}

@test "ADD fetches a URL, and checks its digest" {
	mkdir served
	echo first >served/file.txt
	local port
	port=$(free_port)
	start python3 -m http.server -b 127.0.0.1 -d served "$port" &>/dev/null
	await curl -so /dev/null "http://127.0.0.1:$port"
	dockerfile "ADD http://127.0.0.1:$port/file.txt /fetched/"
	build -q
	prints '600 first' in_lab 'echo $(stat -c %a /fetched/file.txt) $(cat /fetched/file.txt)'
	dockerfile "ADD --checksum=sha256:$(sha256sum <served/file.txt | cut -c -64) http://127.0.0.1:$port/file.txt /named"
	echo second >served/file.txt
	refused 'line 2: fetch *file.txt: it has the digest' build
	dockerfile "ADD http://127.0.0.1:$port/absent /"
	refused 'line 2: fetch *404' build
}

@test "a mistake is reported with its line before anything runs, and --check only reads" {
	dockerfile 'RUN echo ran' 'COPY absent /'
	refused 'Dockerfile, line 3: absent in context' build
	dockerfile 'RUN echo ran' 'COPI a b'
	refused 'Dockerfile, line 3' build
	refused 'Dockerfile, line 3' berth build --check context
	printf 'FROM 127.0.0.1:1/absent AS one\nCOPY absent /\n' >context/Dockerfile
	rm -r "$BERTH_CACHE"
	prints $'context/Dockerfile, line 1: FROM 127.0.0.1:1/absent AS one\ncontext/Dockerfile, line 2: COPY absent /' \
		env ASAN_OPTIONS=detect_leaks=0 strace -o calls -f -e trace=execve,socket berth build --check context
	equal "$(grep -c 'execve\|socket' calls)" 1
	[[ ! -e $BERTH_CACHE ]]
	refused 'give -t NAME' berth build context
	refused 'a file goes after -o' berth build -t lab.sif context
	refused 'has no Dockerfile or Containerfile' berth build -t lab "$HOME"
	refused 'names its own base' build --from "$BASE"
}

@test "a directory of the context does not stand for the image of its name" {
	start_stand_in
	configure "\"default_registry\": \"$REGISTRY\""
	mkdir -p context/app/bin
	cd context
	printf 'FROM app:app\nFROM %s\nRUN test -e /opt/app\n' "$REGISTRY/app:app" >Dockerfile
	berth build -q -t lab .
	kill "$SERVER"
	rm -r "$BERTH_CACHE"
	mkdir -p "$REGISTRY/app:app/bin"
	berth build -q --pull never -t other .
}

@test "--shell opens a shell in the step that failed" {
	dockerfile 'ENV PLACE=/work' 'WORKDIR $PLACE' 'RUN echo half >done && exit 3'
	run -125 build -q
	says 'line 4: RUN ended with status 3' 'again with --shell'
	run -125 build -q --shell <<<'echo "$PLACE $PWD $(cat done)"'
	says '/work /work half'
	run ! berth image inspect --json docker://lab
}

@test "a built name is not hidden by the directory that it was built from" {
	dockerfile 'RUN echo built >/file'
	berth build -q -t context -t context/tool:1 context
	prints built berth run -q context cat /file
	prints built berth run -q context/tool:1 cat /file
	refused 'neither an OCI layout nor a root file system' berth run ./context true
	berth image remove -q context
}

@test "a mistake that looks like another is named, and a variable made from HOME is not frozen silently" {
	dockerfile 'COPY Dockerfile /x # comment'
	refused 'line 2: # starts a comment only' build
	dockerfile 'COPY --from=biuld /a /'
	refused 'neither the recipe has a stage biuld' build -q
	printf 'FROM scratch\rCOPY a /\r' >context/Dockerfile
	refused 'end in CR alone' build
	echo results >results.csv
	refused 'results.csv exists and is no SIF' build -o results.csv
	printf 'Bootstrap: oci\nFrom: %s\n%%environment\nexport WORK=$HOME/work\n' "$BASE" >some.def
	berth build -q some.sif some.def
	echo 'FROM ./some.sif' >context/Dockerfile
	run -0 build -q
	says 'make WORK from $HOME'
	prints /root/work in_lab 'echo $WORK'
}

@test "a step may move the directory that it is in, but fails if it then looks for files there" {
	dockerfile 'WORKDIR /p' 'RUN touch f' 'RUN mv /p /q && cd /q && ls >/listed'
	build -q
	prints f in_lab 'cat /listed'
	dockerfile 'WORKDIR /p' 'RUN touch f' 'RUN mv /p /q && rm -f *'
	run -125 build -q
	says "cd to the directory's new place"
}
