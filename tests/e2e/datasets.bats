#!/usr/bin/env bats
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"

make_datasets() {
	mkdir -p "$T"/datasets/{plain,mounted} "$T/elsewhere/big"
	echo 1 >"$T/datasets/plain/data"
	echo 2 >"$T/elsewhere/big/data"
}

@test "/nfs/datasets is /datasets, read-only, and its own path works too" {
	make_datasets
	mkdir "$T/root"
	run -1 on_host "cd '$T/root'; mount -t tmpfs tmpfs .; cd '$T/root'
		for top in /*; do
			if [[ -L \$top ]]; then cp -P \$top .
			elif [[ -d \$top && \$top != /nfs ]]; then mkdir .\$top; mount --rbind \$top .\$top; fi
		done
		mkdir -p nfs/datasets old; mount --bind '$T/datasets' nfs/datasets
		pivot_root . old; cd '$PWD'" env -u BERTH_DATASETS berth run "$BASE" \
		sh -c 'cat /datasets/plain/data /nfs/datasets/plain/data; touch /datasets/plain/x'
	says $'1\n1\n' 'Read-only file system'
}

@test "a mount below the datasets is there and read-only, also without mount_setattr" {
	make_datasets
	local call
	for call in acct mount_setattr; do
		run -1 on_host "mount -t tmpfs -o nosuid,nodev,noexec tmpfs '$T/datasets/mounted'
			echo 3 >'$T/datasets/mounted/data'" refuse $call 38 berth run "$BASE" \
			sh -c 'cat /datasets/mounted/data; touch /datasets/mounted/x'
		says $'3\n' 'Read-only file system'
	done
}

@test "what is mounted below the datasets later does not arrive writable" {
	make_datasets
	run -1 on_host "mount --bind '$T/datasets' '$T/datasets'; mount --make-shared '$T/datasets'
		(until [[ -e ready ]]; do sleep 0.05; done; mount -t tmpfs tmpfs '$T/datasets/mounted'; touch go) &" \
		berth run "$BASE" sh -c 'touch ready; until [ -e go ]; do sleep 0.05; done; touch /datasets/mounted/x'
	says 'Read-only file system'
}

@test "a dataset that is a link works and is read-only, wherever it leads" {
	make_datasets
	ln -s "$T/elsewhere/big" "$T/datasets/absolute"
	ln -s ../elsewhere/big "$T/datasets/relative"
	ln -s "$T/datasets/plain" "$T/datasets/inward"
	ln -s /absent "$T/datasets/dangling"
	local workdir
	for workdir in . "$T"; do
		run -1 berth run -w "$workdir" "$BASE" \
			sh -c 'cd /datasets; echo $(cat absolute/data relative/data inward/data); touch absolute/x'
		says '2 2 1' 'Read-only file system'
	done
}

@test "--dataset shows only those named, and a mistyped one gets the nearest name" {
	make_datasets
	prints plain berth run --dataset plain --report report "$BASE" ls /datasets
	prints plain jq -r '.datasets[].name' report
	run -1 berth run --dataset plain "$BASE" mkdir /datasets/new
	says 'Read-only file system'
	refused 'did you mean plain' berth run --dataset plian "$BASE" true
	refused 'not a path' berth run --dataset ../elsewhere "$BASE" true
}

@test "a job that runs inside a dataset's directory still sees /datasets read-only" {
	make_datasets
	run -1 berth run -w "$T/datasets/plain" "$BASE" sh -c 'touch here; touch /datasets/plain/there'
	[[ -e $T/datasets/plain/here && ! -e $T/datasets/plain/there ]]
}

@test "a host without datasets is no error" {
	prints '' berth run "$BASE" test ! -e /datasets
}

@test "a NumPy job reads a dataset and leaves its result" {
	mkdir -p "$T/datasets/numbers"
	seq 100 >"$T/datasets/numbers/data.txt"
	echo 'python3 -c "import numpy; print(numpy.loadtxt(\"/datasets/numbers/data.txt\").sum())" >sum' >job.sh
	prints '' berth run "${HOSTLIKE[@]}" job.sh
	equal "$(<sum)" 5050.0
}

@test "a dead mount below the datasets hangs neither a job, nor the list, nor the doctor" {
	need_fuse
	make_datasets
	local call host="exec 9<>/dev/fuse; mount -i -c -t fuse -o fd=9,rootmode=40000,user_id=0,group_id=0 dead '$T/datasets/mounted'"
	local job=(berth run "$BASE" cat /datasets/plain/data)
	prints 1 on_host "$host" timeout 20 "${job[@]}"
	berth dataset publish -q set "$T/elsewhere/big"
	for call in acct mount_setattr; do prints 1 on_host "$host" timeout 20 refuse $call 38 "${job[@]}"; done
	ln -s mounted/inner "$T/datasets/linked"
	run -0 on_host "$host" timeout 20 "${job[@]}"
	says 'goes without the dataset linked' $'\n1'
	prints 1 on_host "$host" timeout 20 berth run --dataset plain "$BASE" cat /datasets/plain/data
	run -0 on_host "$host" timeout 20 berth dataset list
	says linked mounted
	run -0 on_host "$host" timeout 20 berth doctor
	says 'datasets/mounted has not answered' umount
}

@test "several roots and named directories make one /datasets, and the first of a name counts" {
	make_datasets
	mkdir -p "$T"/second/{plain,other}
	echo 3 | tee "$T"/second/{plain,other}/data
	configure "\"datasets\": [\"$T/datasets\", \"$T/absent\", \"$T/second\"], \"extra_datasets\": {\"named\": \"$T/elsewhere/big\"}"
	unset BERTH_DATASETS
	run -1 berth run "$BASE" sh -c "cd /datasets; echo \$(cat plain/data named/data $T/second/other/data); touch named/x"
	says '1 2 3' 'Read-only file system'
	BERTH_DATASETS=$T/second:$T/datasets prints 3 berth run --dataset plain "$BASE" cat /datasets/plain/data
	berth dataset publish -q other "$T/second/other"
	[[ -d $T/second/.berth/other/1 ]]
}
