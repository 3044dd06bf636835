#!/usr/bin/env bats
# On real NFS with root_squash, and a kernel older than the host's. See guest.sh.
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/../e2e/helpers.bash"

DATA='from the second layer'

# Each cache stands for a node.
library_works() { # DIRECTORY
	local node pids=()
	export BERTH_LIBRARY=$1
	start_stand_in
	for node in 1 2 3; do
		BERTH_CACHE=$T/node$node start berth pull -q "$REGISTRY/ok:app"
		pids+=("$PID")
	done
	for pid in "${pids[@]}"; do wait "$pid"; done
	equal "$(grep -c /blobs/ "$T/requests")" 5 # the config three times, and each layer once
	kill "$SERVER"
	equal "$(files_in "$1")" 3
	prints "$DATA" berth run --report report "$REGISTRY/ok:app" cat /opt/app/data
	prints 'the library mounted' jq -r '.image | "\(.origin) \(.access)"' report
	prints "$DATA" berth run --unpack "$REGISTRY/ok:app" cat /opt/app/data
	berth image verify
	berth image remove -q "$REGISTRY/ok:app"
	equal "$(files_in "$1")" 0
}

@test "the library on NFS 4.2: pulls at once fetch once, and offline nodes run it" {
	library_works /mnt/nfs4/tester/library4
}

@test "the same on NFS 3" {
	library_works /mnt/nfs3/tester/library3
}

@test "on NFS a killed pull is taken over, and its partial file is swept" {
	export BERTH_LIBRARY=/mnt/nfs4/tester/killed
	start_stand_in
	start berth pull -q "$REGISTRY/slow:app"
	await grep -qs /blobs/ "$T/requests"
	touch "$T/requests.go"
	await compgen -G "$BERTH_LIBRARY/images/.berth-partial-*"
	kill -KILL "$PID"
	finish
	berth pull -q "$REGISTRY/slow:app"
	equal "$(files_in "$BERTH_LIBRARY")" 3
}

@test "with scratch on NFS 3, owners are saved, and a new file does not get a removed one's" {
	run -0 env BERTH_SCRATCH=/mnt/nfs3/tester berth run -q --root --save new.sif "$BASE" sh -ec 'touch /given /old; chown 5:6 /given /old
		inode=$(stat -c %i /old); rm /old
		for i in $(seq 200); do touch /f$i; test "$(stat -c %i /f$i)" != "$inode" || break; done
		echo "inode $inode, then $(stat -c %i /f$i) after $i files"; mv /f$i /new; test "$(stat -c %i /new)" = "$inode"; echo $(stat -c %u:%g /given /new)'
	says '5:6 0:0'
	prints '5:6 0:0' berth run -q --root new.sif sh -c 'echo $(stat -c %u:%g /given /new)'
}

@test "a job with its home, directory, script and datasets on NFS" {
	export HOME=/mnt/nfs4/tester BERTH_DATASETS=/mnt/nfs4/auto
	mkdir -p ~/project
	cd ~/project
	printf 'cat /datasets/one/data >result\r\ntouch /kept\r\n' >job.sh
	berth run -q --keep kept "$BASE" job.sh
	equal "$(<result)" automounted
	[[ -e kept/kept ]]
}

@test "a bind and datasets that the automounter has yet to mount" {
	run -1 grep ' /mnt/auto/' /proc/mounts
	prints automounted berth run -b /mnt/auto/one:/x "$BASE" cat /x/data
	run -1 grep ' /mnt/auto/two' /proc/mounts
	BERTH_DATASETS=/mnt/auto run -1 berth run "$BASE" sh -c 'cat /datasets/two/data; touch /datasets/two/x'
	says automounted 'Read-only file system'
}

@test "scratch is put on a local disk when the scheduler's TMPDIR is on NFS" {
	run -0 env SLURM_JOB_ID=1 TMPDIR=/mnt/nfs4/tester berth run --dry-run "$BASE" true
	says "\"scratch\": \"$BERTH_CACHE/"
	prints '' berth run "$APP" rm -r /opt/app
}

