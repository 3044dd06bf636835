#!/usr/bin/env bats
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"

DATA='from the second layer'

cache_is_empty() {
	equal "$(files_in "$BERTH_CACHE")" 0
}

layer_of() { # LAYOUT: the path of its largest blob
	find "$1/blobs" -type f -printf '%s %p\n' | sort -n | tail -n 1 | cut -d ' ' -f 2
}

tree_of() {
	(cd "$(planned .image.path "$@" true)" && find . -mindepth 1 -printf '%P\n' | sort | xargs)
}

@test "layouts and archives are known by content, with gzip, zstd or plain layers" {
	skopeo copy -q "oci:$APP" oci-archive:oci.bin
	skopeo copy -q "oci:$APP" docker-archive:docker.bin:lab/app:1
	skopeo copy -q --dest-compress --dest-compress-format zstd docker-archive:docker.bin oci:zstd:x
	skopeo copy -q --dest-oci-accept-uncompressed-layers docker-archive:docker.bin oci:plain:x
	gzip -k docker.bin
	xz -0 -k oci.bin
	mkdir unpacked
	tar -xf docker.bin -C unpacked
	local image count=0
	for image in oci.bin oci.bin.xz docker.bin docker.bin.gz docker.bin:lab/app:1 docker-archive:docker.bin \
		oci-archive:oci.bin zstd plain:x oci:plain:x unpacked; do
		BERTH_CACHE=$T/cache$((count += 1)) prints "$DATA image" berth run "$image" sh -c 'echo $(cat /opt/app/data) $FROM_IMAGE'
	done
}

@test "root tarballs and directories" {
	for compress in cat gzip zstd bzip2; do
		$compress <"$FIXTURES/root.tar" >"by-$compress"
		prints NAME=busybox berth run "./by-$compress" cat /etc/os-release
	done
	run -0 berth run -q "$FIXTURES/root" sh -c 'cat /etc/os-release; rm /etc/os-release; touch /etc/new'
	says NAME=busybox 'lost 1 file'
	[[ -e $FIXTURES/root/etc/os-release && ! -e $FIXTURES/root/etc/new ]]
}

@test "a gzip layer of several members, and a tar without its last padding" {
	head -c 5000 "$FIXTURES/root.tar" | gzip >members
	tail -c +5001 "$FIXTURES/root.tar" | gzip >>members
	prints NAME=busybox berth run ./members cat /etc/os-release
	cp -r "$FIXTURES/oci" inserted
	echo inserted >file
	umoci insert --rootless --image inserted:base file /file
	prints inserted berth run inserted:base cat /file
}

@test "of several images one must be chosen, and of several platforms this host's is" {
	refused 'holds several images (base, app)' berth run "$FIXTURES/oci" true
	refused "has no tag 'ap'; it has base, app" berth run "$FIXTURES/oci:ap" true
	layout multi --platform unknown/unknown,linux/s390x,linux/arm64,linux/amd64 "$FIXTURES/root.tar"
	prints "linux/$(dpkg --print-architecture)" berth run multi cat /platform
	prints linux/s390x berth run --platform s390x multi cat /platform
	layout foreign --platform linux/s390x,linux/ppc64le "$FIXTURES/root.tar"
	refused 'only linux/s390x, linux/ppc64le' berth run foreign true
	skopeo --override-arch s390x copy -q oci:foreign docker-archive:foreign.tar
	refused 'another architecture, linux/s390x' berth run foreign.tar true
}

@test "whiteouts hide lower layers only, wherever they stand" {
	layout one f:d/a,f:x,f:keep f:d/b,f:d/.wh..wh..opq,f:.wh.x
	prints 'd d/b keep' tree_of one
	layout two f:d/a f:d/b,f:.wh.d,f:x,f:.wh.x
	prints 'd d/b x' tree_of two
	layout three f:e/a,l:d:e d:d,f:d/.wh..wh..opq,f:d/b
	prints 'd d/b e e/a' tree_of three
	layout four f:a:old,h:b:a,f:null f:.wh.a,c:null
	prints b tree_of four
}

@test "the merged tree, and the SIF, equal umoci's on random layers" {
	python3 "$HERE/random_layers.py" 1 40
}

@test "mode 000 and another owner are no obstacle, to berth or to rm -r" {
	layout locked "$FIXTURES/root.tar" d:locked:000,f:locked/one:1:000 f:locked/two:2
	prints 12 berth run locked cat /locked/one /locked/two
	equal "$(find "$BERTH_CACHE" ! -user "$(id -u)" | wc -l)" 0
	rm -r "$BERTH_CACHE"
}

