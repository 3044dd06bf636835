#!/usr/bin/env bats
# berth image export and berth push, judged by skopeo, umoci and Debian's registry.
# shellcheck disable=SC2016,SC2154 # what is in single quotes is for the image, and bats sets stderr
source "$BATS_TEST_DIRNAME/helpers.bash"
source "$BATS_TEST_DIRNAME/dockerfile.bash"

from() { # IMAGE LINE...
	BASE=$1 dockerfile "${@:2}"
}

layers_of() { # SKOPEO_NAME
	skopeo inspect --tls-verify=false --raw "$1" | jq -r '.layers[].digest'
}

config_of() { # SKOPEO_NAME JQ_FILTER
	skopeo inspect --tls-verify=false --config --raw "$1" | jq -rc "$2"
}

layer() { # ARCHIVE NUMBER TAR_OPTION...
	tar -xOf "$1" "blobs/sha256/$(layers_of "oci-archive:$1" | sed -n "$2s/sha256://p")" | tar -z "${@:3}"
}

# umoci checks each digest and diff_id. Sets $ROOT.
unpack() { # SKOPEO_NAME
	local place
	place=$(mktemp -d "$T/unpacked.XXXX")
	skopeo copy -q --src-tls-verify=false "$1" "oci:$place/layout:it"
	umoci --log error unpack --rootless --image "$place/layout:it" "$place/bundle"
	ROOT=$place/bundle/rootfs
}

pushed() { # JQ_FILTER PUSH_ARGUMENT...
	berth push -q --json "${@:2}" | jq -r "$1"
}

uploads() {
	grep -c '"PUT /v2/[^ ]*/blobs/uploads/' "$T/registry.log"
}

@test "a derived image becomes its base's layers and one for each step, with config and history" {
	from "$APP" 'MAINTAINER A. Lab' 'RUN rm /opt/app/noise && rm -r /var/lib && mkdir /var/lib /srv && echo new >/var/lib/only' \
		'ENV ADDED=yes' 'RUN rm -r /home && echo file >/home && rm /etc/os-release && mkdir /etc/os-release && echo x >/srv/a && ln /srv/a /srv/b && mkfifo /srv/pipe' \
		'LABEL lab=yes' 'USER 12:34' 'EXPOSE 80' 'ENTRYPOINT ["sh", "-c"]' 'CMD ["echo $ADDED $PYTHONPATH"]'
	build -q
	run -0 berth image export lab lab.tar
	never_says flatten
	equal "$(layers_of oci-archive:lab.tar | head -2)" "$(layers_of "oci:$APP")"
	prints 4 config_of oci-archive:lab.tar '.rootfs.diff_ids | length'
	prints '4 A. Lab lab yes 12:34 80/tcp' config_of oci-archive:lab.tar \
		'[(.history | map(select(.empty_layer | not)) | length), .author, .config.Labels.maintainer, .config.Labels.lab, .config.User, (.config.ExposedPorts | keys[0])] | join(" ")'
	prints true config_of oci-archive:lab.tar '.history[] | select(.created_by == "ENV ADDED=yes") | .empty_layer'
	unpack oci-archive:lab.tar:latest
	equal "$(cd "$ROOT" && echo opt/app/* var/lib/* && stat -c '%F %h' home srv/b srv/pipe && stat -c %F etc/os-release)" \
		$'opt/app/data opt/app/numbers var/lib/only\nregular file 1\nregular file 2\nfifo 1\ndirectory'
	[[ ! -e $ROOT/.singularity.d ]]
	prints 'yes /opt/app' berth run -q lab.tar
}

