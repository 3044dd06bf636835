#!/usr/bin/env bats
# ext3 overlay files, on their own and in a SIF.
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"

ours() {
	"$PREFIX/libexec/berth/compat/apptainer" "$@"
}

new_overlay() { # [FILE]
	need_fuse
	export BERTH_SCRATCH=$T/scratch
	berth overlay create --sparse --size 64M "${1:-env.img}"
}

is_clean() { # FILE
	e2fsck -fn "$1" >"$T/e2fsck.log" 2>&1 || { cat "$T/e2fsck.log" >&2 && return 1; }
	dumpe2fs -h "$1" 2>/dev/null | grep -qx 'Filesystem state: *clean'
}

stored() { # PATH: prints that file of env.img, without berth
	debugfs -R "cat /upper$1" env.img 2>/dev/null
}

# Each line changes what the lines before it have stored, or hidden.
ROUNDS=(
	'mkdir -p /env/bin /env/gone; echo 1 >/env/bin/tool; chmod 750 /env/bin/tool; ln /env/bin/tool /env/same; ln -s bin /env/link
		echo 1 >/env/gone/file; echo 1 >/env/kind; mkfifo /env/pipe; seq 200000 >/env/long; rm /etc/os-release; rm -r /opt/app'
	'rm -r /env/gone /env/kind /env/link; mkdir /env/kind /opt/app; echo 2 >/opt/app/new; echo 2 >>/env/long; echo 2 >/env/link; echo 2 >>/env/same'
	'echo 3 >/etc/os-release; rm /opt/app/new; mv /env/bin /env/sbin; touch -d 2020-02-02 /env/long; truncate -s 3000000 /env/holes'
	'rm -r /opt; mkdir /opt; echo 4 >"/opt/two words"'
)
LIST='cd /; for f in $(find env opt etc/os-release 2>/dev/null | sort | tr " " "?"); do
	stat -c "%N %A" "$f"; if [ -f "$f" ]; then md5sum <"$f"; fi; done'

@test "each job finds what the last one left, in a clean file that has nothing of berth's" {
	new_overlay
	local round seen
	echo key >secret
	for round in "${ROUNDS[@]}"; do
		seen=$(berth run -q --overlay env.img -b secret:/run/keys/secret "$APP" sh -ec "$round; $LIST")
		is_clean env.img
		prints "$seen" berth run --overlay env.img:ro "$APP" sh -c "$LIST"
	done
	prints 2020-02-02 berth run --overlay env.img:ro "$APP" date -r /env/long +%F
	equal "$(debugfs -R 'ls -p /upper' env.img 2>/dev/null | cut -d / -f 6 | sort | xargs)" '. .. env etc opt'
	equal "$(debugfs -R 'ls -p /upper/etc' env.img 2>/dev/null | cut -d / -f 6 | sort | xargs)" '. .. os-release'
	cp env.img before.img
	berth run --overlay env.img "$APP" cat /env/long >/dev/null
	berth run -q --no-keep --overlay env.img:ro "$APP" touch /env/lost
	cmp env.img before.img
	equal "$(find "$BERTH_SCRATCH" -name 'kept-*')" ''
}

@test "berth and Apptainer take turns on one file, whichever of them made it" {
	need_apptainer
	berth pull -q -o app.sif "$APP"
	new_overlay ours.img
	apptainer overlay create theirs.img
	local round seen writer=apptainer reader=ours file
	for file in ours.img theirs.img; do
		for round in "${ROUNDS[@]}"; do
			seen=$($writer exec --overlay $file app.sif sh -ec "$round; $LIST")
			# With :ro, Apptainer misreads the deletions even in a file that it has written itself.
			prints "$seen" "$reader" exec --overlay $file app.sif sh -c "$LIST"
			read -r writer reader <<<"$reader $writer"
		done
		is_clean $file
		read -r writer reader <<<"$reader $writer"
	done
}

@test "Apptainer can change what berth has stored, with and without --root" {
	need_apptainer
	berth pull -q -o app.sif "$APP"
	new_overlay
	in_overlay 'mkdir /e; echo 1 >/e/f' --root
	apptainer exec --overlay env.img app.sif sh -ec 'echo 2 >>/e/f; touch /e/new'
	equal "$(stored /e/f)" $'1\n2'
	rm env.img
	ours overlay create --fakeroot --sparse --size 64 env.img
	in_overlay 'mkdir /e; echo 1 >/e/f'
	apptainer exec --fakeroot --ignore-fakeroot-command --overlay env.img app.sif sh -ec 'echo 3 >>/e/f; touch /e/new'
	equal "$(stored /e/f)" $'1\n3'
}

@test "the changes are stored after a failure, at a time limit, at berth stop and when berth is killed" {
	new_overlay
	run -3 berth run --overlay env.img "$BASE" sh -c 'echo failed >/a; exit 3'
	equal "$(stored /a)" failed
	run -124 berth run --time 2s --overlay env.img "$BASE" sh -c 'echo late >/a; touch reached; exec sleep 600'
	[[ ! -e reached ]] || equal "$(stored /a)" late
	detach --overlay env.img "$BASE" sleep 600
	berth exec "$ID" sh -c 'echo stopped >/a'
	berth stop "$ID"
	equal "$(stored /a)" stopped
	detach --overlay env.img "$BASE" sleep 600
	berth exec "$ID" sh -c 'echo killed >/a'
	kill -KILL "$PID"
	await berth run --overlay env.img:ro "$BASE" true
	equal "$(stored /a)" killed
	is_clean env.img
}

family_of() { # PID
	local child
	echo "$1"
	for child in $(pgrep -P "$1"); do family_of "$child"; done
}

@test "TERM to every process of a job loses nothing, and KILL to all leaves the file as it was" {
	new_overlay
	berth run --overlay env.img "$BASE" sh -c 'echo old >/a'
	start berth run --overlay env.img "$BASE" sh -c 'trap "cp /a /b; exit" TERM; touch ready; while :; do sleep 1 || :; done' 2>/dev/null
	await test -e ready
	family_of "$PID" | xargs kill -TERM 2>/dev/null || true
	finish
	equal "$(stored /b)" old
	cp env.img before.img
	detach --overlay env.img "$BASE" sleep 600
	berth exec "$ID" sh -c 'echo new >/a'
	local all
	all=$(family_of "$PID")
	xargs kill -STOP <<<"$all" 2>/dev/null || true
	xargs kill -KILL <<<"$all" 2>/dev/null || true
	await berth run --overlay env.img "$BASE" true
	cmp env.img before.img
}

