#!/usr/bin/env bats
# berth build --sandbox, and --writable on such a directory.
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"

ours() {
	"$PREFIX/libexec/berth/compat/apptainer" "$@"
}

listing() { # DIRECTORY
	(cd "$1" && find . -printf '%p %M %l\n' -type f -exec cksum {} + | sort)
}

@test "a sandbox has what the image has, and a SIF that is built from it has its changes" {
	berth build -q --sandbox box "$APP"
	prints '[one $two]' berth run ./box
	prints "$(berth run "$APP" sh -c 'echo "$AWKWARD"')" berth run ./box sh -c 'echo "$AWKWARD"'
	berth run -q --root --writable ./box sh -ec 'mv /opt/app /opt/moved; echo 1 >/opt/a; ln /opt/a /opt/b; echo 2 >/closed; chown 7:8 /closed /opt/a; chmod 0 /closed
		echo "new:x:5:5::/:/bin/sh" >>/etc/passwd'
	[[ -d box/opt/moved ]]
	berth build -q changed.sif box
	equal "$(stat -c %a box/closed)" 0
	prints '1 2 5' berth run -q --root changed.sif sh -c 'test ! -e /opt/app && echo $(cat /opt/b /closed; id -u new)'
	berth build -q --sandbox again changed.sif
	[[ again/opt/a -ef again/opt/b ]]
	prints 7:8 berth run -q --root ./again stat -c %u:%g /opt/b
	equal "$(find . -maxdepth 1 | sort | xargs)" '. ./again ./box ./changed.sif'
}

@test "a sparse file of a sandbox keeps its bytes in a SIF, and its holes in another sandbox" {
	berth build -q --sandbox box "$BASE"
	echo start >box/holes
	truncate -s 50000001 box/holes
	echo middle >>box/holes
	truncate -s 90000003 box/holes
	berth build -q lab.sif box
	berth run lab.sif cat /holes | cmp - box/holes
	berth build -q --sandbox again box
	cmp {again,box}/holes
	(($(stat -c %b again/holes) < 10000))
}

@test "a SIF that is written into its own sandbox does not hold its unfinished self" {
	berth build -q --sandbox box "$BASE"
	berth build -q box/lab.sif box
	run -0 berth run box/lab.sif ls -A /
	says bin
	never_says .berth-partial
}

@test "a definition file and a Dockerfile give a sandbox too" {
	berth pull -q -o base.sif "$BASE"
	printf '%s\n' 'Bootstrap: localimage' 'From: base.sif' %post 'echo def >/made' %environment 'export A=1' >lab.def
	prints 'berth: built box' bash -c 'berth build --sandbox box lab.def 2>&1 | grep built'
	prints 'def 1' berth run ./box sh -c 'echo $(cat /made) $A'
	mkdir context
	printf 'FROM %s\nENV A=2\nRUN echo docker >/made\n' "$PWD/base.sif" >context/Dockerfile
	berth build -q --sandbox other context
	touch other/Dockerfile
	berth build -q --sandbox copy other
	refused 'absent.def*No such file' berth build --sandbox third absent.def
	prints 'docker 2' berth run ./copy sh -c 'echo $(cat /made) $A'
}

@test "berth's mount points and files leave no trace, however the job ends" {
	berth build -q --sandbox box "$BASE"
	mkdir -p box/etc/apt/apt.conf.d "$BERTH_DATASETS/set" data
	ln -sf /run/absent box/etc/resolv.conf
	rm -r box/etc/hosts box/home box/tmp
	chmod 555 box/etc
	echo key >secret
	listing box >before
	local binds=(-b secret:/run/keys/secret -b data:/mnt/deep/data)
	prints "key $(id -un) $PWD" berth run --writable "${binds[@]}" ./box sh -ec 'cmp /etc/hosts "$1"; touch /tmp/x
		echo $(cat /run/keys/secret; id -un; pwd)' - "$(cp /etc/hosts . && echo hosts)"
	run -1 berth run --writable ./box sh -c 'echo mine >>/etc/passwd'
	says 'Read-only'
	run -0 berth run -q --root --writable ./box cat /etc/apt/apt.conf.d/99-berth
	run -127 berth run --writable "${binds[@]}" ./box absent
	ours exec --writable --contain -B data:/mnt/data box true
	listing box | diff before -
	detach --writable "${binds[@]}" ./box sleep 600
	berth exec "$ID" test -e /run/keys/secret
	kill -KILL "$PID"
	await test ! -e box/.berth-mount-points
	listing box | diff before -
}