publishing_works() { # DIRECTORY
	export BERTH_DATASETS=$1
	mkdir -p "$1/adopted" source/deep
	echo one | tee source/{text,deep/same} "$1/adopted/text"
	berth dataset publish set source
	berth dataset publish --pack packed source
	berth dataset publish adopted "$1/adopted"
	start berth run "$BASE" sh -c 'touch ready; until [ -e go ]; do sleep 0.2; done; cd /datasets; cat set/text packed/text adopted/text >$OLDPWD/seen'
	await test -e ready
	echo two >source/text
	berth dataset publish set source
	berth dataset publish --pack packed source
	berth dataset publish adopted source
	prints $'two\ntwo\ntwo' berth run "$BASE" sh -c 'cd /datasets; cat set/text packed/text adopted/text'
	touch go
	finish
	equal "$(xargs <seen)" 'one one one'
	equal "$(stat -c %h "$1/set/deep/same")" 2
	berth dataset verify set@1 set packed adopted@1 adopted
	berth dataset retire set@1
	berth dataset retire --delete set@1
	prints '' find "$1" -name '.nfs*' -o -name '.draft*'
}

@test "publishing, adopting and packing on NFS 4.2, under a running job" {
	publishing_works /mnt/nfs4/tester/datasets4
}

@test "publishing on NFS 3" {
	publishing_works /mnt/nfs3/tester/datasets3
}

@test "the doctor knows NFS, and makes a cgroup where one is delegated" {
	BERTH_SCRATCH=/mnt/nfs4/tester run -0 env PATH=/absent "$PREFIX/bin/berth" doctor
	says 'limited  scratch *nfs4' 'limited  overlay' 'ok       cgroups *one was made'
}

@test "an overlay on NFS can be read and not written, and an image is saved there" {
	cd /mnt/nfs4/tester
	mkdir -p layer/opt
	echo added >layer/opt/file
	refused 'such as NFS' berth run --overlay layer "$BASE" true
	prints added berth run --overlay layer:ro "$BASE" cat /opt/file
	berth run -q --root --save saved.sif "$APP" sh -c 'rm -r /opt/app; mkdir /opt/app; echo new >/opt/app/only'
	prints only berth run saved.sif ls /opt/app
}

@test "on NFS a profile is written, and later jobs read the image and the datasets from the node" {
	local name
	export BERTH_LIBRARY=/mnt/nfs4/tester/learning BERTH_DATASETS=/mnt/nfs3/tester/staged
	local image=/mnt/nfs4/tester/learning.sif
	local describe=(sh -c 'for name in /data /datasets/*; do ./describe-tree.sh $name; done')
	mkdir "$BERTH_DATASETS"
	cp -a "$FIXTURES/root" "$HERE/describe-tree.sh" .
	python3 "$HERE/varied_tree.py" root/data 1
	berth pull -q -o $image ./root
	berth dataset publish -q --pack packed root/data/d1
	cp -a root/data/d2 "$BERTH_DATASETS/by-hand"
	berth run $image "${describe[@]}" >cold
	equal "$(files_in "$BERTH_LIBRARY/profiles")" 1
	berth warm -q --dataset packed $image
	run -0 berth run -v $image true
	says 'of hot files'
	berth run -q --stage --dataset packed --dataset by-hand $image "${describe[@]}" | diff cold -
	# The change is made behind the client's back, as from another node.
	for name in /mnt/scratch/export/tester/staged/by-hand/f*; do [[ ! -w $name ]] || break; done
	echo changed >"$name"
	prints changed berth run -q --stage --dataset by-hand $image cat "/datasets/by-hand/${name##*/}"
}