# Puts a script before the real program. It runs as the changes are about to be stored.
before_each_run_of() { # PROGRAM SCRIPT
	mkdir -p "$T/bin"
	printf '#!/bin/sh\ncd %s\n%s\nexec %s "$@"\n' "$PWD" "$2" "$(command -v "$1")" >"$T/bin/$1"
	chmod +x "$T/bin/$1"
}

kept_changes() {
	grep -o "$BERTH_SCRATCH/[^ ]*/kept-[^ ,]*" <<<"$output"
}

@test "storing goes on if berth is killed, and can be repeated if it is killed itself" {
	new_overlay
	mkfifo go
	before_each_run_of e2fsck 'echo $PPID >writer; read -r line <go'
	PATH=$T/bin:$PATH start berth run --overlay env.img "$BASE" sh -c 'echo 1 >/a'
	await test -s writer
	kill -KILL "$PID"
	finish
	refused 'in use' berth run --overlay env.img:ro "$BASE" true
	echo >go
	await is_gone "$(<writer)"
	equal "$(stored /a)" 1

	cp env.img before.img
	before_each_run_of e2fsck 'kill -KILL $PPID'
	PATH=$T/bin:$PATH refused 'killed*berth overlay merge' berth run --overlay env.img "$BASE" sh -c 'echo 2 >/a'
	cmp env.img before.img
	await berth overlay merge env.img "$(kept_changes)"
	equal "$(stored /a)" 2
}

@test "a full file is left as it was, and takes the changes once it is enlarged as berth says" {
	new_overlay
	berth run --overlay env.img "$BASE" sh -c 'yes | head -c 40000000 >/first'
	cp env.img before.img
	refused 'env.img is left as it was: it is full' berth run --overlay env.img "$BASE" sh -c 'rm /etc/os-release; cp /first /second'
	cmp env.img before.img
	local kept
	kept=$(kept_changes)
	sh -c "$(grep -o 'e2fsck -f [^;]*' <<<"$output" | sed 's/-f/-fp/')"
	refused 'holds no changes' berth overlay merge env.img "$HOME"
	berth overlay merge env.img "$kept"
	[[ ! -e $kept ]]
	prints '' berth run --overlay env.img:ro "$BASE" sh -ec 'cmp /first /second; test ! -e /etc/os-release'
	# What a job removes makes room for what it adds.
	berth run --overlay before.img "$BASE" mv /first /third
	is_clean before.img
	berth run --overlay before.img "$BASE" sh -c 'truncate -s 100000000 /holes; echo end >>/holes'
	prints end berth run --overlay before.img:ro "$BASE" tail -c 4 /holes
}

# A name that cannot be stored makes the changes wait, as a full file would. Sets $KEPT.
leave_changes() { # SCRIPT
	refused 'berth overlay merge' berth run --overlay env.img "$BASE" sh -ec "$1; touch /.wh.a"
	KEPT=$(kept_changes)
	rm "$KEPT/upper/.wh.a"
}

