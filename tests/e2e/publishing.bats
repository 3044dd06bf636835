#!/usr/bin/env bats
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"

make_source() {
	mkdir -p "$BERTH_DATASETS" source/{empty,deep/er}
	echo one >source/text
	seq 400000 >source/deep/large
	printf '#!/bin/sh\necho ran\n' >source/tool
	: >source/deep/er/nothing
	echo odd >source/$'new\nline \\ é'
	truncate -s 3M source/sparse
	ln -s ../text source/deep/link
	chmod 700 source/tool source/deep && chmod 600 source/text
}

publish() {
	berth dataset publish -q "$@"
}

in_job() { # SCRIPT [OPTION...]
	berth run "${@:2}" "$BASE" sh -ec "$1"
}

# Kills berth as it makes the Nth such call.
killed_at() { # CALL N COMMAND...
	ASAN_OPTIONS=detect_leaks=0 strace -qq -o /dev/null -e trace="$1" -e inject="$1:signal=KILL:when=$2" "${@:3}"
}

@test "a published directory is the same, readable by all and read-only, with a manifest for sha256sum" {
	make_source
	(umask 077 && publish --description 'Some text' --licence CC0 set source)
	diff -r --no-dereference source "$BERTH_DATASETS/set/"
	prints '' find "$BERTH_DATASETS/set/" ! -type l \( -perm /222 -o ! -perm -444 \)
	prints '' find "$BERTH_DATASETS/.berth" -type d ! -perm -555
	prints 'one ran set/deep/er/nothing' in_job 'cd /datasets; echo $(cat set/deep/link; set/tool; find set -name nothing)'
	(cd "$BERTH_DATASETS/set" && sha256sum --quiet --strict -c "$BERTH_DATASETS/.berth/set/1/SHA256SUMS")
	(($(du -k "$BERTH_DATASETS/set/sparse" | cut -f 1) < 100))
	equal "$(berth dataset show --json set | jq -c '[.version, .description, .license, .files]')" '["1","Some text","CC0",7]'
}

@test "tar and zip archives give what their directory gives, plain and packed" {
	need_fuse
	make_source
	ln source/text source/twin
	mv source/new* source/é # in a zip, a backslash parts directories
	publish plain source
	tar -C source -czf all.tgz .
	tar -C source --zstd -cf all.zst .
	(cd source && zip -qry ../all.zip .)
	local archive
	for archive in all.tgz all.zst all.zip; do
		publish "$archive" "$archive"
		publish --pack "packed-$archive" "$archive"
		diff -r --no-dereference source "$BERTH_DATASETS/$archive/"
		diff <(sort "$BERTH_DATASETS"/.berth/plain/1/SHA256SUMS) <(sort "$BERTH_DATASETS/.berth/packed-$archive/1/SHA256SUMS")
		in_job "diff -r source /datasets/packed-$archive; /datasets/packed-$archive/tool"
	done
	berth dataset verify
}

@test "a new version shares unchanged files, inherits its description, and the old one can be pinned" {
	make_source
	publish --description first set source
	echo two >source/text
	sed -i '$s/400000/999999/' source/deep/large
	cp source/sparse source/more
	publish --version 2.0 set source
	local store=$BERTH_DATASETS/.berth/set
	[[ $store/1/data/sparse -ef $store/2.0/data/sparse && ! $store/1/data/text -ef $store/2.0/data/text ]]
	diff -r --no-dereference source "$BERTH_DATASETS/set/"
	prints two in_job 'cat /datasets/set/text' --report report
	prints 'set 2.0' jq -r '.datasets[] | "\(.name) \(.version)"' report
	prints one in_job 'cat /datasets/set/text' --dataset set@1
	berth dataset verify set@1 set
	run -0 berth dataset list
	says 'set *2.0 *8 *MiB *first'
	refused 'version 1 exists' publish --version 1 set source
	refused 'it has 1, 2.0' in_job true --dataset set@3
	refused 'did you mean set' in_job true --dataset sat@1
	refused 'has version 1 at that path' in_job true --dataset set@1 --dataset set
}

keeps_its_version() { # [OPTION OF PUBLISH]
	rm -f ready go
	echo old >source/text
	publish "$@" --version "old$1" set source
	start in_job 'touch ready; until [ -e go ]; do sleep 0.05; done; cat /datasets/set/text >seen'
	await test -e ready
	echo new >source/text
	publish "$@" --version "new$1" set source
	berth dataset retire -q "set@old$1"
	prints new in_job 'cat /datasets/set/text'
	berth dataset retire -q "set@new$1"
	touch go
	finish
	equal "$status $(<seen)" '0 old'
}