@test "an overlay file on NFS 3 and 4.2 takes one writer, and is clean afterwards" {
	local file
	for file in /mnt/nfs3/tester/three.img /mnt/nfs4/tester/four.img; do
		berth overlay create --sparse --size 64M $file
		detach --overlay $file "$BASE" sleep 600
		refused 'in use by another job' berth run --overlay $file:ro "$BASE" true
		berth exec "$ID" sh -c 'seq 100000 >/numbers'
		berth stop "$ID"
		e2fsck -fn $file
		prints 100000 berth run --overlay $file:ro "$BASE" tail -n 1 /numbers
	done
}

@test "a sandbox on NFS is changed in place, and keeps none of berth's mount points" {
	local box=/mnt/nfs4/tester/sandbox
	berth build -q --sandbox $box "$BASE"
	mkdir data
	berth run --writable -b data:/only/here $box sh -c 'echo changed >/file'
	equal "$(<$box/file)" changed
	[[ ! -e $box/only && ! -e $box/.berth-mount-points ]]
}

@test "a sandbox on NFS 3 keeps its owners, also in a copy" {
	local box=/mnt/nfs3/tester/owned
	berth build -q --sandbox $box "$BASE"
	berth run --root --writable $box sh -ec 'mkdir /lab; touch /lab/given /old; chmod 440 /lab/given; chown 5:6 /lab/given /old; rm /old; touch /new'
	berth run --writable $box mv /lab /moved
	mv $box/moved/given $box/given
	prints 5:6 berth run -q --root $box stat -c %u:%g /given
	mv $box/given $box/moved/by-hand
	berth run --writable $box true
	cp -a $box $box-copy
	berth build -q owned.sif $box-copy
	prints '5:6 0:0' berth run -q --root owned.sif sh -c 'echo $(stat -c %u:%g /moved/by-hand /new)'
}

# Each task is started as Slurm would start the batch script of berth submit. All end together.
@test "the history on NFS takes the records of an array's 200 tasks at once" {
	local index pids=()
	export XDG_STATE_HOME=/mnt/nfs4/tester/state
	configure "$PATIENT"
	mkdir bin
	printf '#!/bin/sh\ncat >script; echo 1000\n' >bin/sbatch
	printf '#!/bin/sh\n' >bin/squeue
	chmod +x bin/*
	PATH=$PWD/bin:$PATH
	berth submit -q --array 1-200 "$FIXTURES/root" sh -c ': >started.$BERTH_ARRAY_INDEX; read -r _ <go; exit $((BERTH_ARRAY_INDEX == 77))'
	mkfifo go
	exec 8<>go
	for index in {1..200}; do
		SLURM_JOB_ID=$((1000 + index)) SLURM_ARRAY_JOB_ID=1000 SLURM_ARRAY_TASK_ID=$index start sh script 8>&-
		pids+=("$PID")
		await test -e "started.$index"
	done
	printf '\n%.0s' {1..200} >&8
	for PID in "${pids[@]}"; do finish; done
	prints '[{"completed":199,"failed":1}]' sh -c 'berth job list --json | jq -c "map(.tasks)"'
	prints 200 sh -c 'cat "$XDG_STATE_HOME"/berth-jobs/*.json | jq -s "map(select(.complete)) | length"'
}

@test "on NFS an array's tasks share a snapshot, and their results and moves reach the directory" {
	source "$BATS_TEST_DIRNAME/../e2e/history.bash"
	export HOME=/mnt/nfs4/tester
	mkdir ~/snapshots
	cd ~/snapshots
	use_pbs torque
	make_project
	echo old >model
	echo '[ $BERTH_ARRAY_INDEX = 2 ] || mv model model.old' >>job.sh
	berth submit -q --snapshot --array 1-2 "$FIXTURES/root" job.sh
	echo 'VERSION=edited' >lib/code.sh
	pbs_run
	equal "$(cat result1 result2 model.old | xargs)" 'committed committed old'
	[[ ! -e model && ! -e .berth-snapshots ]]
}