@test "merge undoes no newer work, and takes no other overlay's changes, unless it is forced" {
	new_overlay
	new_overlay other.img
	berth run --overlay env.img "$BASE" sh -c 'mkdir /tree; for f in same small gone tree/old; do echo 0 >/$f; done; touch -d 2020-02-02 /small'
	leave_changes 'mkdir /both; for f in same small gone new both/1; do echo 1 >/$f; done; rm -r /tree'
	berth run --overlay env.img "$BASE" sh -c 'mkdir /both; for f in small new both/2 tree/young apart; do echo 2 >/$f; done
		touch -d 2020-02-02 /small; rm /gone'
	e2fsck -fp env.img
	resize2fs env.img 80M
	cksum ./*.img >sums
	refused 'has changed in it since*--force' berth overlay merge env.img "$KEPT"
	equal "$(grep -o 'ran: [^;]*' <<<"$output" | tr -d , | xargs -n 1 | sort | xargs)" '/gone /new /small /tree/young ran:'
	refused 'another overlay*/env.img*--force' berth overlay merge other.img "$KEPT"
	cksum ./*.img | diff - sums
	cp -a "$KEPT" copy
	rm "$KEPT"/upper/{gone,new,small,tree}
	berth overlay merge env.img "$KEPT"
	equal "$(for f in same both/1 both/2 small new tree/young; do stored /$f; done | xargs)" '1 1 2 2 2 2'
	echo damaged >copy/overlay-baseline
	refused 'nothing records' berth overlay merge env.img copy
	berth overlay merge --force env.img copy
	equal "$(stored /small) $(stored /apart)" '1 2'
}

@test "merge undoes no newer work if the first attempt was killed" {
	new_overlay
	before_each_run_of e2fsck 'kill -KILL $PPID'
	PATH=$T/bin:$PATH refused killed berth run --overlay env.img "$BASE" sh -c 'echo 1 >/a'
	local kept
	kept=$(kept_changes)
	await berth run --overlay env.img "$BASE" sh -c 'echo 2 >/a'
	refused 'may have changed*: /a;' berth overlay merge env.img "$kept"
	equal "$(stored /a)" 2
}

@test "stop fails, and says why, if the job's changes or files were not stored" {
	new_overlay
	local name=overlay-$$
	detach --overlay env.img "$BASE" sleep 600
	berth exec "$ID" touch /.wh.a
	refused 'has ended, but*left as it was*berth overlay merge' berth stop "$ID"
	ours instance start --overlay env.img "$BASE" "$name"
	STARTED+=("$(listed "$name" .pid)")
	ours exec "instance://$name" touch /.wh.a
	run -255 ours instance stop "$name"
	says "$name has ended, but*berth overlay merge"
	run -255 ours exec --overlay env.img "$BASE" touch /.wh.a
	start berth run --name "$name" --save new.sif "$BASE" sh -c 'touch ready; exec sleep 600' 2>/dev/null
	await test -e ready
	refused 'new.sif was not saved' berth stop "$name"
	finish
	detach --keep results "$BASE" sleep 600
	berth exec "$ID" sh -c 'echo 1 >/model'
	chmod 500 results
	refused "the job's files are still in" berth stop "$ID"
}

@test "a job that is storing its changes is listed, and stop waits for it" {
	new_overlay
	local name=storing-$$ stopper
	# This e2fsck holds up the store for as long as the test needs.
	mkdir bin
	printf '#!/bin/sh\ntouch %q/storing; until [ -e %q/go ]; do sleep 0.05; done; exec %s "$@"\n' \
		"$PWD" "$PWD" "$(command -v e2fsck)" >bin/e2fsck
	chmod +x bin/e2fsck
	PATH=$PWD/bin:$PATH detach --name "$name" --overlay env.img "$BASE" sh -c 'echo kept >/a'
	await test -e storing
	prints finishing listed "$name" .state
	run -0 berth ps
	says "$name*(finishing)"
	run -0 berth job show "$name"
	says running
	refused 'it has ended' berth exec "$name" true
	start berth stop "$name"
	stopper=$PID
	sleep 0.5
	run ! has_exited "$stopper"
	touch go
	wait "$stopper"
	equal "$(stored /a)" kept
}

in_overlay() { # SCRIPT [RUN_OPTION...]
	berth run --overlay env.img "${@:2}" "$BASE" sh -ec "$1"
}

@test "a hard link that an earlier job made stays one file" {
	new_overlay
	in_overlay 'mkdir -p /a/b /c; echo v1 >/a/b/f; ln /a/b/f /c/h; echo x >/x; ln /x /y; chmod 555 /c; touch -d 2001-01-01 /a /a/b /c'
	prints 'v1 v2' in_overlay 'echo v2 >>/a/b/f; echo $(cat /c/h)'
	prints '2 v1 v2 555 2001 2001' in_overlay 'echo $(stat -c %h /c/h; cat /c/h; stat -c %a /c; date -r /a/b +%Y; date -r /c +%Y)'
	in_overlay 'chmod 600 /x; ln /y /z; mv /a/b/f /moved'
	prints '3 600 2' in_overlay 'echo $(stat -c "%h %a" /y; stat -c %h /moved; ls /a/b)'
	in_overlay 'echo new >/t; mv /t /x; rm /z; chown 5:6 /moved' --root
	prints 'new x 1 5:6' in_overlay 'echo $(cat /x /y; stat -c %h /y; stat -c %u:%g /c/h; ls /z 2>/dev/null)' --root
	is_clean env.img
}

@test "hard links stay whole when a directory is moved, also from a session" {
	new_overlay
	in_overlay 'mkdir -p /a/in /b /a/site-packages; touch /a/in/f /a/other /a/site-packages/1; ln /a/in/f /b/h; ln /a/site-packages/1 /a/site-packages/2'
	prints 'v1 2' in_overlay 'mv /a /c; echo v1 >/b/h; echo $(cat /c/in/f; stat -c %h /c/site-packages/1)'
	berth run -q --detach --name linked --overlay env.img "$BASE" sleep 600
	berth exec linked mv /c/in /d
	berth stop linked
	prints 'v1 v2 other site-packages' in_overlay 'echo v2 >>/b/h; echo $(cat /d/f; ls /c /a 2>/dev/null | grep -v :)'
	is_clean env.img
}

@test "the job that makes an overlay's first hard links can move their directory" {
	new_overlay
	in_overlay 'mkdir /p; echo v1 >/p/f'
	in_overlay 'cp -al /p /s; mv /p /q'
	prints v2 in_overlay 'echo v2 >/q/f; cat /s/f'
}

@test "a new hard link is the same file as its source at once, so that cp cannot empty it" {
	new_overlay
	local options
	in_overlay 'mkdir /p; echo v1 >/p/f; echo v1 >/p/g; chmod 555 /p; touch -d 2001-01-01 /p'
	for options in -q --root; do
		cp env.img before.img
		prints 'v1 v1 2001' in_overlay 'echo v1 >/p/g; cp -al /p /s; cp -r /s/. /p/ 2>/dev/null || :
			echo $(cat /p/f /p/g; date -r /p +%Y)' "$options"
		mv before.img env.img
	done
}

@test "a stored file is there at every moment while it is linked" {
	new_overlay
	in_overlay 'mkdir /p /s; cd /p; seq 1000 | xargs touch'
	prints '' berth run --overlay env.img "${HOSTLIKE[@]}" python3 -c 'import os, threading
def link_all():
    global number
    for number in range(1, 1001):
        os.link(f"/p/{number}", f"/s/{number}")
number = 1
linker = threading.Thread(target=link_all)
linker.start()
while linker.is_alive():
    os.stat(f"/p/{number}")
assert len(os.listdir("/s")) == 1000 and all(os.path.samestat(os.lstat(f"/p/{n}"), os.lstat(f"/s/{n}")) for n in os.listdir("/p"))'
}

@test "under --root, a file that was open when it was linked cannot be emptied by a copy onto its other name" {
	new_overlay
	in_overlay 'echo v1 >/f; echo v2 >/g; echo v3 >/h; touch -r /g /h'
	prints 'v1 v3 v4' berth run --root --overlay env.img "${HOSTLIKE[@]}" python3 -c 'import errno, os, shutil
def is_refused(function, *arguments):
    try:
        function(*arguments)
    except OSError as error:
        return error.errno == errno.EBUSY
with open("/f"), open("/g"), open("/h"):
    for name in "/f", "/g", "/h":
        os.link(name, name + "2")
assert is_refused(shutil.copyfile, "/f", "/f2") and is_refused(shutil.copyfile, "/f2", "/f")
assert os.system("cp /f2 /f 2>/dev/null")
with open("/f"), open("/f2", "r+") as target:
    assert is_refused(target.truncate, 0)
shutil.copyfile("/h", "/g2")
with open("/h", "a"), open("/h2", "w") as target:
    target.write("v4")
print(*(open(name).read().strip() for name in ("/f", "/g", "/h")))'
}

@test "without --root, a stored file cannot be linked while it is open, but a running program can" {
	new_overlay
	in_overlay 'echo v1 >/f; cp /bin/busybox /sh'
	prints 'v1 1' in_overlay 'exec 3</f; ln /f /h 2>&1 3<&- | grep -q cross-device; [ ! -e /h ]; echo $(cat /f; stat -c %h /f)'
	berth run --overlay env.img "$BASE" /sh -ec 'ln /sh /twin; [ /sh -ef /twin ]'
}

@test "a lock on a file still holds when the file has been linked, or its directory moved" {
	new_overlay
	in_overlay 'mkdir /p; echo v1 >/f; echo v1 >/p/f'
	prints v1 berth run --overlay env.img "${HOSTLIKE[@]}" sh -ec 'exec 3</p/f; flock 3; mv /p /q; flock -n /q/f echo taken || cat /q/f'
	prints '' berth run --root --overlay env.img "${HOSTLIKE[@]}" sh -ec 'exec 3>>/f; flock 3; ln /f /h; ! flock -n /f true'
}

@test "files that are written in a directory while it is moved are kept" {
	new_overlay
	in_overlay 'mkdir -p /p/in; cd /p/in; seq 1500 | xargs touch'
	# The writer ends when its directory has gone, and has by then counted its files.
	in_overlay '(n=0; while echo $n >/p/in/new$n; do echo $n >/count; n=$((n + 1)); sleep 0.001; done) 2>/dev/null &
		until [ -e /count ]; do :; done; mv /p /q; wait'
	prints '' in_overlay 'cd /q/in; for i in $(seq 0 "$(cat /count)"); do [ -s new$i ]; done; [ -e 1500 ] && [ ! -e /p ]'
}

@test "a directory that is appended to goes away at once when it is moved, and loses no line" {
	new_overlay
	in_overlay 'mkdir /p; for i in $(seq 500); do echo old >/p/$i; done'
	cp env.img before.img
	local options
	for options in -q --root; do
		cp before.img env.img
		in_overlay '(while :; do for i in $(seq 500); do echo new >>/p/$i || exit 0; echo >>/count; done; done) 2>/dev/null &
			until [ -e /count ]; do :; done; mv /p /q; wait' --time 30s "$options"
		prints 500 in_overlay '[ ! -e /p ]; [ "$(cat /q/* | grep -c new)" = "$(wc -l </count)" ]; cat /q/* | grep -c old'
	done
}

@test "a session under --root loses no line either when the job moves the directory" {
	new_overlay
	in_overlay 'mkdir /p; for i in $(seq 1500); do echo old >/p/$i; done'
	detach --root --overlay env.img "$BASE" sh -c 'until [ -e /count ]; do sleep 0.01; done; mv /p /q; touch /moved; sleep 600'
	berth exec "$ID" sh -c 'until [ -e /moved ]; do for i in $(seq 1500); do echo new >>/p/$i || exit 0; echo >>/count; done; done' 2>/dev/null
	prints 1500 berth exec "$ID" sh -ec 'until [ -e /moved ]; do sleep 0.01; done
		[ ! -e /p ]; [ "$(cat /q/* | grep -c new)" = "$(wc -l </count)" ]; cat /q/* | grep -c old'
}

@test "a move fails if a write has got through to the old directory, and both files are kept" {
	new_overlay
	in_overlay 'mkdir /p; for i in $(seq 1500); do echo old >/p/$i; done'
	detach --root --overlay env.img "${HOSTLIKE[@]}" sleep 600
	# A process that enters the job in this way does not wait for the emulator.
	nsenter --target "$(pgrep -x -P "$PID" sleep)" --user --mount --preserve-credentials /bin/sh -c \
		'until [ -e /moved ]; do for i in $(seq 1500); do echo new >>/p/$i; done; touch /started; done' 3>&- &
	local writer=$!
	run ! berth exec "$ID" sh -c 'until [ -e /started ]; do sleep 0.01; done; mv /p /q; s=$?; touch /moved; exit $s'
	wait "$writer"
	says 'Device or resource busy'
	prints 1500 berth exec "$ID" sh -ec '[ ! -e /q/p ]; grep -qr new /p; cat /q/* | grep -c old'
}

@test "a stored directory is not moved while a process is in it or has it open" {
	new_overlay
	in_overlay 'mkdir -p /p/in /p/gone /pp; touch /p/in/f'
	local options holder
	for options in -q --root --unshare=pid; do
		for holder in 'cd /p' 'cd /p/in' 'exec 3</p/in'; do
			prints '/p/in/f' in_overlay "$holder; ! mv /p /q 2>\"\$HERE/said\"; [ ! -e /q ]; echo /p/in/*" "$options" --env "HERE=$PWD"
			grep -q 'Device or resource busy' said
		done
		# Neither berth's own processes count, nor one that is in a removed directory or a neighbour.
		prints '/q/in/f' berth run -q --overlay env.img:ro --save new.sif --pwd /p "$options" "$BASE" sh -ec \
			'exec 3</pp; cd gone; rmdir /p/gone; mv /p /q; echo /q/in/*'
	done
}

@test "a process that waits on a stored FIFO is woken after its directory has moved" {
	new_overlay
	in_overlay 'mkdir /p; mkfifo /p/pipe'
	prints through berth run --overlay env.img --time 30s "${HOSTLIKE[@]}" sh -ec 'cat /p/pipe &
		until grep -qs -e partner -e fifo_open /proc/$!/wchan; do sleep 0.01; done; mv /p /q; echo through >/q/pipe; wait'
}

@test "an unfinished move is not stored" {
	new_overlay
	in_overlay 'mkdir /p /.berth-rename-7; touch /p/f; ln /p/f /.berth-rename-7'
	equal "$(debugfs -R 'ls -p /upper' env.img 2>/dev/null | cut -d / -f 6 | sort | xargs)" '. .. p'
}

@test "times keep their fractions, so that make sees a change in the second of its target" {
	new_overlay
	local layout write='for i in $(seq 40); do mkdir /d$i; touch -d @1000000000.$((100 + i))000001 /d$i/f /d$i; done; ln /d1/f /same'
	local check='import os
for i in range(1, 41):
    assert {os.stat(f"/d{i}{f}").st_mtime_ns for f in ("", "/f")} == {10 ** 18 + (100 + i) * 10 ** 6 + 1}, i'
	# Inodes lie in many groups in the later layouts, and the last has its descriptors spread out.
	for layout in '' '-b 1024 -g 256 -N 2048' '-b 1024 -g 256 -N 2048 -O meta_bg,^resize_inode'; do
		# shellcheck disable=SC2086 # the layout is several words
		[[ -z $layout ]] || mke2fs -qF -t ext3 -I 256 $layout env.img
		in_overlay "mkdir /fill; cd /fill; seq 400 | xargs touch"
		berth run --overlay env.img "${HOSTLIKE[@]}" sh -ec "$write"
		berth run --overlay env.img "${HOSTLIKE[@]}" python3 -c "$check"
		berth run --overlay env.img:ro "${HOSTLIKE[@]}" python3 -c "$check"
	done
}

@test "fractions of a second are kept though the inodes have no room for them" {
	new_overlay
	mke2fs -qF -t ext3 -I 128 env.img
	in_overlay() { berth run --overlay env.img "${HOSTLIKE[@]}" sh -ec "cd /; $1"; }
	local show='stat -c %.3Y d d/f l w | xargs'
	in_overlay 'mkdir d; touch -d @9.25 d/f; touch -d @9.5 l; ln l m; touch -d @9.75 d; touch -d @9 w; chmod 400 d/f'
	prints '9.750 9.250 9.500 9.000' in_overlay "$show; touch -d @9 d; touch -d @9.125 m w"
	prints '9.000 9.250 9.125 9.125' in_overlay "$show"
	prints '[]' in_overlay "python3 -c 'import os; print(os.listxattr(\"w\"))'"
	# Another writer knows nothing of the fraction, which is then no longer the file's.
	debugfs -w -R 'sif /upper/w mtime @20' env.img
	prints '9.000 9.250 9.125 20.000' in_overlay "$show; touch -d 2040-01-01 w"
	prints 2040 in_overlay 'date -r w +%Y; rm -rf d l m w'
	is_clean env.img
}

@test "a huge sparse file is stored without reading its holes, or is named if ext3 cannot hold it" {
	new_overlay
	in_overlay() { berth run --overlay env.img "${HOSTLIKE[@]}" sh -ec "cd /; $1"; }
	(
		ulimit -t 20
		in_overlay 'echo a >f; truncate -s 1T f; echo b >>f; truncate -s +1M f'
	)
	prints "a b $((2 ** 40 + 2 + 2 ** 20))" in_overlay 'echo $(head -c 1 f) $(tail -c $((1048576 + 2)) f | head -c 1) $(stat -c %s f)'
	mke2fs -qF -t ext3 -b 1024 env.img
	cp env.img before.img
	run -125 in_overlay 'echo a >f; truncate -s 20G f'
	says '/f has 20.0 GiB, and a file in it can have only 16.0 GiB'
	run -125 in_overlay 'ln -s $(printf %01500d 1) l'
	says 'the link /l is longer than the 1023 bytes'
	cmp env.img before.img
	in_overlay 'truncate -s 16G f'
	prints $((2 ** 34)) in_overlay 'stat -c %s f'
	is_clean env.img
}

@test "--save reads none of the holes of an overlay's sparse file, and a linked one keeps its holes" {
	need_fuse
	local place type
	mkdir -p tree/upper
	for place in 0 5000 70000000000; do
		seq "$place" $((place + 20000)) | dd of=tree/upper/f oflag=seek_bytes seek="$place" conv=notrunc status=none
	done
	truncate -s 200G tree/upper/f
	setfattr -n user.large -v "$(seq -s, 300)" tree/upper/f
	local ends='cd $0; stat -c %s f; head -c 300000 f | md5sum; dd if=f bs=100000 skip=699999 count=4 2>/dev/null | md5sum'
	for type in ext3 ext4; do
		mke2fs -qF -t $type -b 4096 -d tree $type.img 64M
		(ulimit -t 20 && berth run -q --overlay $type.img:ro --save $type.sif "$BASE" true)
		prints "$(sh -c "$ends" tree/upper)" berth run $type.sif sh -c "$ends" /
	done
	new_overlay
	in_overlay 'echo a >/f; dd if=/dev/null of=/f bs=1M seek=50 2>/dev/null; echo b >>/f; ln /f /g; md5sum /f >sum'
	in_overlay 'md5sum /f | cmp - sum; test $(du -k /f | cut -f 1) -lt 1024'
}

@test "extended attributes are stored, changed and removed" {
	new_overlay
	with_attributes() {
		berth run --overlay env.img "${@:2}" "${HOSTLIKE[@]}" python3 -c "from os import *
paths = '/d', '/d/f', '/l', '/l/f', '/etc'
def show(): print(*(','.join(n[5:] + getxattr(p, n)[:1].decode() for n in sorted(listxattr(p))) or '-' for p in paths[:4]))
$1"
	}
	with_attributes 'mkdir("/d"); mkdir("/l"); mknod("/d/f"); mknod("/l/f"); link("/l/f", "/l/g")
for p in paths: setxattr(p, "user.a", b"1"); setxattr(p, "user.b", b"2" * 900)
chmod("/l/f", 0o444)'
	prints 'a1,b2 a1,b2 a1,b2 a1,b2' with_attributes 'show(); chmod("/l/f", 0o644); removexattr("/d", "user.a"); removexattr("/d/f", "user.b")'
	prints 'b2 a1 a1,b2 a1,b2' with_attributes 'show(); setxattr("/l", "user.a", b"3"); removexattr("/l", "user.b"); mknod("/etc/new")'
	prints 'b2 a1 a3 a1,b2' with_attributes 'rename("/d", "/e"); rename("/e", "/d"); chown("/d/f", 3, 4); show()' --root
	prints 'b2 a1 a3 a1,b2' with_attributes 'show(); unlink("/l/f"); unlink("/l/g")' --root
	prints "['user.b']" with_attributes 'print(listxattr("/d"))'
	debugfs -R 'ea_list /upper/etc' env.img | grep -q user.a
	is_clean env.img
}

@test "attributes that the file has no room for are named, and the file is left as it was" {
	new_overlay
	mke2fs -qF -t ext3 -b 1024 env.img
	cp env.img before.img
	run -125 berth run --overlay env.img "${HOSTLIKE[@]}" python3 -c 'import os; os.mknod("/f"); os.setxattr("/f", "user.a", b"1" * 3000)'
	says 'no room for the extended attributes of /f, which must fit in one block of 1024 bytes'
	cmp env.img before.img
}

@test "a directory can be moved though one below it is closed" {
	new_overlay
	in_overlay 'mkdir -p /p/closed; echo v1 >/p/closed/f; chmod 0 /p/closed'
	prints '0 v1' in_overlay 'mv /p /q; echo $(stat -c %a /q/closed; chmod 700 /q/closed; cat /q/closed/f)'
}

@test "a job that moves an overlay's directories gains no rights, and can move them to another mount" {
	new_overlay
	in_overlay 'mkdir -p /a/in /b; echo v1 >/a/in/f; ln /a/in/f /b/h; chmod 555 /a'
	run -1 in_overlay 'mv /a/in /out'
	says 'Permission denied'
	prints "$(id -u) v1" in_overlay 'mv /b "$PWD/b"; echo $(id -u; cat /a/in/f)'
	equal "$(<b/h)" v1
}

@test "symbolic links and FIFOs keep their hard links, times and owners" {
	new_overlay
	in_overlay 'mkdir /a; cd /a; mkfifo -m 666 pipe; ln -s to link; ln -s to single; touch -h -d 2001-01-01 link
		cp -al /a /b; chown -h 3:4 link single; rm /b/single' --root
	prints 'through 3:4 3:4' in_overlay 'exec 3<>/a/pipe 4<>/b/pipe; echo through >&3; read -rt 20 line <&4; ln /b/link /third
		echo $line $(stat -c %u:%g /a/link /a/single)' --root
	prints '2 666 3 2001' in_overlay 'echo $(stat -c "%h %a" /b/pipe; stat -c %h /a/link; stat -c %y /third | cut -c -4)'
	is_clean env.img
}

@test "a write to a read-only overlay's linked file goes to the name that was written, and stays there" {
	new_overlay
	new_overlay top.img
	in_overlay 'echo v1 >/f; ln /f /h'
	prints 'v2 v1' berth run --overlay env.img:ro --overlay top.img "$BASE" sh -c 'echo v2 >/f; echo $(cat /f /h)'
	prints $'v2\nv1' berth run --overlay env.img:ro --overlay top.img "$BASE" cat /f /h
}

@test "hard links are no change, but a change to their directory is" {
	new_overlay
	in_overlay 'mkdir /a /b; echo v1 >/a/f; ln /a/f /b/h; touch /a/other; touch -d 2001-01-01 /a'
	cp env.img before.img
	prints v1 in_overlay 'ls -lR /a >/dev/null; cat /b/h'
	cmp env.img before.img
	in_overlay 'chmod 700 /b'
	prints '700 2' in_overlay 'echo $(stat -c %a /b; stat -c %h /b/h)'
	in_overlay 'rm -r /a; mkdir /a; touch -d 2001-01-01 /a'
	prints v1 in_overlay 'ls /a; cat /b/h'
}

@test "hard links are found under any name, and a loop of directories is refused" {
	need_fuse
	local odd=$'/z/two\nlines "and" <2>'
	mkdir -p tree/upper/many "tree/upper$odd"
	touch tree/upper/many/{1..700}
	ln tree/upper/many/700 "tree/upper$odd/"$'\n'
	mkfs.ext3 -q -d tree env.img 64M >/dev/null
	prints v1 in_overlay 'echo v1 >/many/700; cat /z/*/*'
	debugfs -w -R 'ln /upper /upper/z/loop' env.img 2>/dev/null
	refused 'form a loop*e2fsck -f' in_overlay true
}

