#!/usr/bin/env bats
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"

# data/weights does not compress, so its blocks are stored as they are.
make_weights() {
	mkdir -p data "$BERTH_DATASETS"
	{ head -c 200000 /dev/urandom; printf MARK-IN-WEIGHTS; head -c 300000 /dev/urandom; } >data/weights
	cp "$FIXTURES/root.tar" image.tar
	tar -C data -rf image.tar weights
}

damage_weights() { # FILE
	chmod u+w "$1"
	flip_byte "$1" "$(grep -abo MARK-IN-WEIGHTS "$1" | cut -d : -f 1)"
}

@test "a flipped bit in a SIF fails the job, mounted or unpacked, though its script ignores the error" {
	need_fuse
	make_weights
	berth pull -q -o image.sif image.tar
	berth run image.sif cmp /weights data/weights
	damage_weights image.sif
	prints '' berth run image.sif true
	run -125 berth run --report report image.sif sh -c 'cat /weights >copy; true'
	says 'Input/output error' 'image.sif is corrupt; check it with berth image verify'
	prints '125 1' jq -r '"\(.exit_status) \(.input_errors | length)"' report
	cmp -n "$(stat -c %s copy)" copy data/weights
	run -3 berth run image.sif sh -c 'cat /weights >copy; exit 3'
	run -255 "$PREFIX/libexec/berth/compat/apptainer" exec image.sif sh -c 'cat /weights >copy; true'
	refused 'is corrupt' berth run --unpack image.sif true
}

@test "a flipped bit in a pack fails the job, mounted or unpacked" {
	need_fuse
	make_weights
	berth dataset publish -q --pack set data
	damage_weights "$BERTH_DATASETS/set/packed.squashfs"
	run -125 berth run "$BASE" sh -c 'cat /datasets/set/weights >copy; true'
	says 'packed.squashfs is corrupt; check it with berth dataset verify set@1'
	run -125 on_host 'mount --bind /dev/null /dev/fuse' berth run --dataset set "$BASE" true
	says 'is corrupt'
}

@test "no flipped bit anywhere in a pack gives other names, modes or bytes" {
	need_fuse
	make_weights
	seq 50000 >data/numbers
	echo small >data/small
	ln -s small data/link
	berth dataset publish -q --pack set data
	local pack=$BERTH_DATASETS/set/packed.squashfs size used offset good caught=0
	local read_all='cd /datasets/set/; { find . | sort | xargs stat -c "%N %s %a"; md5sum *; } 2>&1; true'
	good=$(berth run "$BASE" sh -c "$read_all")
	size=$(stat -c %s "$pack") used=$(od -An -tu8 -j 40 -N 8 "$pack")
	chmod u+w "$pack"
	# The superblock and berth's marker, the data, the tables, and the checksums.
	for offset in $(seq 0 8 112) $((size / 4)) $((size / 2)) $(seq $((used - 300)) 30 "$used") $((size - 4096)) $((size - 4000)); do
		flip_byte "$pack" "$offset"
		run berth run "$BASE" sh -c "$read_all"
		if ((status == 125)); then caught=$((caught + 1)); else equal "$status $output" "0 $good"; fi
		flip_byte "$pack" "$offset"
	done
	((caught >= 28))
}

@test "a damaged SIF is not converted, saved, copied or pushed" {
	need_fuse
	make_weights
	berth pull -q -o bad.sif image.tar
	damage_weights bad.sif
	printf 'Bootstrap: localimage\nFrom: bad.sif\n' >recipe.def
	refused corrupt berth build -q out.sif bad.sif
	refused corrupt berth build -q out.sif recipe.def
	refused corrupt berth pull -q -o out.sif bad.sif
	refused corrupt berth pull -q bad.sif
	run -125 berth run -q --save out.sif bad.sif touch /new
	says corrupt
	[[ ! -e out.sif ]]
	start_registry
	refused corrupt berth push -q bad.sif "oras://$REGISTRY/lab/bad:1"
}

@test "a damaged copy in the cache is not saved" {
	make_weights
	damage_weights "$(planned .image.path image.tar true)/weights"
	run -125 berth run -q --save out.sif image.tar touch /new
	says 'copy in the cache is corrupt'
	[[ ! -e out.sif ]]
}

@test "a pull mends a flipped bit in the library" {
	need_fuse
	make_weights
	local digest
	digest=$(berth pull -q --json image.tar | jq -r .digest)
	damage_weights ~/.local/share/berth/images/*.sif
	run -0 berth pull image.tar
	says 'is corrupt'
	never_says already
	berth image verify
	berth run "$digest" cmp /weights data/weights
}

@test "a SIF of format 1 opens, and a damaged one is not unpacked or saved" {
	need_fuse
	local programs=(--bind "$FIXTURES/root/bin:/bin") script='echo $(cat /opt/link; wc -c </opt/large)'
	gzip -dc "$HERE/image-v1.sif.gz" | tee old.sif >bad.sif
	berth image verify old.sif
	prints 'format one 300000' berth run "${programs[@]}" old.sif /bin/sh -c "$script"
	prints 'format one 300000' berth run "${programs[@]}" --unpack old.sif /bin/sh -c "$script"
	berth run -q "${programs[@]}" --save new.sif old.sif /bin/true
	prints 'format one 300000' berth run "${programs[@]}" new.sif /bin/sh -c "$script"
	# The superblock's time, which in format 1 only the file's SHA-256 covers.
	flip_byte bad.sif $((32768 + 8))
	refused corrupt berth run "${programs[@]}" --unpack bad.sif /bin/true
	run -125 berth run -q "${programs[@]}" --save out.sif bad.sif /bin/true
	says corrupt
	[[ ! -e out.sif ]]
}

@test "more packs than descriptors can be read" {
	need_fuse
	mkdir -p data "$BERTH_DATASETS"
	seq 40000 >data/text
	seq 70 | xargs -I @ berth dataset publish -q --pack set@ data
	prints 2800000 bash -c 'ulimit -n 64; berth run "$0" sh -c "cat /datasets/*/text | wc -l"' "$BASE"
}
