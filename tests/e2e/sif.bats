#!/usr/bin/env bats
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"

DATA='from the second layer'

SERVER_PID='grep -ls "(berth-mount) . $PPID " /proc/*/stat | cut -d / -f 3'
LISTING='cd /opt; find . ! -type d | sort | xargs stat -c "%N %s %a %Y"; find . -type f | sort | xargs md5sum'

@test "every compressor of mksquashfs is served and unpacked" {
	need_fuse
	cp -r "$FIXTURES/root" "$FIXTURES/second/opt" .
	mv opt root
	(
		cd root/opt
		mkdir many
		(cd many && seq 3000 | xargs touch)
		truncate -s 3M holes
		echo end >>holes
		ln app/data hard && ln -s app/data soft && cp /usr/bin/bash program
	)
	local expected options
	expected=$(berth run ./root sh -c "$LISTING")
	for options in gzip 'lzo' 'lzo -Xalgorithm lzo1x_1' lz4 'xz -Xbcj x86' 'zstd -b 1M' lzma \
		'gzip -b 4096 -always-use-fragments' 'gzip -noI -noD -noF'; do
		# shellcheck disable=SC2086 # several words
		mksquashfs root image -noappend -quiet -no-progress -comp $options
		prints "$expected" berth run ./image sh -c "$LISTING"
		prints "$expected" berth run --unpack ./image sh -c "$LISTING"
	done
}

@test "a SIF is mounted and not unpacked; its root is writable, and afterwards nothing runs" {
	need_fuse
	berth pull -q -o app.sif "$APP"
	run -0 berth run -q app.sif sh -c 'echo more >>/opt/app/data; cat /opt/app/data; rm -r /opt; '"$SERVER_PID"
	equal "${lines[0]} ${lines[1]}" "$DATA more"
	is_gone "${lines[2]}"
	equal "$(files_in "$BERTH_CACHE"/*/trees)" 0
}

@test "a SIF's digest in the report is the file's" {
	berth pull -q -o app.sif "$APP"
	berth run --report report app.sif true
	prints "sha256:$(sha256sum <app.sif | cut -c 1-64)" jq -r .image.digest report
}

@test "the same image gives the same bytes, on any number of cores and from a registry too" {
	start_stand_in
	berth pull -q -o one.sif "$APP"
	taskset -c "$(awk '/Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)" berth pull -q -o two.sif "$REGISTRY/ok:app"
	cmp one.sif two.sif
}

@test "any source can be pulled" {
	skopeo copy -q "oci:$BASE" docker-archive:saved.tar
	for source in saved.tar "$FIXTURES"/{root,root.tar,root.squashfs}; do
		berth pull -q -o out.sif "$source"
		prints NAME=busybox berth run out.sif cat /etc/os-release
	done
	berth pull -q -o copy.sif out.sif
	cmp out.sif copy.sif
}

@test "a deleted file's bytes are not in the SIF" {
	layout image f:key:TOPSECRET,f:other:neighbour f:.wh.key
	berth pull -q -o image.sif image
	unsquashfs -q -n -o 32768 -cat image.sif other | grep -q neighbour
	run zstd -dc < <(tail -c +$((32768 + 96 + 20 + 1)) image.sif)
	says neighbour
	never_says TOPSECRET
}

@test "berth's SIF has the image's environment and entrypoint, under berth and under Apptainer" {
	need_apptainer
	berth pull -q -o app.sif "$APP"
	local awkward='a "b" $c `d` '\''e'\'' \f'
	prints "$awkward" berth run app.sif sh -c 'printf %s "$AWKWARD"'
	prints '[one $two]' berth run app.sif
	prints false planned .root.runs_env_scripts app.sif
	prints "$awkward" apptainer exec app.sif sh -c 'printf %s "$AWKWARD"'
	prints '[one $two]' apptainer run app.sif
	prints '[a b][$c]' apptainer run app.sif 'a b' '$c'
	prints given apptainer exec --env FROM_IMAGE=given app.sif sh -c 'echo $FROM_IMAGE'
	run -0 apptainer inspect app.sif
	says 'maintainer: lab'
}

@test "Apptainer's SIF of an OCI image has the same environment and command, and costs no shell" {
	need_apptainer
	skopeo copy -q "oci:$APP" oci:alone:app
	# Apptainer cannot read its own script for a value with a backquote.
	umoci config --image alone:app --config.env "AWKWARD=a b 'c'"
	apptainer build app.sif oci:alone
	local show=(sh -c 'echo "$PATH|$AWKWARD|$FROM_IMAGE|$LD_LIBRARY_PATH"')
	prints "$(apptainer exec app.sif "${show[@]}")" berth run app.sif "${show[@]}"
	prints '[one $two]' berth run app.sif
	prints '[$x]' berth run --unpack --use-entrypoint app.sif '$x'
	prints false planned .root.runs_env_scripts app.sif
}