@test "a running job keeps its version through a publish and a retire" {
	need_fuse
	make_source
	keeps_its_version
	keeps_its_version --pack
}

@test "the same among so many datasets that they are links, beside some that were put there by hand" {
	need_fuse
	mkdir -p "$BERTH_DATASETS/plain" source "$T/elsewhere"
	echo by hand | tee source/text "$BERTH_DATASETS"/{plain/text,NOTES} "$T/elsewhere/text"
	ln -s "$T/elsewhere" "$BERTH_DATASETS/linked"
	for number in $(seq 33); do publish "set$number" source; done
	keeps_its_version
	keeps_its_version --pack
	run -1 in_job 'cd /datasets; test -L set1; test ! -L plain; test ! -e set; cat set33/text plain/text linked/text NOTES | uniq -c; touch x set1/x'
	says '4 by hand' 'x: Read-only' 'set1/x: Read-only'
	equal "$(find "$BERTH_CACHE"/*/datasets -mindepth 1 -maxdepth 1 | wc -l)" 1
}

@test "retiring hides a version, and its data goes only in a second step" {
	make_source
	publish set source
	echo two >source/text
	publish set source
	refused 'it is not retired' berth dataset retire --delete set@2
	refused 'name the version' berth dataset retire set
	berth dataset retire set@2
	prints $'one\none' in_job "cat /datasets/set/text $BERTH_DATASETS/set/text"
	equal "$(<"$BERTH_DATASETS/set/text")" one
	refused 'has been retired' in_job true --dataset set@2
	berth dataset retire --restore set@2
	prints two in_job 'cat /datasets/set/text'
	berth dataset retire set@1
	berth dataset retire --delete set@1
	[[ ! -e $BERTH_DATASETS/.berth/set/1/data ]]
	berth dataset verify set
	berth dataset retire set@2
	prints '' in_job 'ls /datasets'
	prints '' ls "$BERTH_DATASETS"
	berth dataset retire --delete set@2
	refused 'version 1 exists, though deleted' publish --version 1 set source
	equal "$(berth dataset show --json set | jq -r '[.versions[].state] | join(" ")')" 'deleted deleted'
}

@test "a directory is adopted where it lies, and makes way for the next version" {
	make_source
	cp -a source "$BERTH_DATASETS/set"
	cp -a source "$T/elsewhere"
	ln -s "$T/elsewhere" "$BERTH_DATASETS/linked"
	refused 'adopt it first' publish set source
	refused 'adopt it with' berth dataset verify set
	local name inode
	for name in set linked; do
		inode=$(stat -c %i "$BERTH_DATASETS/$name/text")
		publish "$name" "$BERTH_DATASETS/$name"
		equal "$(stat -c '%i %a' "$BERTH_DATASETS/$name/text")" "$inode 444"
		rm -f ready go
		start in_job "touch ready; until [ -e go ]; do sleep 0.05; done; cat /datasets/$name/text >seen"
		await test -e ready
		echo two >source/text
		publish "$name" source
		touch go
		finish
		equal "$(<seen) $(<"$BERTH_DATASETS/$name/text")" 'one two'
		prints one in_job "cat /datasets/$name/text" --dataset "$name@1"
		berth dataset verify "$name@1" "$name@2"
	done
}

@test "a packed dataset is one file, at the same path in a job; without FUSE it is unpacked when named" {
	need_fuse
	make_source
	publish --pack set source
	prints $'README\npacked.squashfs' ls "$BERTH_DATASETS/set/"
	prints '' berth run "$FIXTURES/root.squashfs" diff -r source /datasets/set
	run -1 in_job 'touch /datasets/set/x'
	says 'Read-only file system'
	unsquashfs -q -d unpacked "$BERTH_DATASETS/set/packed.squashfs"
	diff -r --no-dereference source unpacked
	local no_fuse=(on_host 'mount --bind /dev/null /dev/fuse' berth run)
	prints '' "${no_fuse[@]}" --dataset set "$BASE" diff -r source /datasets/set
	run -1 "${no_fuse[@]}" "$BASE" cat /datasets/set/text
	says '--dataset set unpacks it'
}

@test "verify names each changed, missing and added file" {
	make_source
	publish set source
	publish --pack packed source
	chmod -R u+w "$BERTH_DATASETS"/{set,packed}/
	(cd "$BERTH_DATASETS/set" && flip_byte deep/large 100000 && rm text new* && touch deep/extra && ln -sfn large deep/link && chmod 0 tool)
	run -125 berth dataset verify set
	equal "$(head -n 6 <<<"$output" | cut -d ' ' -f 2-3 | xargs -d '\n')" \
		'changed: deep/large changed: deep/link missing: new\x0aline missing: text added: deep/extra unreadable: tool'
	flip_byte "$BERTH_DATASETS/packed/packed.squashfs" 5000
	run -125 --separate-stderr berth dataset verify --json packed
	equal "$(jq -c '.[0] | [.whole, .unreadable]' <<<"$output")" '[false,["deep/large"]]'
}

