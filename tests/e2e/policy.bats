#!/usr/bin/env bats
# The site's policy: allowed registries and required signatures.
# shellcheck disable=SC2016 # what is in single quotes is for another shell
source "$BATS_TEST_DIRNAME/signing.bash"

trust() { # KEY...
	configure "\"require_signature\": true, \"trusted_keys\": $(printf "$PWD/%s.pub\n" "$@" | jq -R . | jq -s .)"
}

# Nothing of the image runs, by any command that would run it.
every_road_refuses() { # PATTERN IMAGE
	mkdir -p context
	printf 'FROM %s\nRUN true\n' "$2" >context/Dockerfile
	refused "$1" berth run "$2" touch ran
	refused "$1" berth run --unpack "$2" touch ran
	refused "$1" berth shell "$2" </dev/null
	refused "$1" berth warm "$2"
	refused "$1" berth build -q -t built context
	run -125 berth module tools "$2" sh
	says "$1"
	run -255 "$COMPAT/apptainer" exec "$2" touch ran
	says "$1"
	[[ ! -e ran ]]
}

starts_no_helper() { # RUN_ARGUMENT...
	ASAN_OPTIONS=detect_leaks=0 strace -f -o "$T/calls" -e trace=execve berth run "$@"
	run -1 grep 'berth-image", "admit\|berth-image", "provide' "$T/calls"
}

@test "a required signature: only a SIF that a trusted key signed runs, and its verdict is remembered" {
	make_key lab
	make_key other
	signed_sif good.sif lab
	signed_sif foreign.sif other
	berth pull -q -o plain.sif "$APP"
	berth run --unpack plain.sif true
	trust lab
	every_road_refuses "$BERTH_CONFIG requires a signature: it is not signed" "$PWD/plain.sif"
	refused 'not made with' berth run foreign.sif true
	refused 'only a SIF' berth run "$APP" true
	refused 'only a SIF' berth run "$FIXTURES/root" true
	refused 'only a SIF' berth run "$FIXTURES/root.tar" true
	prints ran berth run good.sif echo ran
	starts_no_helper good.sif true
	berth run --unpack good.sif true
	starts_no_helper --unpack good.sif true

	touch -r good.sif time
	flip_byte good.sif 500000
	touch -r time good.sif
	refused 'changed after it was signed' berth run good.sif true
	refused 'changed after it was signed' berth run --unpack good.sif true
	flip_byte good.sif 500000
	berth run good.sif true
	trust other
	refused 'not made with' berth run good.sif true
	trust lab other
	berth run foreign.sif true
	berth image verify --trusted good.sif foreign.sif
	"$COMPAT/apptainer" -q verify good.sif
	cp other.pub lab.pub
	refused 'not made with' berth run good.sif true
	rm lab.pub other.pub
	refused 'lab.pub: No such file' berth run foreign.sif true
}

@test "under a required signature a user can still look, convert, build, sign and add data" {
	make_key lab
	trust lab
	signed_sif base.sif lab "$BASE"
	berth pull -q -o plain.sif "$APP"
	berth image inspect plain.sif
	"$COMPAT/apptainer" inspect plain.sif
	mkdir context data
	printf 'FROM %s\nRUN echo built >/result\n' "$PWD/base.sif" >context/Dockerfile
	berth build -q -t mine context
	on_host '[[ ! -e /dev/fuse ]] || mount --bind /dev/null /dev/fuse' berth build -q --no-cache -t mine context
	printf 'Bootstrap: localimage\nFrom: base.sif\n%%pre\ntrue\n%%setup\ntouch $APPTAINER_ROOTFS/a\n%%post\ntest -e /a\n%%test\ntrue\n' >lab.def
	berth build -q lab.sif lab.def
	sed -i s/base.sif/plain.sif/ lab.def
	refused 'it is not signed' berth build -q lab.sif lab.def
	refused 'it was built here' berth run mine true
	refused 'it was built here' berth run --unpack mine true
	berth image export -q mine mine.sif
	berth sign -q --key lab.pem mine.sif
	echo data >data/file
	mksquashfs data data.sqsh -quiet -no-progress
	[[ ! -w /dev/fuse ]] || prints $'built\ndata' berth run --overlay data.sqsh mine.sif cat /result /file
	berth image tag -q mine.sif signed
	prints built berth run signed cat /result
}

@test "a signature covers an embedded overlay, so a SIF whose overlay was written since is refused" {
	need_fuse
	make_key lab
	berth pull -q -o app.sif "$APP"
	berth overlay create -q --size 64M --sparse app.sif
	berth sign -q --key lab.pem app.sif
	trust lab
	run -0 berth run -q --writable app.sif touch /added
	says 'voids the signature'
	refused 'changed after it was signed' berth run app.sif true
	berth sign -q --key lab.pem app.sif
	berth run app.sif test -e /added
}

