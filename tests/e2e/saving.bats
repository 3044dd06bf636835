#!/usr/bin/env bats
# --root, --save and --overlay.
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/node.bash"

APT='echo "deb [trusted=yes] file:$PWD/repository ./" >/etc/apt/sources.list; apt-get -qq update; apt-get -qq -y'

@test "--root is uid 0, with power over files alone, and the calls of package managers succeed" {
	need_fuse
	local image
	for image in "$BASE" "$FIXTURES/root.squashfs"; do
		prints '0 0 12 root hidden' berth run -q --no-keep --root "$image" sh -ec 'echo hidden >/closed; chmod 0 /closed; chown 12:34 /closed /etc
			mknod /node c 1 3; mkfifo /pipe; test -p /pipe; if mount -t tmpfs x /tmp 2>/dev/null; then exit 1; fi; touch mine
			echo $(id -u; id -g; stat -c %u /etc) $USER $(cat /closed)'
	done
	[[ -O mine ]]
	prints '' berth run -q --root "${HOSTLIKE[@]}" python3 -c 'import os
os.chroot("/"); open("/tmp/f", "w"); os.setxattr("/tmp/f", "security.capability", bytes([1, 0, 0, 2, 0, 32] + [0] * 14))'
	run -1 berth run "$BASE" chown 12 mine
	detach --root "$BASE" sleep 600
	prints 0 berth exec "$ID" sh -ec 'chown 12 mine; id -u'
}

@test "the real apt installs and upgrades a package that adds a user, and Apptainer runs what is saved" {
	need 'root, to make a Debian image' test -n "$DEBIAN"
	need_apptainer
	"$HERE/apt-repository.sh" repository 1
	berth run -q --root --save one.sif "$DEBIAN" sh -ec "$APT install service"
	"$HERE/apt-repository.sh" repository 2
	berth run -q --root --save two.sif one.sif sh -ec "$APT upgrade"
	local check='service-version; id -un service; ls /usr/share/service /etc/apt/apt.conf.d | grep -E "only|berth"; dpkg --verify service'
	prints $'service 2\nservice\nonly-in-2' berth run two.sif sh -ec "$check"
	prints 'service 2' apptainer exec two.sif service-version
	contents_of two.sif | grep -c -e '^-rwxr-sr-x /usr/bin/service-version' -e '^---------- /var/lib/service/secret' | grep -x 2
}

CHANGES='rm /opt/app/noise; rm -r /etc/os-release; echo new >/opt/app/data; mkdir -p /data/empty; echo 1 >/data/a; ln /data/a /data/b; ln -s a /data/c'

saves_exactly() { # [WRAPPER...]
	berth pull -q -o before.sif "$APP"
	mkdir -p "$BERTH_DATASETS/set" ~/.cache/torch
	echo key >secret
	TOKEN=hunter2 "$@" berth run -q --save after.sif -b secret:/run/keys/secret -b secret:/opt/app/key "$APP" sh -ec "$CHANGES"'
		echo mine >>/etc/hosts; echo x >/tmp/x; touch ~/.bash_history; echo >>/etc/passwd'
	equal "$(diff <(contents_of before.sif) <(contents_of after.sif) | grep '^[<>]' | cut -d ' ' -f 1,3- | xargs -d '\n')" \
		'> /data > /data/a > /data/b > /data/c -> a > /data/empty < /etc/os-release < /opt/app/noise'
	unsquashfs -q -o 32768 -d unpacked after.sif >/dev/null
	run -1 grep -rlE "hunter2|mine$|$(id -un):x|$T" unpacked/{etc,opt,.singularity.d/env}
	[[ unpacked/data/a -ef unpacked/data/b && $(<unpacked/opt/app/data) == new ]]
}

@test "--save keeps changes and deletions, and nothing of berth's or the host's" {
	saves_exactly
	prints '[one $two]' berth run after.sif
	prints "$(berth run "$APP" sh -c 'echo "$AWKWARD"')" berth run after.sif sh -c 'echo "$AWKWARD"'
	berth image inspect --json after.sif | jq -e --arg parent "$(berth image inspect --json "$APP" | jq -r .digest)" \
		'.labels | .maintainer == "lab" and .["org.opencontainers.image.base.digest"] == $parent and .["berth.command"] == "sh (hidden)"'
	berth run -q --show-secrets --save told.sif "$BASE" touch /new
	equal "$(berth image inspect --json told.sif | jq -r '.labels["berth.command"]')" 'touch /new'
	berth image verify after.sif
}

@test "--save does the same where overlayfs is refused" {
	saves_exactly without_overlayfs
}

image_with_owners() {
	printf '%s\n' "FROM $BASE" 'RUN mkdir -m 2750 /lab && cd /lab && echo old | tee kept changed >replaced' \
		'RUN cd /lab && ln kept twin && ln -s kept link && mknod node c 1 3 && chown -R 5:6 . && chown -h 7:8 link && chmod 4555 kept' >Dockerfile
	berth build -q -t owned .
	rm -r "$BERTH_CACHE"
}