@test "list and show read no data" {
	make_source
	publish set source
	mkdir "$BERTH_DATASETS/plain"
	ASAN_OPTIONS=detect_leaks=0 strace -o calls -e trace=%file berth dataset list --json >listed
	prints '[["plain",null],["set",7]]' jq -c 'map([.name, .files])' listed
	run -1 grep -E '/data["/]|/plain' calls
	refused 'did you mean plain' berth dataset show plane
}

@test "--group closes a version to others, and the next one too" {
	make_source
	publish --group "$(id -gn)" set source
	publish set source
	publish --group none set source
	equal "$(stat -c %a "$BERTH_DATASETS"/.berth/set/{1,2,3}/{data,SHA256SUMS} | xargs)" '550 440 550 440 555 444'
	refused 'there is no group absent' publish --group absent set source
	refused 'you are not in the group root' publish --group root set source
}

@test "bad names and sources are refused, and leave nothing" {
	make_source
	local name
	for name in ../x .hidden 'a b' '' a/b $'a\n'; do refused 'no plain name' publish "$name" source; done
	refused 'goes in --version' publish set@2 source
	refused 'no plain name' publish --version ../1 set source
	refused 'the source absent: No such' publish set absent
	refused 'neither a directory, a tar nor a zip' publish set source/text
	refused 'holds no file' publish set source/empty
	refused 'holds the datasets themselves' publish set "$T"
	mkfifo source/pipe
	refused 'pipe is a device, a socket or a FIFO' publish set source
	rm source/pipe
	for name in /etc/passwd ../../outside er/../../../outside; do
		ln -sfn "$name" source/deep/link
		refused 'deep/link points outside' publish set source
	done
	prints '' ls -A "$BERTH_DATASETS"
	chmod a-w "$BERTH_DATASETS" && refused 'use an account that may write there' publish set source
}