@test "a layer has the owners, devices and odd names that the build made" {
	dockerfile 'COPY --chown=3000000:34 --chmod=4750 file /owned' 'ADD odd.tar /'
	head -c 3000000 /dev/urandom >context/file
	python3 - <<-'END'
		import tarfile
		with tarfile.open("context/odd.tar", "w", encoding="latin-1", format=tarfile.GNU_FORMAT) as tar:
		    for name, kind in ("null", tarfile.CHRTYPE), ("caf\xe9" + "n" * 200, tarfile.REGTYPE):
		        entry = tarfile.TarInfo(name)
		        entry.type, entry.devmajor, entry.devminor, entry.uid, entry.gid = kind, 1, 3, 5, 6
		        tar.addfile(entry)
	END
	echo 'RUN truncate -s 5M /holes && echo end >>/holes && chown 7:8 /holes' >>context/Dockerfile
	build -q
	berth image export -q lab lab.tar
	run -0 layer lab.tar 2 -tv --numeric-owner
	says '-rwsr-x--- 3000000/34 *3000000 * owned'
	run -0 layer lab.tar 3 -tv --numeric-owner
	says 'crw-r--r-- 5/6 * 1,3 * null' "caf\\\\351$(printf 'n%.0s' {1..200})"
	run -0 layer lab.tar 4 -tv --numeric-owner
	says '7/8 * 5242884 * holes'
	unpack oci-archive:lab.tar
	cmp "$ROOT/owned" context/file
	cmp "$ROOT/holes" <(head -c 5M /dev/zero && echo end)
}

@test "an export has the same bytes on any number of CPUs, and an image on it keeps its layers" {
	dockerfile 'RUN seq 900000 >/numbers'
	build -q
	berth image export -q lab one.tar
	BERTH_CACHE=$T/other TZ=Asia/Tokyo taskset -c "$(taskset -cp $$ | grep -oE '[0-9]+$')" berth image export -q lab two.tar
	cmp one.tar two.tar
	from lab 'RUN echo more >/more'
	berth build -q -t child context
	berth image export -q child child.tar
	equal "$(layers_of oci-archive:child.tar | head -n -1)" "$(layers_of oci-archive:one.tar)"
	prints more berth run -q child.tar cat /more
}

@test "a push mounts the base's layers, sends only what is new, and the second time nothing" {
	start_registry
	from "$REGISTRY/lab/app:1" 'RUN echo new >/new'
	build -q
	local before digest
	before=$(uploads)
	run -0 berth push lab "docker://$REGISTRY/team/tool:1"
	digest=$(skopeo inspect --tls-verify=false --format '{{.Digest}}' "docker://$REGISTRY/team/tool:1")
	says "as docker://$REGISTRY/team/tool:1@$digest"
	equal "$(uploads)" $((before + 2))
	equal "$(layers_of "docker://$REGISTRY/team/tool:1" | head -2)" "$(layers_of "oci:$APP")"
	prints "0 $digest 3" pushed '"\(.sent_bytes) \(.digest) \(.layers)"' lab "docker://$REGISTRY/team/tool:2"
	equal "$(uploads)" $((before + 2))
	prints "$digest" jq -r .digest < <(berth image export -q --json lab lab.tar)
	unpack "docker://$REGISTRY/team/tool:1"
	prints $'new\nfrom the second layer' cat "$ROOT/new" "$ROOT/opt/app/data"
	refused 'give a tag' berth push lab "docker://$REGISTRY/team/tool@$digest"
}

@test "a push brings the base from its own registry, or finds it in the target, or flattens it" {
	start_stand_in
	from "$REGISTRY/ok:app" 'RUN rm /opt/app/noise'
	build -q
	start_registry
	prints 'false 3' pushed '"\(.flattened) \(.layers)"' lab "docker://$REGISTRY/fetched:1"
	equal "$(layers_of "docker://$REGISTRY/fetched:1" | head -2)" "$(layers_of "oci:$APP")"
	kill "$SERVER"
	prints 'false 3' pushed '"\(.flattened) \(.layers)"' lab "docker://$REGISTRY/lab/app:2"
	run -0 berth push lab "docker://$REGISTRY/flat:1"
	says 'the base *ok:app is flattened into one new layer*connect'
	prints 2 config_of "docker://$REGISTRY/flat:1" '.rootfs.diff_ids | length'
	unpack "docker://$REGISTRY/flat:1"
	equal "$(cd "$ROOT" && echo opt/app/* .sing*)" 'opt/app/data opt/app/numbers .sing*'
	prints '[one $two]' berth run -q "$REGISTRY/flat:1"
}

