#!/usr/bin/env bats
# These tests run as root, to act as several users of one NFS export with root_squash. See guest.sh.
source "$BATS_TEST_DIRNAME/../e2e/helpers.bash"

ADMINS=5000 MEMBERS=5001 BASE=$FIXTURES/root.squashfs

as() { # UID GROUPS COMMAND...
	(cd /mnt/scratch && BERTH_CACHE=/mnt/scratch/cache-$1 HOME=/ setpriv --reuid "$1" --regid "$1" --groups "$2" "${@:3}")
}

prepare() { # NAME
	export BERTH_DATASETS=/mnt/nfs4/$1 BERTH_CONFIG=/dev/null
	install -d -m 775 -o 6001 -g $ADMINS "/mnt/scratch/export/$1"
	install -d -m 755 /mnt/scratch/source
	echo secret >/mnt/scratch/source/text
}

@test "root is squashed, and is told so" {
	prepare squashed
	refused 'under root_squash root may not' berth dataset publish set /mnt/scratch/source
}

@test "two administrators' accounts share one catalog" {
	prepare shared
	as 6001 $ADMINS berth dataset publish set source
	run -0 as 6002 $ADMINS berth dataset publish set source
	says 'published set@2'
	as 6002 $ADMINS berth dataset publish other source
	as 6002 $ADMINS berth dataset retire set@1
	refused 'have uid 6001 delete it' as 6002 $ADMINS berth dataset retire --delete set@1
	as 6001 $ADMINS berth dataset retire --delete set@1
	refused 'use an account that may write there' as 6003 6003 berth dataset retire set@2
	prints secret as 6003 6003 berth run "$BASE" cat /datasets/set/text
}

@test "only the group reads a dataset that is for a group, plain or packed" {
	prepare closed
	local name
	as 6001 $ADMINS,$MEMBERS berth dataset publish --group $MEMBERS plain source
	as 6001 $ADMINS,$MEMBERS berth dataset publish --group $MEMBERS --pack packed source
	for name in plain packed; do
		prints secret as 6003 $MEMBERS berth run "$BASE" cat "/datasets/$name/text"
		prints '' as 6004 6004 berth run "$BASE" ls /datasets
		refused "only the group $MEMBERS may read it" as 6004 6004 berth run --dataset $name "$BASE" true
		run ! as 6004 6004 ls "$BERTH_DATASETS/$name/"
	done
}

@test "a copy for all serves other users, but only those who may read its dataset" {
	prepare warmed
	export BERTH_CONFIG=/mnt/scratch/warmed.json
	local copy
	echo '{"shared_cache": "/mnt/scratch/local-disk/shared"}' >"$BERTH_CONFIG"
	install -d -m 755 -o 6001 /mnt/scratch/local-disk
	as 6001 $ADMINS berth dataset publish --pack open source
	as 6001 $ADMINS,$MEMBERS berth dataset publish --group $MEMBERS --pack closed source
	copy=$(as 6001 6001 berth warm --for-all --json --dataset open | jq -r '.[0].path')
	prints "$copy" as 6004 6004 sh -c 'berth warm -q --json --dataset open | jq -r ".[0].path"'
	prints secret as 6004 6004 berth run --dataset open "$BASE" cat /datasets/open/text
	copy=$(as 6001 $MEMBERS berth warm --for-all --json --dataset closed | jq -r '.[0].path')
	prints "640 $MEMBERS" stat -c '%a %g' "$copy"
	refused 'cannot be written to' as 6004 6004 berth warm --for-all --dataset open
}

@test "another user's job is neither listed, joined nor stopped, and does not take the name" {
	prepare jobs
	as 6001 6001 berth run --detach --name trainer "$BASE" sleep 600 3>&-
	prints '[]' as 6002 6002 berth ps --json
	refused "is another user's" as 6002 6002 berth exec trainer true
	refused "is another user's" as 6002 6002 berth stop trainer
	as 6002 6002 berth run --name trainer "$BASE" true
	as 6001 6001 berth stop trainer
}

# This test comes last, as it stops the server.
@test "a job starts though the server of a linked dataset is down" {
	prepare dead
	mkdir -p /mnt/scratch/local/{plain,mounted}
	echo alive >/mnt/scratch/local/plain/text
	mount -t nfs -o vers=3,nosharecache,actimeo=0,nolock 127.0.0.1:/mnt/scratch/export /mnt/scratch/local/mounted
	ln -s mounted/auto /mnt/scratch/local/linked
	rpc.nfsd 0
	BERTH_DATASETS=/mnt/scratch/local run -0 as 6003 6003 timeout 60 berth run "$BASE" cat /datasets/plain/text
	says 'goes without the dataset linked' alive
}
