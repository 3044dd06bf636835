#!/usr/bin/env bats
# The limits of berth-security(7).
source "$BATS_TEST_DIRNAME/helpers.bash"

oversized() {
	python3 "$HERE/oversized.py" "$1"
}

# 256 MiB of data and 20 seconds of CPU for each process. The sanitizers need more room than any cap.
capped() {
	(
		ulimit -t 20
		grep -qa __asan_init "$PREFIX/bin/berth" || ulimit -d $((256 << 10))
		"$@"
	)
}

image_is_refused() { # NAME PATTERN
	oversized "$1"
	refused "$2" capped berth run -q --unpack "./$1" true
	refused "$2" capped berth pull -q -o out.sif "./$1"
	[[ ! -e out.sif ]]
}

@test "an image with too many entries or layers, or a path that is too deep or long" {
	image_is_refused entries 'limit of 2000000 entries'
	image_is_refused layers 'limit of 500 layers'
	image_is_refused depth 'limit of 256 levels'
	image_is_refused length 'longer than 4095 bytes'
}

@test "a layer that expands too far" {
	image_is_refused expansion 'expands to more than the limit of 1.0 TiB'
}

@test "JSON that is too large or deep, or sets too many variables" {
	image_is_refused json_size 'limit of 16.0 MiB'
	image_is_refused json_depth 'maximum parsing depth'
	image_is_refused variables 'limit of 10000 variables'
}

@test "an inode of a squashfs that claims more than any could hold" {
	local name
	for name in file_blocks link_length; do
		rm -rf tree
		oversized $name
		refused '@(corrupt|limit)' capped berth run -q --unpack ./$name true
	done
	need_fuse
	run -1 capped berth run --overlay file_blocks "$BASE" cat /a
	says 'Input/output error'
}

@test "an env file or a config with too many items" {
	oversized env_file
	oversized binds
	refused 'limit of 10000 variables' capped berth run --env-file env_file "$BASE" true
	BERTH_CONFIG=binds refused 'binds: it has more than the limit of 10000' capped berth run "$BASE" true
}

@test "a CDI file that is too large or deep, or that aliases make endless" {
	local name
	mkdir cdi
	configure "\"cdi_directories\": [\"$PWD/cdi\"]"
	for name in yaml_{size,depth,anchors,aliases,text}; do
		oversized "$name"
		mv "$name" cdi/spec.yaml
		run capped berth device list
		says 'spec.yaml*limit of'
	done
}