@test "a sparse file stays sparse" {
	mkdir -p root/usr
	truncate -s 20G root/usr/sparse
	echo end >>root/usr/sparse
	tar -cSf sparse.tar -C root usr
	layout sparse "$FIXTURES/root.tar" sparse.tar
	prints end berth run sparse tail -c 4 /usr/sparse
	(($(du -sm "$BERTH_CACHE" | cut -f 1) < 50))
}

@test "a SIF holds a file whose list of blocks is larger than the stack and the cache" {
	mkdir -p root/usr
	local mebibytes
	for mebibytes in 0 127 128 256 5000 300000; do
		truncate -s ${mebibytes}M root/usr/sparse
		echo "at $mebibytes" >>root/usr/sparse
	done
	truncate -s +1M root/usr/sparse
	echo end >>root/usr/sparse
	echo next >root/usr/text
	tar -cSf sparse.tar -C root usr
	layout sparse "$FIXTURES/root.tar" sparse.tar
	ulimit -s 8192
	berth pull -q -o sparse.sif sparse
	prints $'end\nnext' berth run sparse.sif sh -c 'tail -c 4 /usr/sparse; cat /usr/text'
	berth build -q --sandbox box sparse.sif
	for mebibytes in 0 127 128 256 5000 300000; do
		cmp -i ${mebibytes}M -n 1M {root,box}/usr/sparse
	done
}

@test "a layer that points outside its root is refused, and nothing is written" {
	local layer
	for layer in f:../escape f:a/../../escape h:link:../../../etc/passwd l:up:../../..,f:up/escape f:a/.wh...; do
		rm -rf hostile
		layout hostile "$FIXTURES/root.tar" "$layer"
		refused 'layer 2 of 2*points outside' berth run hostile touch started
		cache_is_empty
	done
	equal "$(find "$T" -name escape -o -name started)" ''
}

@test "an absolute link leads into the image, and not to the host" {
	mkdir "$T/victim"
	echo mine >"$T/victim/file"
	layout hostile "$FIXTURES/root.tar" "l:link:$T/victim,f:link/file:theirs" "l:etc/passwd:$T/victim/file,f:link/.wh.other"
	prints theirs berth run hostile cat "$T/victim/file"
	equal "$(<"$T/victim/file")" mine
	layout linking "h:stolen:$T/victim/file"
	refused 'is no file of the image' berth run linking true
}

@test "loops, depth and names that drive a terminal are refused in plain text" {
	layout loop l:a:b,l:b:a,f:a/x
	refused 'loop of links' berth run loop true
	layout deep "f:$(printf 'd/%.0s' {1..300})x"
	refused 'past the limit of 256 levels' berth run deep true
	layout escapes $'f:../\e[2J'
	refused '\\x1b' berth run escapes true
}

@test "a missing, truncated or corrupt image is refused with the cause, and leaves nothing" {
	touch image.sif empty
	refused 'did you mean ./image.sif' berth run imgae.sif true
	refused 'No such file' berth run ./absent true
	refused 'it is empty' berth run empty true
	echo 'echo hello' >job.sh
	refused 'it is not an image' berth run job.sh
	mkdir folder
	refused 'neither an OCI layout nor a root' berth run folder true

	layout good "$FIXTURES/root.tar" "$FIXTURES/second.tar"
	cp -r good flipped
	flip_byte "$(layer_of flipped)" 300000
	refused 'layer 1 of 2: it is corrupt: its digest is' berth run flipped true
	cp -r good short
	truncate -s -100 "$(layer_of short)"
	refused 'is truncated' berth run short true
	cp -r good lacking
	rm "$(layer_of lacking)"
	refused 'is missing' berth run lacking true
	cp -r good garbled
	echo '{' >garbled/index.json
	refused 'index.json: not valid JSON' berth run garbled true

	skopeo copy -q oci:good docker-archive:saved.tar
	cp saved.tar flipped.tar
	flip_byte flipped.tar 300000
	refused 'it is corrupt' berth run flipped.tar true
	gzip <"$FIXTURES/root.tar" >root.tgz
	for file in saved.tar root.tgz "$FIXTURES/root.tar" "$FIXTURES/root.squashfs"; do
		head -c 500000 "$file" >part
		refused truncated berth run ./part true
	done
	head -c 1024 "$FIXTURES/root.tar" >part
	refused truncated berth run ./part true
	cache_is_empty
}