@test "a job that ends while its hard links are copied stores nothing" {
	new_overlay
	in_overlay 'mkdir /a; cd /a; seq 3000 | xargs touch; cp -al /a /b'
	cp env.img before.img
	is_copying() { compgen -G "$BERTH_SCRATCH/*/*/*/[ab]/*" >/dev/null; }
	local signal
	for signal in TERM KILL; do
		start berth run --overlay env.img "$BASE" sleep 600
		until is_copying; do kill -0 "$PID"; done
		kill -$signal "$PID"
		wait "$PID" || true
		await berth run --overlay env.img:ro "$BASE" true
		cmp env.img before.img
		await eval '! is_copying'
	done
}

@test "hard links stay whole through closed directories, and with --save" {
	new_overlay
	in_overlay 'mkdir -p /a/in /b /c; touch /a/in/f /a/urls.txt; ln /a/in/f /b/f; ln /b/f /c/f; chmod 0 /a/in; chmod 600 /a /c'
	prints '3 600' in_overlay 'echo v1 >/b/f; echo $(stat -c %h /b/f; stat -c %a /a)'
	in_overlay 'echo v2 >>/b/f' --root --save new.sif
	prints 'v1 v2 0' berth run -q --root new.sif sh -c 'echo $(cat /a/in/f; stat -c %a /a/in)'
}