@test "a definition file's %environment and %runscript hold, and --env is stronger" {
	need_apptainer
	berth pull -q -o base.sif "$BASE"
	cat >recipe <<-'END'
		Bootstrap: localimage
		From: base.sif
		%setup
			echo 'export SOURCED=yes' >"$APPTAINER_ROOTFS/etc/more"
		%environment
			source /etc/more
			export COMPUTED=$(echo a | tr a b) FROM_IMAGE=recipe PATH=/opt/x:$PATH
		%runscript
			echo "run $COMPUTED $*"
	END
	apptainer build made.sif recipe
	apptainer build --sandbox sandbox made.sif
	for image in made.sif ./sandbox; do
		prints 'yes b recipe /opt/x' berth run $image sh -c 'echo $SOURCED $COMPUTED $FROM_IMAGE ${PATH%%:*}'
		prints 'run mine x' berth run -e COMPUTED=mine --unshare pid --use-entrypoint $image x
	done
	prints "$(apptainer exec made.sif sh -c 'echo $PATH')" berth run made.sif sh -c 'echo $PATH'
	echo 'export LATER=1' >sandbox/.singularity.d/env/91-environment.sh
	prints 1 berth run ./sandbox sh -c 'echo $LATER'
}

@test "a truncated or encrypted SIF is refused as such" {
	berth pull -q -o app.sif "$APP"
	head -c 600000 app.sif >short.sif
	refused truncated berth run short.sif true
	printf '\x05' | dd of=app.sif bs=1 seek=$((4096 + 585 + 201)) conv=notrunc status=none
	refused encrypted berth run app.sif true
}

@test "a flipped byte gives an error and never wrong data, and verify finds it anywhere" {
	need_fuse
	berth pull -q -o good.sif "$APP"
	run -0 berth image verify good.sif
	cp good.sif bad.sif
	flip_byte bad.sif 300000
	run berth run bad.sif md5sum /bin/busybox
	((status != 0))
	says 'is corrupt'
	refused 'is corrupt' berth run --unpack bad.sif true
	for offset in 70 32200 300000 $(($(stat -c %s good.sif) - 100)); do
		cp good.sif bad.sif
		flip_byte bad.sif "$offset"
		run -125 berth image verify bad.sif
		says DAMAGED
	done
}

@test "damaged squashfs tables end in a message, and never in a crash" {
	mksquashfs "$FIXTURES/second" good -quiet -no-progress -noI -nopad
	local size seed
	size=$(stat -c %s good)
	for seed in {1..60}; do
		cp good bad
		RANDOM=$seed
		printf '\xff' | dd of=bad bs=1 seek=$((seed % 4 ? size - RANDOM % 400 - 1 : RANDOM % 92 + 4)) conv=notrunc status=none
		run berth run --unpack --dry-run ./bad true
		((status == 0 || status == 125))
		never_says 'killed by signal'
	done
}

@test "if berth-mount dies under a job, the job fails though its script goes on" {
	need_fuse
	berth pull -q -o app.sif "$APP"
	# The shell is not the image's, whose unread pages would kill it.
	run -125 berth run -b "$FIXTURES/root/bin:/bin" app.sif sh -c 'kill -KILL $('"$SERVER_PID"'); read -r x </opt/app/data; exit 0'
	says 'berth-mount*died under the job'
}

@test "replacing the SIF under a running job changes nothing for it" {
	need_fuse
	berth pull -q -o app.sif "$APP"
	start berth run app.sif sh -c 'touch ready; until [ -e go ]; do sleep 0.05; done; cp /opt/app/data .'
	await test -e ready
	berth pull -q -o app.sif "$BASE"
	touch go
	finish
	equal "$(<data)" "$DATA"
}

@test "a direct read that starts within a block and passes the end of a file" {
	need_fuse
	mkdir tree
	head -c 1048626 /dev/urandom >tree/file
	mksquashfs tree image -quiet -no-progress -b 4096
	"$PREFIX/libexec/berth/compat/apptainer" exec -B /usr -B image:/in:image-src=/ "$FIXTURES/hostlike" \
		dd if=/in/file of=read bs=1M skip=100 iflag=direct,skip_bytes count=1
	tail -c +101 tree/file | cmp - read
}

@test "a SIF that is touched goes on serving, and one that cp overwrites gives errors and no wrong data" {
	need_fuse
	layout one "$FIXTURES/root.tar" z:a:300000,z:b:300000
	layout two "$FIXTURES/root.tar" z:a:300000,z:b:300000
	berth pull -q -o image.sif one
	berth pull -q -o other.sif two
	run -1 berth run image.sif sh -c 'touch -d 2020-01-01 image.sif; wc -c </a; cat other.sif >image.sif; cat /b >/dev/null'
	says 300000 'after a cp over it'
}