@test "images share their layers on disk, and a warm start needs no berth-image" {
	equal "$(stat -c %i "$(planned .image.path "$BASE" true)/bin/busybox")" \
		"$(stat -c %i "$(planned .image.path "$APP" true)/bin/busybox")"
	mkdir alone
	cp -r "$PREFIX/bin" alone
	prints "$DATA" alone/bin/berth run "$APP" cat /opt/app/data
}

@test "an image that changes is read again" {
	layout image "$FIXTURES/root.tar" f:version:1
	prints 1 berth run image cat /version
	layout image "$FIXTURES/root.tar" f:version:2
	prints 2 berth run image cat /version
}

# Changes the index or the manifest of a layout with one image.
rewrite() { # LAYOUT index|manifest JQ_FILTER
	local filter=$3 digest
	if [[ $2 == manifest ]]; then
		jq "$3" "$1/blobs/sha256/$(jq -r '.manifests[0].digest[7:]' "$1/index.json")" >manifest
		digest=$(sha256sum manifest | cut -c 1-64)
		filter=".manifests[0] += {digest: \"sha256:$digest\", size: $(wc -c <manifest)}"
		mv manifest "$1/blobs/sha256/$digest"
	fi
	jq "$filter" "$1/index.json" >index && mv index "$1/index.json"
}

@test "an old type of config, an index entry of an unknown type, and a tarball with holes" {
	layout old "$FIXTURES/root.tar"
	rewrite old manifest '.config.mediaType = "application/octet-stream"'
	rewrite old index '.manifests = [.manifests[0] + {mediaType: "application/xml", digest: ("sha256:" + "0" * 64)}] + .manifests'
	berth run ./old true
	mkdir data
	truncate -s 50M data/holes
	tar -Scf sparse.tar data -C "$FIXTURES/root" .
	prints $((50 << 20)) berth run sparse.tar stat -c %s /data/holes
}

@test "layers in another order than the config's are refused, and not stacked wrongly" {
	local name layers=()
	layout swapped f:old f:new
	for name in $(skopeo inspect --raw oci:swapped | jq -r '.layers[].digest[7:]'); do
		zcat <"swapped/blobs/sha256/$name" >plain
		name=$(sha256sum plain | cut -c 1-64)
		mv plain "swapped/blobs/sha256/$name"
		layers+=("{digest: \"sha256:$name\"}")
	done
	rewrite swapped manifest ".layers = [${layers[1]}, ${layers[0]}]"
	refused 'order of the layers' berth run ./swapped true
}

with_layouts() { # PYTHON, which has all of layouts.py
	PYTHONPATH=$HERE python3 -B -c "from layouts import *
root = parse('$FIXTURES/root.tar')
$1"
}

@test "what AUFS left in a layer is dropped, and hard links into it stay" {
	layout aufs "$FIXTURES/root.tar" f:.wh..wh.aufs,d:.wh..wh.plnk,f:.wh..wh.plnk/7.9:linked,h:a:.wh..wh.plnk/7.9
	berth pull -q -o aufs.sif ./aufs
	for image in ./aufs aufs.sif; do
		prints linked berth run "$image" sh -c 'cat /a; ls -A / | grep wh; true'
	done
}

@test "a NUL in a config's history or labels is no obstacle" {
	with_layouts 'finish("nul", manifest("nul", [root], host_platform(), history=[{"created_by": "a\0b"}],
		config={"Labels": {"a\0": "b\0"}, "Env": [r"PLAIN=\u0000"]}))'
	prints '\u0000' berth run ./nul sh -c 'printf %s "$PLAIN"'
	berth image inspect --json ./nul | jq -e '.labels == {"a\ufffd": "b\ufffd"}'
}

@test "nested indexes that name no platform are searched, up to a limit" {
	with_layouts 'def index(name, *entries): return blob(name, "index.v1+json", {"manifests": entries})
def holding(name, platform): return index(name, manifest(name, [root, parse("f:platform:" + platform)], platform))
for name, others in ("few", 3), ("many", 20):
	finish(name, index(name, *(holding(name, f"linux/other{n}") for n in range(others)), holding(name, host_platform())))'
	prints "linux/$(dpkg --print-architecture)" berth run ./few cat /platform
	refused 'no platform linux/s390x, only *linux/other0' berth run --platform s390x ./few true
	refused 'limit of 16 nested indexes' berth run ./many true
}