@test "merge notices a newer name of a file that it would replace" {
	new_overlay
	in_overlay 'touch /a; ln /a /b'
	run -125 in_overlay 'echo 1 >/a; touch /.wh.x'
	local kept
	kept=$(find "$BERTH_SCRATCH" -name 'kept-*')
	rm "$kept/upper/.wh.x"
	in_overlay 'ln /a /c'
	run -125 berth overlay merge env.img "$kept"
	says '/a*--force'
}

@test "a removed file leaves a whiteout only if the image has it" {
	new_overlay
	local image
	berth pull -q -o app.sif "$APP"
	for image in "$APP" app.sif; do
		berth run -q --overlay env.img "$image" sh -c 'mkdir -p /p/d; touch /p/gone /p/kept /etc/mine /etc/os-release'
		berth run -q --overlay env.img "$image" rm -r /p/gone /p/d /etc/mine /etc/os-release
		equal "$(debugfs -R 'ls -p /upper/p' env.img 2>/dev/null | cut -d / -f 6 | sort | xargs)" '. .. kept'
		equal "$(debugfs -R 'ls -p /upper/etc' env.img 2>/dev/null | cut -d / -f 6 | sort | xargs)" '. .. os-release'
		run -1 berth run --overlay env.img:ro "$image" cat /etc/os-release
	done
}