@test "a base whose layout has moved on, or has a damaged layer, is flattened and not passed on" {
	cp -r "$FIXTURES/oci" layout
	from "$PWD/layout:app" 'RUN echo new >/new'
	build -q
	umoci tag --image layout:app old
	umoci tag --image layout:base app
	prints false jq .flattened < <(berth image export -q --json lab moved.tar)
	flip_byte "layout/blobs/sha256/$(layers_of "oci:$APP" | sed -n '2s/sha256://p')" 5000
	run -0 berth image export lab flat.tar
	says 'is flattened'
	equal "$(tar -tf flat.tar | grep -c 'sha256/.')" 4
	unpack oci-archive:flat.tar
	cmp "$ROOT/opt/app/noise" "$FIXTURES/second/opt/app/noise"
}

@test "an OCI image keeps its digest, and Docker's formats keep their layers" {
	start_registry
	local digest
	digest=$(skopeo inspect --format '{{.Digest}}' "oci:$APP")
	prints "$digest" pushed .digest "$APP" "docker://$REGISTRY/copy:1"
	berth pull -q "$REGISTRY/lab/app:1"
	berth image export -q "${digest:7:8}" library.tar
	prints "$digest" skopeo inspect --format '{{.Digest}}' oci-archive:library.tar
	skopeo copy -q --dest-tls-verify=false --format v2s2 "oci:$APP" "docker://$REGISTRY/docker:1"
	berth image export -q "$REGISTRY/docker:1" docker.tar
	equal "$(layers_of oci-archive:docker.tar:1)" "$(layers_of "oci:$APP")"
	unpack oci-archive:docker.tar
	skopeo copy -q "oci:$APP" docker-archive:saved.tar
	berth image export -q saved.tar from-saved.tar
	prints "$(config_of "oci:$APP" .rootfs.diff_ids)" config_of oci-archive:from-saved.tar .rootfs.diff_ids
	unpack oci-archive:from-saved.tar
}

@test "every other kind of image is exported, even one that only the cache has" {
	local image
	berth pull -q -o app.sif "$APP"
	start_stand_in
	berth run -q "$REGISTRY/ok:app" true
	kill "$SERVER"
	for image in "$FIXTURES"/root{,.tar,.squashfs} app.sif "$REGISTRY/ok:app"; do
		berth image export -q "$image" out.tar
		unpack oci-archive:out.tar
		cmp "$ROOT/bin/busybox" /bin/busybox
		berth image export -q "$image" out.sif
		prints NAME=busybox berth run out.sif cat /etc/os-release
	done
	prints '[one $two]' berth run -q out.tar
	mkdir context
	printf 'FROM scratch\nLABEL only=this\n' >context/Dockerfile
	build -q
	berth image export -q lab empty.tar
	unpack oci-archive:empty.tar
}

@test "an image with scripts keeps its variables and its runscript" {
	cat >lab.def <<-END
		Bootstrap: localimage
		From: $BASE
		%environment
		export PLAIN=plain COMPUTED=\$(echo computed)
		%runscript
		echo "\$PLAIN \$COMPUTED \$FROM_IMAGE [\$*]"
		%labels
		Lab yes
	END
	berth build -q -t lab -o lab.sif lab.def
	from "$PWD/lab.sif" 'RUN touch /new'
	berth build -q -t on-sif context
	from lab 'LABEL no=files'
	berth build -q -t on-derived context
	local image
	for image in lab lab.sif on-sif on-derived; do
		SECRET=kept-out berth image export -q "$image" "$image.tar"
		prints 'yes ["/.runscript"] 0' config_of "oci-archive:$image.tar" \
			'.config | "\(.Labels.Lab) \(.Entrypoint) \(.Env | map(select(test("SECRET|BERTH"))) | length)"'
		prints 'plain computed image []' berth run -q "$image.tar"
		unpack "oci-archive:$image.tar"
		[[ -x $ROOT/.runscript ]]
	done
	equal "$(layers_of oci-archive:lab.tar | head -1)" "$(layers_of "oci:$BASE")"
}