@test "a file that was pulled before the rule is refused with the cure, and then verifies" {
	start_signed_registry
	berth pull -q -o app.sif "$REGISTRY/lab/bundle-index:1"
	trust cosign
	refused 'repeat berth pull -o' berth run app.sif true
	berth pull -q -o app.sif "$REGISTRY/lab/bundle-index:1"
	berth run app.sif true
	run -0 berth image verify --trusted app.sif
	says 'unchanged since berth pull' cosign.pub
	make_key other
	run -125 berth image verify --key other.pub app.sif
	echo >>app.sif
	run -125 berth image verify --trusted app.sif
}

@test "a registry's image: an unsigned one is not fetched, and a signed one runs offline on every node" {
	local image
	start_signed_registry
	trust cosign
	every_road_refuses 'requires a signature: it is not signed' "docker://$REGISTRY/lab/tag:unsigned"
	refused 'it is not signed' berth pull "$REGISTRY/lab/tag:unsigned"
	grep -q 'GET /v2/lab/tag/manifests/unsigned' "$T/registry.log"
	run -1 grep 'GET /v2/lab/tag/blobs/sha256:'"$(manifest_at tag unsigned | jq -r '.layers[0].digest[7:]')" "$T/registry.log"
	image=$REGISTRY/lab/bundle-index:1
	berth run -q "$image" true
	starts_no_helper "$image" true
	berth pull -q "$image"
	berth module -q tools "$image" cat
	"$COMPAT/apptainer" -q pull app.sif.pulling "docker://$image"
	mv app.sif.pulling app.sif
	stop_registry

	export BERTH_CACHE=$T/other-node
	[[ ! -w /dev/fuse ]] || starts_no_helper --pull never "$image" true
	berth run "${image%:*}@$(berth image inspect --json "$image" | jq -r .digest)" true
	berth run --unpack "$image" true
	prints 'from the second layer' ~/modulefiles/tools/.berth-latest/cat /opt/app/data
	"$COMPAT/apptainer" exec app.sif true
	printf 'FROM %s\nRUN true\n' "$image" >context/Dockerfile
	berth build -q -t built context
	flip_byte app.sif 500000
	refused 'it is not signed' berth run app.sif true
	flip_byte ~/.local/share/berth/images/"$(berth image inspect --json "$image" | jq -r '.digest[7:]')".sif 500000
	BERTH_CACHE=$T/third-node refused 'it is corrupt' berth run "$image" true
}

@test "images that were stored before the policy are held to it, under any name" {
	local signed unsigned digest
	start_signed_registry
	signed=$REGISTRY/lab/tag-index:1 unsigned=$REGISTRY/lab/tag:unsigned
	berth run -q "$signed" true
	berth pull -q "$unsigned"
	berth image tag -q "$unsigned" alias
	mkdir context
	printf 'FROM %s\nRUN true\n' "docker://$unsigned" >context/Dockerfile
	berth build -q -t built context
	digest=$(digest_of tag:unsigned)
	trust cosign
	every_road_refuses 'it is not signed' "docker://$unsigned"
	refused 'it is not signed' berth run alias true
	refused 'it is not signed' berth run "$digest" true
	refused 'it is not signed' berth run ~/.local/share/berth/images/"${digest#*:}".sif true
	refused 'it is not signed' berth pull -o copy.sif "${unsigned%:*}@$digest"
	refused 'run berth pull first' berth run --pull never "$signed" true
	berth run "$signed" true

	# The signature of the tag's new image must not vouch for the old one.
	manifest_at tag 1 | put_manifest tag unsigned
	refused 'the tag now stands for a newer image' berth run "$unsigned" true
	berth pull -q "$unsigned"
	berth run "$unsigned" true
}

@test "a SIF from a registry or a web server passes by its own signature, or by cosign's" {
	start_signed_registry
	make_key lab
	mkdir web
	signed_sif web/good.sif lab
	berth pull -q -o web/plain.sif "$BASE"
	berth push -q web/good.sif "oras://$REGISTRY/lab/own:good"
	berth push -q web/plain.sif "oras://$REGISTRY/lab/own:plain"
	local oras=oras://$REGISTRY/lab
	start_stand_in "$PWD/web"
	trust lab cosign
	for image in "$oras/own:good" "$oras/sif:1" "http://$REGISTRY/files/good.sif"; do
		berth run -q "$image" true
		starts_no_helper "$image" true
		berth pull -q "$image"
		BERTH_CACHE=$T/other-node berth run -q --pull never "$image" true
	done
	for image in "$oras/own:plain" "http://$REGISTRY/files/plain.sif"; do
		run -125 berth run -q "$image" true
		says 'it is not signed'
		run -125 berth pull -q -o plain.sif "$image"
		says 'it is not signed'
	done
	[[ ! -e plain.sif ]]
}