@test "hard links in a SIF's overlay stay one file too" {
	need_fuse
	berth pull -q -o app.sif "$BASE"
	berth overlay create --size 64M app.sif
	berth run --writable app.sif sh -c 'touch /f; ln /f /h'
	prints v1 berth run --writable app.sif sh -c 'echo v1 >/f; cat /h'
}

@test "a change to one conda environment reaches neither another nor the cache" {
	new_overlay
	in_overlay 'mkdir -p /pkgs /a/conda-meta /b/conda-meta; touch /pkgs/urls.txt; echo v1 >/pkgs/f; ln /pkgs/f /a/f; ln /pkgs/f /b/f'
	in_overlay 'echo v2 >/a/f'
	prints $'v2\nv1\nv1' in_overlay 'cat /a/f /b/f /pkgs/f'
}

@test "a sparse file on a full disk keeps its files" {
	new_overlay
	mkdir small
	berth run --overlay env.img "$BASE" sh -c 'echo old >/a'
	run -0 on_host 'mount -t tmpfs -o size=8M tmpfs small' sh -c 'cp --sparse=always env.img small
		berth run --overlay small/env.img "$1" sh -c "echo new >/a; yes | head -c 9000000 >/b"; echo "status $?"; cp small/env.img .' - "$BASE"
	says 'left as it was*No space left' 'status 125'
	is_clean env.img
	equal "$(stored /a)" old
}