@test "a derived image becomes a whole SIF, in a file or at oras://" {
	start_registry
	dockerfile 'RUN echo new >/new' 'CMD ["cat", "/new"]'
	build -q
	berth image export -q lab lab.sif
	berth push -q lab "oras://$REGISTRY/lab/sif:1"
	rm -r ~/.local "$BERTH_CACHE"
	prints new berth run lab.sif
	berth pull -q -o pulled.sif "oras://$REGISTRY/lab/sif:1"
	cmp lab.sif pulled.sif
	need_apptainer
	prints new apptainer run lab.sif
}

@test "a failed export or push leaves nothing, and says why" {
	dockerfile 'COPY .wh.file /'
	touch context/.wh.file
	build -q
	start_registry
	berth image export -q "$BASE" old.tar
	cp old.tar kept.tar
	refused 'COPY .wh.file*/.wh.file cannot be in a layer' berth image export lab old.tar
	cmp old.tar kept.tar
	refused '/.wh.file cannot be in a layer' berth push lab "docker://$REGISTRY/lab/bad:1"
	run ! skopeo inspect --tls-verify=false --raw "docker://$REGISTRY/lab/bad:1"
	refused 'is not an archive of berth*--force' berth image export "$BASE" context/Dockerfile
	refused 'use berth push' berth image export "$BASE" "docker://$REGISTRY/lab/x:1"
	refused 'connect' berth push "$BASE" docker://127.0.0.1:1/lab/x:1
	mkdir "$T/small"
	run -0 on_host "mount -t tmpfs -o size=512k tmpfs '$T/small'" sh -c "berth image export '$APP' '$T/small/x.tar'; echo \$? \$(ls -A '$T/small' | wc -l)"
	says 'No space left' 'need room' '125 0'
	dockerfile 'RUN head -c 300000 /dev/urandom >/noise'
	build -q
	flip_byte "$(find ~/.local/share/berth/parts -size +290k -size -900k)" 200000
	refused 'corrupt' berth image export lab new.tar
	refused 'corrupt' berth image export lab new.sif
	equal "$(echo .berth-* new.*)" '.berth-* new.*'
}

@test "an archive whose name ends in .gz is compressed, and other such names are refused" {
	berth image export -q "$APP" app.tar
	berth image export -q "$APP" app.tar.gz
	berth image export -q "$APP" app.tar.gz
	gzip -dc app.tar.gz | cmp - app.tar
	skopeo inspect oci-archive:app.tar.gz >/dev/null
	prints '[one $two]' berth run -q app.tar.gz
	echo results | gzip >results.tgz
	refused 'is not an archive of berth' berth image export "$APP" results.tgz
	refused 'writes no .zst files' berth image export "$APP" app.tar.zst
	refused 'a SIF is compressed already' berth image export "$APP" app.sif.gz
}

@test "a push logs in over TLS, and the base's registry never sees that password" {
	start_stand_in
	from "$REGISTRY/public:base" 'RUN echo new >/new'
	build -q
	start_registry with-a-password
	configure "\"ca_file\": \"$T/ca\""
	refused 'wants a login' berth push lab "docker://$REGISTRY/lab/tool:1"
	export BERTH_REGISTRY_USER=alice BERTH_REGISTRY_PASSWORD=s3cret-pw
	prints false pushed .flattened lab "docker://$REGISTRY/lab/tool:1"
	run -1 grep Basic "$T/requests"
	prints new berth run -q "$REGISTRY/lab/tool:1" cat /new
}