@test "a job is not queued with an image that the policy refuses, even for a pod without berth" {
	start_signed_registry
	trust cosign
	local submit=(berth submit --scheduler kubernetes --direct --dry-run)
	run -0 "${submit[@]}" "$REGISTRY/lab/bundle-index:1" true
	run -0 "${submit[@]}" "$REGISTRY/lab/tag-index@$(digest_of tag-index:1)" true
	refused 'it is not signed' "${submit[@]}" "$REGISTRY/lab/tag:unsigned" true
	refused 'it is not signed' "${submit[@]}" "$REGISTRY/lab/tag@$(digest_of tag:unsigned)" true
	refused 'its digest is not known' "${submit[@]}" --pull never "$REGISTRY/lab/tag:unsigned" true
	refused 'only a SIF' berth submit --scheduler slurm --dry-run "$APP" true
	configure '"allowed_registries": "registry.invalid"'
	refused 'allows only' "${submit[@]}" "$REGISTRY/lab/tag@$(digest_of tag:1)" true
}

@test "allowed registries: no other is asked, and what came from another does not run under a new name" {
	start_stand_in
	berth pull -q "$REGISTRY/okay:app"
	berth image tag -q "$REGISTRY/okay:app" alias
	berth image tag -q "$REGISTRY/okay:app" "$REGISTRY/ok/renamed"
	mkdir context
	printf 'FROM %s\nRUN true\n' "docker://$REGISTRY/okay:app" >context/Dockerfile
	berth build -q -t derived context
	berth module -q tools "$REGISTRY/okay:app" cat
	local stored
	stored=$(berth pull -q --json alias | jq -r .path)
	configure "\"allowed_registries\": [\"https://$REGISTRY/ok/\", \"Index.Docker.io/library\"]"
	: >"$T/requests"
	every_road_refuses "allows only images from $REGISTRY/ok, docker.io/library" "docker://$REGISTRY/okay:app"
	for command in pull 'pull -o x.sif' 'image inspect' 'image export --force'; do
		# shellcheck disable=SC2046,SC2086 # the command may be several words
		refused 'allows only' berth $command "$REGISTRY/public:base" $([[ $command != *export* ]] || echo x.tar)
	done
	refused 'allows only' berth run "http://$REGISTRY/files/x.sif" true
	refused 'allows only' berth run "http://$REGISTRY/ok/../files/x.sif" true
	for name in alias derived "$REGISTRY/ok/renamed" "$(berth image inspect --json alias | jq -r .digest)" "$stored"; do
		refused "it comes from $REGISTRY/okay:app" berth run "$name" true
	done
	refused 'it comes from' ~/modulefiles/tools/.berth-latest/cat /opt/app/data
	for name in "$REGISTRY/okay:app" alias derived "sha256:$(basename "$stored" .sif)" "$stored"; do
		refused 'allows only' berth build --sandbox box "$name"
		refused 'allows only' berth pull -o x.sif "$name"
		refused 'allows only' berth image export "$name" x.tar
	done
	prints '' cat "$T/requests"
	# An allowed registry has the same image.
	berth pull -q "$REGISTRY/ok:app"
	~/modulefiles/tools/.berth-latest/cat /opt/app/data
	berth run -q "$REGISTRY/ok:base" true
	berth run -q "$REGISTRY/ok/below:base" true
	berth run -q "$BASE" true
	printf 'FROM %s\nRUN true\n' "$REGISTRY/ok:base" >context/Dockerfile
	berth build -q -t derived context
	berth run derived true
	berth image tag -q "$REGISTRY/ok:app" lab.invalid/short
	for name in derived lab.invalid/short; do
		berth submit -q --dry-run --scheduler slurm "$name" true
		berth run --name "${name#*/}" "$name" true
		run -0 berth job export "${name#*/}" job.json
		says 'not in a registry'
		berth job rerun -q "${name#*/}"
		berth module -q tools "$name" cat
		berth build -q --sandbox "box-${name#*/}" "$name"
	done
	configure '"allowed_registries": []'
	refused 'from no registry' berth run "$REGISTRY/ok:base" true
}

@test "neither the user's file nor BERTH_CONFIG lifts the site's policy, and a wrong policy is an error" {
	make_key site
	make_key own
	signed_sif site.sif site
	signed_sif own.sif own
	mkdir -p "$T/etc/berth" ~/.config/berth
	cp /etc/{passwd,group} "$T/etc"
	echo "{\"require_signature\": true, \"trusted_keys\": \"$PWD/site.pub\", \"allowed_registries\": \"registry.invalid\"}" >"$T/etc/berth/berth.json"
	configure "\"require_signature\": false, \"trusted_keys\": \"$PWD/own.pub\", \"allowed_registries\": \"127.0.0.1:1\""
	cp "$BERTH_CONFIG" ~/.config/berth
	local config
	for config in "$BERTH_CONFIG" ''; do
		BERTH_CONFIG=$config refused '/etc/berth/berth.json requires a signature' on_host "mount --bind $T/etc /etc" berth run own.sif true
		BERTH_CONFIG=$config refused '/etc/berth/berth.json allows only' on_host "mount --bind $T/etc /etc" berth run lab/app true
		BERTH_CONFIG=$config on_host "mount --bind $T/etc /etc" berth run site.sif true
	done
	configure '"require_signature": true'
	refused 'no key is trusted' berth run site.sif true
	for entry in '*.example.org' library/python docker.io/library/python:3 ''; do
		configure "\"allowed_registries\": [\"$entry\"]"
		refused 'is not HOST' berth run site.sif true
	done
}