@test "jobs share a sandbox, and the last cleans up, also for one that was killed outright" {
	berth build -q --sandbox box "$BASE"
	berth build -q before.sif box
	mkdir data
	echo 1 >data/file
	detach --writable -b data:/mnt/data ./box sleep 600
	berth run --writable -b data:/mnt/data ./box sh -c 'echo 2 >/shared'
	prints '1 2' berth exec "$ID" sh -c 'echo $(cat /mnt/data/file /shared); rm /shared'
	pgrep -P "$PID" -x job-guard | xargs kill -KILL
	kill -KILL "$PID"
	await is_gone "$PID"
	[[ -d box/mnt/data ]]
	berth build -q after.sif box
	diff <(contents_of before.sif) <(contents_of after.sif)
	cleans_up() { berth run --writable ./box true && [[ ! -e box/mnt/data && ! -e box/.berth-mount-points ]]; }
	await cleans_up
	berth run --writable -b data:/srv/data ./box touch /srv/mine
	equal "$(ls box/srv)" mine
}

@test "Apptainer runs, changes and packs berth's sandbox, and berth Apptainer's" {
	need_apptainer
	berth pull -q -o app.sif "$APP"
	ours build --sandbox ours.dir app.sif
	apptainer build --sandbox theirs.dir app.sif
	local box
	for box in ours.dir theirs.dir; do
		ours exec --writable $box sh -c 'echo 1 >/a'
		apptainer exec --writable --no-home --pwd / $box sh -c 'echo 2 >>/a' 2>/dev/null
		apptainer build -F theirs.sif $box
		ours build -F ours.sif $box
		prints $'1\n2' ours exec theirs.sif cat /a
		prints $'1\n2' apptainer exec ours.sif cat /a
	done
}

@test "nothing of the user's is replaced by a sandbox, and nothing of berth's is changed in place" {
	mkdir project empty layer
	echo work >project/file
	refused 'is no sandbox' berth build --sandbox project "$BASE"
	run -255 ours build --force --sandbox project "$FIXTURES/root.squashfs"
	says 'is no sandbox'
	[[ -e project/file ]]
	refused 'the form is' berth build --sandbox box x.sif "$BASE"
	refused 'image' berth build --sandbox box ./absent.sif
	[[ ! -e box ]]
	berth build -q --sandbox empty/ "$BASE"
	refused 'remove it first' berth build --sandbox empty "$BASE"
	touch empty/old
	ours build --force --sandbox empty "$FIXTURES/root.squashfs"
	[[ ! -e empty/old ]]
	refused 'neither a directory nor a SIF' berth run -q --writable "$BASE" true
	refused 'is no sandbox' berth run --writable "$(echo "$BERTH_CACHE"/*/trees/*/root*)" true
	refused 'leave out --overlay' berth run --writable --overlay layer:ro ./empty true
	refused 'leave out --writable' berth run --writable --save x.sif ./empty true
	refused 'contradict' berth run --writable --read-only ./empty true
	chmod 555 empty
	refused 'a copy of your own' berth run --writable ./empty true
}

@test "a new file in a directory that the host has too draws no advice to bind it" {
	berth build -q --sandbox box "$BASE"
	mkdir -p "$T/both" "box$T/both"
	prints '' berth run --writable box touch "$T/both/new"
	[[ -e box$T/both/new ]]
}

@test "a build from a directory that is no sandbox does not speak of a pull" {
	mkdir empty
	run -125 berth build out.sif ./empty
	says "out.sif from $PWD/empty: this directory is neither"
}
