#!/usr/bin/env bats
# What a job reads of a SIF is learned, and read ahead for the next. No node here keeps hot files.
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"
source "$BATS_TEST_DIRNAME/server.bash"

# Each of the directories one and two has 200 files of one block, which are read out of order.
setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	cp -a "$FIXTURES/root" root
	python3 -c 'import os, random
for name in "one", "two":
    os.mkdir(f"root/{name}")
    paths = [f"/{name}/{number}" for number in range(200)]
    for path in paths:
        open("root" + path, "wb").write(os.urandom(131072))
    random.Random(1).shuffle(paths)
    open(f"{name}.list", "w").write("\n".join(paths) + "\n")'
	HOME=$PWD BERTH_CACHE=$PWD/cache BERTH_CONFIG=/dev/null berth pull -q -o image.sif ./root
}

prepare() {
	prepare_server
	cp "$BATS_FILE_TMPDIR"/*.list .
	cp "$BATS_FILE_TMPDIR/image.sif" "$STORE"
	IMAGE=$SERVED/image.sif OWN=$HOME/.local/share/berth/profiles
}

READ='xargs cat <$0.list | md5sum'
# Half of a directory is 13 MB. The job then waits for the server to have sent most of the rest.
HALF='head -n 100 $0.list | xargs cat >/dev/null
	for turn in $(seq ${1:-600}); do [ $(awk "{ print \$2 }" counts) -lt 27000000 ] || break; sleep 0.05; done'

on_cold_node() { # SCRIPT ARGUMENT...
	diskless slow-server "$STORE" "$SERVED" 0 10000 counts berth run -q "$IMAGE" sh -ec "$@"
}

@test "a cold node reads ahead what an earlier job read, and the SIF stays as it was" {
	prepare
	on_cold_node "$HALF" one 20
	between 13000 "$(kilobytes_served)" 26900
	on_cold_node "$READ" one
	equal "$(files_in "$OWN")" 1
	on_cold_node "$HALF" one
	between 27000 "$(kilobytes_served)" 36000
	cmp "$BATS_FILE_TMPDIR/image.sif" "$STORE/image.sif"
}

@test "a job that reads other things gets nothing extra, and the profile then serves both" {
	prepare
	local alone
	on_cold_node "$READ; sleep 1" two
	alone=$(kilobytes_served)
	rm -r "$OWN"
	on_cold_node "$READ" one
	on_cold_node "$READ; sleep 1" two
	between 26000 "$(kilobytes_served)" $((alone + 1500))
	for name in one two; do
		on_cold_node "$HALF" $name
		between 27000 "$(kilobytes_served)" 36000
	done
}

@test "Apptainer's SIF is read ahead too, under the name apptainer" {
	prepare
	need_apptainer
	apptainer build --force "$STORE/image.sif" "$BATS_FILE_TMPDIR/root"
	for script in "$READ" "$HALF"; do
		diskless slow-server "$STORE" "$SERVED" 0 10000 counts \
			"$PREFIX/libexec/berth/compat/apptainer" exec "$IMAGE" sh -ec "$script" one
	done
	between 27000 "$(kilobytes_served)" 36000
}

@test "of many tasks one writes the profile, later jobs leave it alone, and short jobs write none" {
	prepare
	local written
	diskless berth run "$STORE/image.sif" true
	[[ ! -e $HOME/.local ]]
	ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 diskless strace -f --seccomp-bpf -o renames -e trace=rename,renameat,renameat2 \
		sh -c 'for task in $(seq 8); do berth run "$@" & done; wait' - "$STORE/image.sif" sh -c "$READ" one
	equal "$(grep -c 'profiles/.*\.new' renames)" 1
	written=$(stat -c '%i %y' "$OWN"/*)
	on_cold_node "$READ" one
	equal "$(stat -c '%i %y' "$OWN"/*)" "$written"
}

@test "the profile goes to the image's library, or to the user's if that is read-only" {
	prepare
	local digest
	digest=$(BERTH_LIBRARY=$T/site berth pull -q --json "$STORE/image.sif" | jq -r .digest)
	configure "\"site_library\": \"$T/site\""
	chmod a-w "$T/site"
	diskless berth run "$digest" sh -c "$READ" one
	equal "$(files_in "$T/site/profiles") $(files_in "$OWN")" '0 1'
	rm -r "$OWN"
	chmod u+w "$T/site"
	diskless berth run "$digest" sh -c "$READ" one
	equal "$(files_in "$T/site/profiles") $(files_in "$OWN")" '1 0'
	on_cold_node "$HALF" one
	between 27000 "$(kilobytes_served)" 36000
	BERTH_LIBRARY=$T/site berth image remove -q --force "$digest"
	equal "$(files_in "$T/site")" 0
}

@test "a job without a library that it can write to runs as any other" {
	prepare
	chmod a-w "$HOME"
	prints "$(cd "$BATS_FILE_TMPDIR/root" && cut -c 2- ../one.list | xargs cat | md5sum)" on_cold_node "$READ" one
}

@test "no profile changes what a job reads, whatever is in it" {
	prepare
	local sum profile seed
	sum=$(on_cold_node "$READ" one)
	profile=$(echo "$OWN"/*)
	cp "$profile" good
	for seed in 1 2 3 4 5 6; do
		python3 "$HERE/forge_profile.py" good "$profile" $seed
		prints "$sum" on_cold_node "$READ" one
		python3 "$HERE/forge_profile.py" good "$profile" $seed
		BERTH_CACHE=$T/cache$seed berth warm -q "$STORE/image.sif"
		BERTH_CACHE=$T/cache$seed prints "$sum" berth run "$STORE/image.sif" sh -c "$READ" one
	done
	for damage in 'truncate -s 100' 'truncate -s 1T' 'rm "$0"; mkfifo' 'rm "$0"; ln -s /dev/zero'; do
		sh -c "$damage \"\$0\"" "$profile"
		prints "$sum" on_cold_node "$READ" one
		cmp good "$profile" || [[ -f $profile && $(stat -c %s "$profile") -lt 100000 ]]
	done
}

@test "a link in the place of the profile's temporary file is not written through" {
	prepare
	local profile
	on_cold_node "$READ" one
	profile=$(echo "$OWN"/*)
	echo results >precious
	for link in 'ln -s' ln; do
		rm -f "$OWN"/*
		$link "$PWD/precious" "$profile.new"
		on_cold_node "$READ" one
		equal "$(<precious)" results
	done
}

@test "a damaged block that is read ahead fails only a job that reads it" {
	prepare
	local at
	on_cold_node "$READ" one
	at=$(python3 -c 'import sys; print(open(sys.argv[1], "rb").read().index(open(sys.argv[2], "rb").read(64)))' \
		"$STORE/image.sif" "$BATS_FILE_TMPDIR/root$(sed -n 190p one.list)")
	flip_byte "$STORE/image.sif" $((at + 70000))
	prints '' on_cold_node "$HALF; sleep 1" one
	between 27000 "$(kilobytes_served)" 36000
	run -125 on_cold_node "$READ" one
	says 'is corrupt'
}