without_cache_attributes() { # COMMAND...
	mkdir -p "$T/ramfs"
	BERTH_CACHE=$T/ramfs/cache on_host "mount -t ramfs ramfs $T/ramfs" "$@"
}

@test "an unpacked image shows its owners to a job with --root, and to no other" {
	image_with_owners
	local plain='ls /lab | xargs; stat -c %u /lab/kept'
	prints "changed kept link replaced twin"$'\n'"$(id -u)" berth run -q --unpack owned sh -c "$plain"
	[[ -z $(find "$BERTH_CACHE" -name '*-owned' -o -name '*-owners') ]]
	detach --unpack owned sleep 600
	prints '5:6:2750 5:6:4555 5:6:644 1,3' berth run -q --unpack --root owned sh -ec 'cd /lab; test kept -ef twin
		echo $(stat -c %u:%g:%a . kept node) $(stat -c %t,%T node)'
	prints "changed kept link replaced twin"$'\n'"$(id -u)" berth exec "$ID" sh -c "$plain"
	python3 -c 'import os, sys; sys.exit(any(map(os.listxattr, sys.argv[1:])))' "$BERTH_CACHE"/*/trees/*/root/lab{,/kept}
	berth image verify
}

@test "--save keeps the image's owners, however the job has seen the image" {
	image_with_owners
	local host options
	for host in command without_overlayfs without_cache_attributes; do
		for options in '' --root --unpack '--unpack --root'; do
			# shellcheck disable=SC2086 # the options are words
			$host berth run -q $options --save new.sif owned sh -ec 'echo new >>/lab/changed; touch /new'
			equal "$host $options $(owners_in new.sif /lab /lab/{kept,twin,changed,link} /new)" \
				"$host $options 5/6 5/6 5/6 5/6 7/8 0/0"
		done
	done
	berth run -q --unpack --root --save new.sif owned sh -ec 'touch /mine; mv /mine /lab/replaced'
	prints 0/0 owners_in new.sif /lab/replaced
}

@test "a directory that is replaced loses what it had, also when the image is saved over itself" {
	need_fuse
	berth pull -q -o image.sif "$APP"
	berth shell -q --root --save image.sif image.sif <<<'rm -r /opt/app; mkdir /opt/app; touch /opt/app/only; echo "new:x:5:5::/:/bin/sh" >>/etc/passwd'
	prints $'only\nnew' berth run image.sif sh -c 'ls /opt/app; grep -o ^new /etc/passwd'
}

@test "no driver is saved, though the job had a GPU and ran ldconfig's part" {
	berth pull -q -o before.sif "$GLIBC"
	NODE=$NODES/nvidia node_berth run -q --root --gpus 1 --save after.sif "$GLIBC" sh -ec 'library=$(ls "$(head -n 1 /etc/ld.so.conf.d/00-berth.conf)"/libcuda.so* | head -n 1)
		ln -s "${library##*/}" "${library%/*}/libcuda.so.9"; cp /etc/ld.so.cache /etc/new; mv /etc/new /etc/ld.so.cache; touch /built'
equal "$(diff <(contents_of before.sif) <(contents_of after.sif) | grep '^[<>]' | cut -d ' ' -f 1,3-)" '> /built'
}

@test "packages that went into the home are warned of" {
	run -0 berth run --root --save new.sif "$BASE" sh -c 'mkdir -p ~/.local/lib/python3.11/site-packages/thing'
	says 'packages went into the home, at ~/.local/lib/python3.11/site-packages' 'saved new.sif'
}

@test "a failed command saves nothing, and a place that cannot be written is found first" {
	berth pull -q -o new.sif "$BASE"
	cp new.sif old.sif
	run -3 berth run --save new.sif "$BASE" sh -c 'touch /x; exit 3'
	says 'new.sif was not saved'
	cmp new.sif old.sif
	equal "$(files_in "$BERTH_CACHE"/berth-scratch-*)" 0
	refused '--save: write absent/new.sif: No such' berth run --save absent/new.sif "$BASE" touch started
	refused 'leave out --read-only' berth run --save new.sif --read-only "$BASE" touch started
	[[ ! -e started ]]
}