@test "a file that is dirty, damaged, truncated or replaced is named as such, and is not touched" {
	new_overlay
	berth run --overlay env.img "$BASE" touch /a
	cp env.img dirty.img
	debugfs -w -R dirty dirty.img 2>/dev/null
	cp env.img damaged.img
	debugfs -w -R 'sif /upper/a links_count 3' damaged.img 2>/dev/null
	head -c 1000000 env.img >short.img
	mkfs.ext4 -q ext4.img 8M >/dev/null
	mkfs.ext3 -q -d "$FIXTURES/oci/blobs" data.img 64M >/dev/null
	cksum ./*.img >sums
	refused 'it is dirty*e2fsck -f' berth run --overlay dirty.img "$BASE" true
	refused 'it is dirty' berth run --overlay dirty.img:ro "$BASE" true
	refused 'e2fsck finds errors*ref count' berth run --overlay damaged.img "$BASE" touch /b
	refused truncated berth run --overlay short.img "$BASE" true
	refused 'ext4*add :ro' berth run --overlay ext4.img "$BASE" true
	refused 'no directory upper' berth run --overlay data.img "$BASE" true
	refused 'only one overlay' berth run --overlay env.img --overlay damaged.img "$BASE" true
	refused '.wh.a cannot be stored' berth run --overlay env.img "$BASE" touch /.wh.a
	refused 'exists already' berth overlay create env.img
	refused 'from 64' berth overlay create --size 1M tiny.img
	refused 'needs FUSE' on_host 'mount -t tmpfs tmpfs /dev/shm; touch /dev/shm/x; chmod 0 /dev/shm/x; mount --bind /dev/shm/x /dev/fuse' \
		berth run --overlay env.img "$BASE" true
	refused 'fuse2fs*is not installed' on_host "mount --bind /dev/null $(command -v fuse2fs)" berth run --overlay env.img "$BASE" true
	chmod 400 env.img
	refused 'add :ro' berth run --overlay env.img "$BASE" true
	prints '' ours exec --overlay env.img "$BASE" test -e /a
	cksum ./*.img | diff - sums
	chmod 600 env.img
	refused 'replaced while the job ran' berth run --overlay env.img "$BASE" sh -c 'touch /b; mv env.img other.img; cp other.img env.img'
}

@test "one job writes or many read, and Apptainer sees the same lock" {
	need_apptainer
	new_overlay
	berth pull -q -o base.sif "$BASE"
	detach --overlay env.img:ro base.sif sleep 600
	berth run --overlay env.img:ro base.sif true
	refused 'in use by another job' berth run --overlay env.img base.sif true
	berth stop "$ID"
	detach --overlay env.img base.sif sleep 600
	refused 'in use by another job' berth run --overlay env.img:ro base.sif true
	run -255 apptainer exec --overlay env.img:ro base.sif true
	says 'currently in use'
	equal "$(planned '.. | .ext3_overlays? // empty | .[0].is_written' --overlay env.img base.sif true)" true
	berth stop "$ID"
	start apptainer exec --overlay env.img base.sif sh -c 'touch started; until [ -e done ]; do sleep 0.1; done'
	await test -e started
	run berth run --overlay env.img:ro base.sif true
	touch 'done'
	wait "$PID"
	says 'in use by another job'
}

@test "a job is checked for the queue while another writes to its file, and takes the file along" {
	new_overlay
	berth pull -q -o base.sif "$BASE"
	detach --overlay env.img base.sif sleep 600
	run -0 berth submit --scheduler slurm --dry-run --overlay env.img base.sif true
	says '--overlay*env.img'
	local submit=(berth submit -q --scheduler slurm --dry-run)
	refused 'only one task at a time' "${submit[@]}" --array 0-3 --overlay env.img base.sif true
	refused 'only one task at a time' "${submit[@]}" --tasks 2 --overlay env.img base.sif true
	refused 'name it only once' "${submit[@]}" --overlay env.img --overlay env.img:ro base.sif true
	"${submit[@]}" --array 0-3%1 --overlay env.img base.sif true
	"${submit[@]}" --array 0-3 --overlay env.img:ro base.sif true
}

@test "a queued or repeated job with --writable changes the SIF that was named" {
	new_overlay
	berth pull -q -o base.sif "$BASE"
	berth overlay create --size 64M base.sif
	mkdir "$T/bin"
	printf '#!/bin/sh\ncat >batch.sh; echo 42\n' >"$T/bin/sbatch"
	chmod +x "$T/bin/sbatch"
	PATH=$T/bin:$PATH berth submit --scheduler slurm --writable base.sif sh -c 'echo queued >>/log'
	prints '[]' berth image list --json
	sh batch.sh
	berth run --name twice --writable base.sif sh -c 'echo run >>/log'
	run -0 berth job rerun twice
	says 'base.sif is written to, and is used as it is now'
	prints $'queued\nrun\nrun' berth run base.sif cat /log
	refused 'is not the path of one' berth submit --dry-run --scheduler slurm --writable docker://127.0.0.1:1/tool true
}

@test "a library's SIF gets no overlay, and the one that it has is not written to" {
	new_overlay
	ln -s "$(berth pull -q --json "$BASE" | jq -r .path)" plain.sif
	refused "a library's image must not change*berth image export" berth overlay create --size 64M plain.sif
	berth image export plain.sif mine.sif
	berth overlay create --size 64M mine.sif
	local stored
	stored=$(berth pull -q --json mine.sif | jq -r .path)
	refused "a library's image must not change" berth run --writable "$stored" touch /new
	refused 'is not the path of one' berth run --writable "sha256:$(basename "$stored" .sif)" true
	refused 'it is a SIF*name it as the image' berth run --overlay mine.sif "$BASE" true
	berth run "$stored" true
	berth image verify
}

@test "a job whose fuse2fs has died does not succeed" {
	new_overlay
	berth run --overlay env.img "$BASE" sh -c 'echo 1 >/a'
	start berth run --overlay env.img:ro "$BASE" sh -c 'touch ready; until [ -e go ]; do sleep 0.1; done; cat /a; true' 2>errors
	await test -e ready
	local server
	server=$(pgrep -P "$(pgrep -P "$PID" -x berth-overlay)")
	kill -KILL "$server"
	await is_gone "$server"
	touch go
	finish
	equal "$status" 125
	grep -q 'could not read all of the overlay' errors
}

@test "--root's owners and closed files, and the overlay's scripts, reach later jobs" {
	new_overlay
	berth run -q --root --overlay env.img "$BASE" sh -ec 'mkdir -p /srv/db /.singularity.d/env; echo 1 >/srv/db/f; chown -R 12:34 /srv/db
		chmod 0 /srv/db/f; echo "export FROM=overlay" >/.singularity.d/env/95-mine.sh'
	prints '12:34 0 1 overlay' berth run -q --root --unshare pid --overlay env.img "$BASE" sh -c 'echo >>/srv/db/f; echo $(stat -c "%u:%g %a" /srv/db/f; cat /srv/db/f) $FROM'
	is_clean env.img
}

@test "a SIF's own overlay is read by default, changed with --writable, and kept in every copy" {
	need_apptainer
	berth pull -q -o ours.sif "$APP"
	cp ours.sif theirs.sif
	refused 'berth overlay create FILE.sif' berth run --writable ours.sif true
	new_overlay ours.sif
	refused 'has an overlay already' berth overlay create ours.sif
	apptainer overlay create theirs.sif
	apptainer sif list ours.sif | grep -q 'Ext3/Overlay'
	local seen file
	for file in theirs.sif ours.sif; do
		apptainer exec --writable $file sh -ec "${ROUNDS[0]}"
		seen=$(berth run --writable $file sh -ec "${ROUNDS[1]}; $LIST")
		prints "$seen" berth run $file sh -c "$LIST"
		prints "$seen" apptainer exec --writable $file sh -c "$LIST"
		berth image verify $file
	done
	prints "$seen" berth run -q --unpack ours.sif sh -c "$LIST"
	berth run -q --save saved.sif ours.sif true
	berth build -q --sandbox sandbox ours.sif
	printf 'Bootstrap: localimage\nFrom: ours.sif\n' >on.def
	berth build -q built.sif on.def
	berth image export -q ours.sif exported.tar
	for file in saved.sif ./sandbox built.sif exported.tar; do prints "$seen" berth run -q $file sh -c "$LIST"; done
	berth image export -q ours.sif copy.sif
	cmp ours.sif copy.sif
	ours -q build copy2.sif ours.sif
	cmp ours.sif copy2.sif
	refused 'leave out --unpack' berth run -q --unpack --writable ours.sif true
	debugfs -w -R dirty "ours.sif?offset=$(apptainer sif list ours.sif | awk -F '[|-]' '/Overlay/ { print $4 + 0 }')" 2>/dev/null
	refused 'it is dirty' berth run ours.sif true
	sh -c "e2fsck -fp ${output##*e2fsck -f }" || (($? == 1))
	prints "$seen" berth run ours.sif sh -c "$LIST"
	openssl genpkey -algorithm ed25519 -out key.pem
	berth sign -q --key key.pem saved.sif
	refused 'is signed' berth overlay create saved.sif
}

@test "--save makes one image of the base, its overlays of every kind, and the changes" {
	need_apptainer
	new_overlay
	berth pull -q -o app.sif "$APP"
	apptainer exec --overlay env.img app.sif sh -ec "${ROUNDS[0]}; rm -r /opt; mkdir /opt"
	mkdir layer packed
	berth run --overlay env.img:ro --overlay packed app.sif sh -ec 'echo 1 >/env/packed; ln /env/packed /env/twin; rm /env/same'
	chmod -R u+rwX packed
	mksquashfs packed packed.sqsh -quiet -no-progress
	berth run --overlay env.img:ro --overlay packed.sqsh --overlay layer app.sif sh -ec "${ROUNDS[1]}"
	cp env.img before.img
	local seen
	seen=$(berth run -q --overlay env.img --overlay packed.sqsh --overlay layer --save all.sif app.sif sh -ec "${ROUNDS[2]}; $LIST")
	prints "$seen" berth run all.sif sh -c "$LIST"
	cmp env.img before.img
	[[ ! -e layer/upper/env/holes ]]
	refused 'leave out :rw' berth run --overlay env.img:rw --save x.sif app.sif true
}
