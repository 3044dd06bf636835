#!/usr/bin/env bats
# Owners in a sandbox or a cache whose file system has no user attributes. A ramfs is such a one.
# shellcheck disable=SC2016 # what is in single quotes is for an inner shell
source "$BATS_TEST_DIRNAME/helpers.bash"

FILES=(/lab /lab/{file,twin,read-only,roots,link,roots-link})
OWNERS='5:6 7:8 7:8 9:9 0:0 3:4 0:0'
export SHOW="echo \$(stat -c %u:%g ${FILES[*]})"

make_owned_image() {
	berth run -q --root --save owned.sif "$BASE" sh -ec 'mkdir /lab; cd /lab; touch file read-only roots
		ln file twin; ln -s file link; chmod 440 read-only; chown 5:6 .; ln -s file roots-link
		chown 7:8 file; chown 9:9 read-only; chown -h 3:4 link'
}

# The script finds the ramfs at ram/.
with_ramfs() { # SCRIPT
	mkdir -p ram
	on_host 'mount -t ramfs ramfs ram' bash -ec "$1"
}

stored_in() { # SIF PATH...
	owners_in "$@" | tr / :
}

has_no_record() { # SIF
	run -0 contents_of "$1"
	[[ $output == *lab/file* && $output != *.berth-owners* ]]
}

@test "a sandbox has its image's owners, with attributes or without" {
	local box
	make_owned_image
	for box in box ram/box; do
		prints "$OWNERS"$'\n'"$OWNERS" with_ramfs "berth build -q --sandbox $box owned.sif
			berth run -q --root $box sh -c \"\$SHOW\"; berth run -q --root --writable $box sh -c \"\$SHOW\"
			berth build -q new.sif $box"
		prints "$OWNERS" stored_in new.sif "${FILES[@]}"
		has_no_record new.sif
	done
	[[ ! -e box/.berth-owners ]]
}

@test "owners in a sandbox without attributes follow chown, rename and removal" {
	make_owned_image
	prints $'character special file\n.berth-owners' with_ramfs 'berth build -q --sandbox ram/box owned.sif
		berth run --root --writable ram/box sh -ec "touch /new; chown 1:2 /new; mv /new /moved; mknod /null c 1 3
			rm /lab/read-only; touch /lab/read-only; chown 0 /lab/file" 2>&1
		berth run --writable ram/box mv /lab /renamed
		berth run --root ram/box stat -c %F /null
		ls -A ram/box | grep berth-; berth build -q new.sif ram/box'
	prints '1:2 5:6 0:8 0:0 3:4' stored_in new.sif /moved /renamed /renamed/{twin,read-only,link}
}

@test "they also follow what is renamed, replaced or removed outside a job" {
	local names='/moved /moved/read-only /moved/twin /moved/roots-link /out /lab/other /lab /lab/file' owners='5:6 9:9 7:8 0:0 7:8 3:4 0:0 0:0'
	make_owned_image
	prints "$owners"$'\n'"$owners"$'\n0:0 9:9' with_ramfs 'berth build -q --sandbox ram/box owned.sif; cd ram/box
		sed -i s/a/b/ lab/read-only; berth run -q --writable "$PWD" true
		mv lab moved; mv moved/file out; mkdir lab; mv moved/link lab/other; touch lab/file; cd ../..
		show="echo \$(stat -c %u:%g '"$names"')"
		berth run -q --root ram/box sh -c "$show"; berth build -q new.sif ram/box
		berth run -q --root --writable ram/box sh -c "$show"
		rm ram/box/out; mv -f ram/box/moved/{read-only,twin}; touch ram/box/new
		echo $(berth run -q --root ram/box stat -c %u:%g /new /moved/twin)'
	# shellcheck disable=SC2086
	prints "$owners" stored_in new.sif $names
}

@test "a copy of such a sandbox keeps its owners, also where there are attributes" {
	make_owned_image
	prints "$OWNERS" with_ramfs 'berth build -q --sandbox ram/box owned.sif; cp -a ram/box ram/copy; cp -a ram/box copy
		berth run -q --root --writable ram/copy sh -c "$SHOW"'
	prints "$OWNERS" berth run -q --root copy sh -c "$SHOW"
	berth run -q --root --writable copy chown 1 /lab/file
	[[ ! -e copy/.berth-owners ]]
	berth build -q new.sif copy
	prints "${OWNERS//7:8/1:8}" stored_in new.sif "${FILES[@]}"
}