@test "when there is no room, or a shell ends badly, the changes wait and can be saved elsewhere" {
	mkdir small
	run -125 on_host 'mount -t tmpfs -o size=100k tmpfs small' berth run --root --save small/new.sif "$BASE" sh -c 'echo work >/result; chmod 0 /result'
	says 'No space left' 'save them with berth build FILE'
	local kept=${output##*berth build FILE }
	berth run "$BASE" sleep 0.2
	berth build new.sif "${kept%%,*}"
	prints work berth run new.sif cat /result
	contents_of new.sif | grep -x -- '---------- /result'
	[[ ! -e ${kept%%,*} ]]
	run -1 berth shell --save other.sif "$BASE" <<<'echo work >/result; false'
	says 'shell ended with status 1' 'save them with berth build FILE'
}

@test "a writable overlay keeps changes for later jobs, and Apptainer reads it alike" {
	need_apptainer
	mkdir layer
	prints '' berth run --overlay layer "$APP" sh -ec "$CHANGES; rm -r /opt; mkdir -p /opt/app; touch /opt/app/only"
	local check='test ! -e /etc/os-release && echo $(cat /data/c; ls /opt/app)'
	prints '1 only' berth run --overlay layer "$APP" sh -c "$check"
	prints '1 only' berth run -q --no-keep --overlay layer:ro "$APP" sh -c "touch /data/lost; $check"
	prints '1 only' berth run --read-only --overlay layer:ro "$APP" sh -c "test ! -e /data/lost && $check"
	berth pull -q -o app.sif "$APP"
	prints '1 only' apptainer exec --overlay layer app.sif sh -c "$check"
	berth run --overlay layer "$APP" rm /bin/vi
	rm -rf layer
}

@test "a job whose changes are kept cannot empty a file of the image with cp and a link to it" {
	local script='ln /data /link; cp /link /data 2>/dev/null || :' binds=("${HOSTLIKE[@]:0:6}")
	mkdir changes
	cp -r "$FIXTURES/hostlike" image
	echo whole >image/data
	berth run -q --save linked.sif "${binds[@]}" ./image sh -ec "$script"
	prints whole berth run -q "${binds[@]}" linked.sif cat /data
	berth run -q --overlay changes "${binds[@]}" ./image sh -ec "$script"
	equal "$(<changes/upper/link)" whole
}

@test "a job whose changes are kept can write to an open file after moving its directory" {
	local script='exec 3>>/run1/log; mv /run1 /run2; echo after >&3'
	mkdir changes
	berth run -q --save before.sif "$BASE" sh -ec 'mkdir /run1; echo before >/run1/log'
	berth run -q --save after.sif before.sif sh -ec "$script"
	prints $'before\nafter' berth run after.sif cat /run2/log
	berth run --overlay changes before.sif sh -ec "$script"
	equal "$(<changes/upper/run2/log)" $'before\nafter'
}

@test "signals do not keep a job with an overlay from opening files" {
	mkdir changes
	prints 3000 berth run -q --overlay changes "${HOSTLIKE[@]}" python3 -c 'import ctypes, signal
libc = ctypes.CDLL(None)
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.0001, 0.0001)
print(sum(libc.close(libc.creat(b"/new", 0o600)) == 0 for _ in range(3000)))
signal.setitimer(signal.ITIMER_REAL, 0)'
}

@test "a change that is not saved is named even with -q" {
	run -0 berth run -q --save new.sif "$BASE" sh -c 'echo 10.0.0.1 lab >>/etc/hosts'
	says 'the change to /etc/hosts is not saved'
}

@test "directories and squashfs files stack in order, and their links lead binds" {
	need_fuse
	mkdir -p one/opt/app 'two,:x/opt/app' plain/opt
	echo one | tee one/opt/app/{data,first}
	echo two >'two,:x/opt/app/data'
	ln -s /opt/app one/linked
	mksquashfs one one.sqsh -quiet -no-progress
	prints 'two one' berth run --overlay one.sqsh --overlay 'two,:x:ro' -b "$HOME:/linked/home" "$APP" sh -c 'cd /opt/app; test -d home && echo $(cat data first)'
	prints '' berth run --overlay one.sqsh:ro --overlay plain "$FIXTURES/root.squashfs" cp /opt/app/data /opt/copy
	equal "$(<plain/opt/copy)" one
}

@test "an overlay that cannot be written to says why, and what to do" {
	mkdir layer
	echo text >text
	refused 'not a directory, a squashfs or an ext3 file' berth run --overlay text "$BASE" true
	refused 'a squashfs cannot be written to' berth run --overlay "$FIXTURES/root.squashfs:rw" "$BASE" true
	refused 'make an empty directory' berth run --overlay absent "$BASE" true
	refused 'such as NFS*add :ro' without_overlayfs berth run --overlay "$T/scratch" "$BASE" true
	detach --overlay layer "$BASE" sleep 600
	refused 'in use by another job' berth run --overlay layer "$BASE" true
	refused 'in use by another job' berth run --overlay layer:ro "$BASE" true
}

@test "on a node's first job the changes wait in the new cache, and not in memory" {
	run -0 on_host 'mount -t tmpfs tmpfs /tmp' berth run -v --save new.sif "$FIXTURES/root" true
	never_says 'take memory'
}