@test "an archive that points outside itself, or is cut short, is refused" {
	make_source
	tar_of() { python3 -c 'import sys, layouts
sys.stdout.buffer.write(layouts.tar(layouts.entry(*word.split(":")) for word in sys.argv[1:]))' "$@" >bad.tar; }
	export PYTHONPATH=$HERE
	tar_of f:../outside:x
	refused 'points outside' publish set bad.tar
	tar_of "f:$T/outside:x"
	refused 'points outside' publish set bad.tar
	tar_of "l:link:$T" f:link/outside:x
	refused 'points outside' publish set bad.tar
	tar_of l:link:. f:link/outside:x
	refused 'written through link' publish --pack set bad.tar
	tar_of h:hard:../outside
	refused 'points outside' publish set bad.tar
	tar_of f:same:1 f:same:2
	refused 'holds same twice' publish set bad.tar
	python3 -c 'import zipfile; zipfile.ZipFile("bad.zip", "w").writestr("../outside", "x")'
	refused 'points outside' publish set bad.zip
	tar -czf cut.tgz source
	zip -qry cut.zip source
	truncate -s -2000 cut.tgz cut.zip
	refused truncated publish set cut.tgz
	refused truncated publish set cut.zip
	prints '' find "$T" -name outside
	prints '' ls -A "$BERTH_DATASETS"
}

@test "after an unreadable file or a full disk, the same command resumes" {
	make_source
	for number in $(seq 5000); do echo "$number" >"source/a$number"; done
	chmod 0 source/tool
	refused 'read tool: Permission denied; mend that and repeat' publish set source
	prints '' ls "$BERTH_DATASETS"
	local inode
	inode=$(stat -c %i "$BERTH_DATASETS"/.berth/set/.draft-*/data/a100)
	chmod 700 source/tool
	rm source/a10
	rm -r source/a1000
	mkdir source/a1000
	echo 21 >source/a11
	run -0 berth dataset publish set source
	says resumed
	diff -r --no-dereference source "$BERTH_DATASETS/set/"
	equal "$(stat -c %i "$BERTH_DATASETS/set/a100")" "$inode"
	berth dataset verify set
	rm source/a*[0-9] -r
	run -0 on_host "mount -t tmpfs -o size=5m tmpfs '$BERTH_DATASETS'; head -c 4M /dev/zero >'$BERTH_DATASETS/filler'
		berth dataset publish set source || ls '$BERTH_DATASETS'
		rm '$BERTH_DATASETS/filler'; berth dataset publish set source" berth dataset verify set
	says 'No space left' 'quota of*is full' 'set@1: ok'
}

@test "a source that changes or vanishes meanwhile is not published, and a second administrator is told to wait" {
	make_source
	ASAN_OPTIONS=detect_leaks=0 start strace -qq -o /dev/null -e trace=mkdirat -e inject=mkdirat:signal=STOP:when=4 \
		berth dataset publish set source 2>errors
	await compgen -G "$BERTH_DATASETS/.berth/set/.draft-*/data"
	refused 'another berth is changing it (uid *process' publish set source
	publish other source
	rm source/text
	until is_gone "$PID"; do pkill -CONT -P "$PID" || true; done
	finish
	equal "$status" 125
	grep 'changed while it was read' errors
	prints other ls "$BERTH_DATASETS"
}

@test "killed at any step, readers see the old version or the new, and the command can be repeated" {
	mkdir -p "$BERTH_DATASETS" source
	local step number=0 seen
	echo 0 | tee source/{a,b}
	publish set source
	for step in mkdirat:4 fchmod:2 fsync:2 syncfs:1 renameat:1 renameat:2 symlinkat:1 renameat:3 unlinkat:7; do
		number=$((number + 1))
		echo $number | tee source/{a,b}
		run -137 killed_at "${step%:*}" "${step#*:}" berth dataset publish -q set source
		for seen in "$(cat "$BERTH_DATASETS"/set/{a,b})" "$(in_job 'cat /datasets/set/a /datasets/set/b')"; do
			[[ $seen == "$number"$'\n'"$number" || $seen == "$((number - 1))"$'\n'"$((number - 1))" ]]
		done
		publish set source
		equal "$(<"$BERTH_DATASETS/set/a") $(berth dataset show --json set | jq -r .version)" "$number $((number + 1))"
	done
	berth dataset verify set
}

@test "many publishes at once all arrive, and a lost index is written again" {
	mkdir -p "$BERTH_DATASETS" source
	echo 1 >source/a
	seq 8 | xargs -P 8 -I @ berth dataset publish -q set@ source
	prints 8 planned '[.datasets[] | select(.version == "1")] | length' "$BASE" true
	rm -f "$BERTH_DATASETS/.berth/.index"
	echo junk >"$BERTH_DATASETS/.berth/.index"
	run -0 in_job 'cat /datasets/set3/a'
	says 'is damaged'
	publish set9 source
	prints 9 planned '[.datasets[] | select(.version == "1")] | length' "$BASE" true
}

@test "datasets in the first stored format still open" {
	need_fuse
	mkdir "$BERTH_DATASETS"
	tar -C "$BERTH_DATASETS" -xf "$HERE/datasets-v1.tar.gz"
	berth dataset verify tree@1 tree packed adopted
	prints 'two one one' in_job 'cd /datasets; echo $(cat tree/text packed/text adopted/text)'
}

@test "adopting opens no private directory unasked, and takes no link into another dataset" {
	mkdir -p "$BERTH_DATASETS/private"
	echo secret >"$BERTH_DATASETS/private/file"
	chmod 750 "$BERTH_DATASETS/private"
	ln -s private "$BERTH_DATASETS/alias"
	refused 'closed to others*--group' publish private "$BERTH_DATASETS/private"
	prints 750 stat -c %a "$BERTH_DATASETS/private"
	publish --group none private "$BERTH_DATASETS/private"
	refused 'link into another dataset' publish alias "$BERTH_DATASETS/alias"
}

@test "an adopted directory that was removed by hand does not block its name" {
	make_source
	mkdir -m 755 "$BERTH_DATASETS/set"
	touch "$BERTH_DATASETS/set/old"
	publish set "$BERTH_DATASETS/set"
	chmod u+w "$BERTH_DATASETS/set"
	rm -rf "$BERTH_DATASETS/set"
	publish set source
	prints one in_job 'cat /datasets/set/text'
	run -125 berth dataset verify set@1
	says 'missing: old'
}

@test "links made by hand follow a dataset into its pack, and the host's real paths work" {
	need_fuse
	make_source
	publish --pack set source
	publish plain source
	ln -s set/deep "$BERTH_DATASETS/part"
	ln -s "$BERTH_DATASETS/set" "$BERTH_DATASETS/whole"
	ln -s set/absent "$BERTH_DATASETS/dead"
	local script number
	script="cat /datasets/part/link /datasets/whole/text $(realpath "$BERTH_DATASETS/plain/text")"
	prints $'one\none\none' in_job "$script"
	for number in {1..33}; do publish "more$number" source/deep/er; done
	prints $'one\none\none' in_job "$script; test -L /datasets/more1"
	run -1 in_job 'test -x /datasets/set/text'
}

@test "verify goes on past a closed directory and a damaged record" {
	make_source
	publish a source
	publish b source
	chmod u+w "$BERTH_DATASETS"/.berth/a/1/record.json "$BERTH_DATASETS/b/"
	echo '{' >"$BERTH_DATASETS/.berth/a/1/record.json"
	chmod 0 "$BERTH_DATASETS/b/deep"
	rm -f "$BERTH_DATASETS/b/text"
	run -125 berth dataset verify
	says 'a@1: not verified' 'b@1: unreadable: deep' 'b@1: missing: text'
	never_says deep/large
}

@test "a version that has lost most files needs --force, unless they have only moved" {
	mkdir -p "$BERTH_DATASETS" source/old few other moved/new
	for n in $(seq 10); do echo "$n" >"source/old/$n"; echo "other $n" >"other/$n"; done
	cp source/old/* moved/new
	cp source/old/1 few
	tar -C few -cf few.tar .
	publish set source
	mkdir -p empty/old
	touch empty/old/{1..10}
	for source in few few.tar other empty; do
		refused 'lacks most of the 10 files of version 1*--add*--force' berth dataset publish set "$source"
		refused 'lacks most' berth dataset publish --pack set "$source"
	done
	prints 1 ls "$BERTH_DATASETS/.berth/set"
	publish set moved
	rm moved/new/[1-5]
	publish set moved
	publish --force set few
	prints 1 ls "$BERTH_DATASETS/set/"
}

@test "--add gives the newest version and the source together, plain and packed" {
	need_fuse
	make_source
	mkdir -p more/deep/new
	echo two >more/text
	echo three >more/deep/new/file
	tar -C more -cf more.tar text deep/new/file
	cp -a source whole
	cp -r more/. whole
	refused 'no version to add to' berth dataset publish --add plain more
	publish plain source
	publish --add plain more
	publish --pack packed source
	publish --add packed more.tar
	publish both source
	publish --add --pack both more
	for name in plain packed both; do
		berth run -b /usr:/usr:ro "${HOSTLIKE[@]: -1}" diff -r --no-dereference whole "/datasets/$name"
	done
	berth dataset verify
	equal "$(berth dataset list --json | jq -c 'map([.name, .packed, .files])')" '[["both",true,8],["packed",true,8],["plain",false,8]]'
	[[ $BERTH_DATASETS/plain/deep/large -ef $BERTH_DATASETS/.berth/plain/1/data/deep/large ]]
	prints one in_job 'cat /datasets/plain/text' --dataset plain@1
	mkdir clash
	touch clash/deep
	refused "'deep' is a directory there*rename it" berth dataset publish --add plain clash
}

@test "--add hides no damage to the version that it adds to" {
	make_source
	mkdir more
	echo new >more/new
	publish set source
	chmod -R u+w "$BERTH_DATASETS/set/"
	echo two >"$BERTH_DATASETS/set/text"
	refused 'text has changed since it was published' berth dataset publish --add --pack set more
	publish --add set more
	run -125 berth dataset verify set@2
	says 'changed: text'
	chmod u+w "$BERTH_DATASETS/set/"
	rm -f "$BERTH_DATASETS/set/tool"
	refused 'lost 1 of its files*berth dataset verify' berth dataset publish --add set more
}

@test "a dataset that goes under a job fails the job, and berth deletes none that a job has named" {
	make_source
	publish set source
	publish set source
	local script='touch started; until [ -e go ]; do sleep 0.05; done; rm started go; ls /datasets/*/ >/dev/null; true' change
	start berth run --dataset set@1 --report report "$BASE" sh -c "$script" 2>errors
	await test -e started
	berth dataset retire -q set@1
	refused 'a running job has named it' berth dataset retire --delete set@1
	berth dataset retire -q --delete --force set@1
	touch go
	finish
	equal "$status $(jq '.input_errors | length' report)" '125 1'
	grep -q 'dataset set@1.* was deleted under the job' errors
	for change in 'rm -r' 'chmod 0'; do
		mkdir "$BERTH_DATASETS/plain"
		touch "$BERTH_DATASETS/plain/file"
		start berth run "$BASE" sh -c "$script" 2>errors
		await test -e started
		$change "$BERTH_DATASETS/plain"
		touch go
		finish
		equal "$status" 125
		grep -q 'dataset plain' errors
	done
}