@test "jobs and sessions in such a sandbox share its owners, and a killed job loses none" {
	need_new_proc
	make_owned_image
	prints $'1:8 2:0\n1:8 2:0\n7:8 0:0' with_ramfs 'berth build -q --sandbox ram/box owned.sif
		show="echo \$(stat -c %u:%g /lab/file /lab/roots)"
		unshare --user --map-current-user --pid --kill-child --mount-proc sh -ec "
			berth run -q --detach --name first --root --writable ram/box sleep 600 >/dev/null
			berth run -q --root --writable ram/box chown 1 /lab/file
			berth exec first chown 2 /lab/roots
			berth exec first sh -c \"\$0\"" "$show"
		test -d ram/box/.berth-owners-table
		berth build -q new.sif ram/box
		cp -a ram/box ram/copy
		berth run -q --root --writable ram/box sh -c "$show"
		test ! -e ram/box/.berth-owners-table
		for use in "run --root" "run --writable" "build -q copy.sif"; do
			berth $use ram/copy $(test "${use% *}" = run && echo true) 2>&1 | grep -q "copied during a job"
		done
		rm -r ram/copy/.berth-owners-table
		berth run -q --root --writable ram/copy sh -c "$show"'
	prints '1:8 2:0' stored_in new.sif /lab/{file,roots}
	has_no_record new.sif
}

@test "the list is written also if the sandbox was renamed, or has a closed directory" {
	prints $'.berth-owners\n8 0' with_ramfs "berth build -q --sandbox ram/box $BASE"'
		berth run -q --root --writable ram/box sh -ec "mkdir -p /z/y; touch /z/y/f; chown 8 /z/y/f; chmod 0 /z/y /z
			touch /ready; until test -e /go; do sleep 0.05; done" 2>&1 &
		until test -e ram/box/ready; do sleep 0.05; done
		mv ram/box ram/renamed; touch ram/renamed/go; wait $!
		ls -A ram/renamed | grep berth-
		berth run -q --root --writable ram/renamed sh -c "echo \$(stat -c %u /z/y/f; stat -c %a /z)"
		berth run -q --root ram/renamed true'
}

@test "a damaged list of owners is refused, and left as it is" {
	local entry id=0123456789abcdef
	local head="berth owners 1 $id\\00001"
	berth build -q --sandbox box "$BASE"
	for entry in "berth owners 2 $id\\0" "$head x 0 0 $id /a\\0" "$head 1 0 0 /a\\0" "$head 1 0 0 $id /../a\\0" "$head 1 0 0 $id /cut"; do
		printf %b "$entry" | tee saved >box/.berth-owners
		refused '.berth-owners is damaged*remove it' berth run --root box true
		refused '.berth-owners is damaged' berth run --writable box true
		refused '.berth-owners is damaged' berth build -q new.sif box
		cmp saved box/.berth-owners
	done
	printf %b "$head 2 0 0 $id /etc\\0" >box/.berth-owners
	prints 1:2 berth run -q --root box stat -c %u:%g /etc
}

@test "a job that saves a copy of such a sandbox leaves the list out" {
	make_owned_image
	with_ramfs 'berth build -q --sandbox ram/box owned.sif; BERTH_SCRATCH=$PWD/ram berth run -q --root --save new.sif ram/box true'
	has_no_record new.sif
	prints "$OWNERS" stored_in new.sif "${FILES[@]}"
}

@test "with a cache without attributes, a job sees the image's owners and saves the right ones" {
	local scratch
	make_owned_image
	for scratch in "$T/scratch" "$T/ram/scratch"; do
		rm -f new.sif
		prints "$OWNERS" with_ramfs "mkdir -p $scratch; export BERTH_CACHE=\$PWD/ram/cache BERTH_SCRATCH=$scratch"'
			berth run -q --unpack --root --save new.sif owned.sif sh -ec "$SHOW
				cd /lab; cp -p file copy; rm read-only; touch read-only; echo more >>file"'
		prints '5:6 7:8 7:8 7:8 0:0' stored_in new.sif /lab /lab/{file,twin,copy,read-only}
	done
}
