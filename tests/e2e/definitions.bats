#!/usr/bin/env bats
# The parts of definition files that need the host or make apps, and images from docker or podman.
# shellcheck disable=SC2016 # what is in single quotes is for a script of the recipe
source "$BATS_TEST_DIRNAME/helpers.bash"

recipe() { # LINE...
	printf '%s\n' 'Bootstrap: oci' "From: $BASE" "$@" >lab.def
}

ours() { # APPTAINER_ARGUMENT...
	"$PREFIX/libexec/berth/compat/apptainer" --silent "$@"
}

theirs_build() { # SIF RECIPE
	APPTAINER_TMPDIR=$T apptainer build --ignore-subuid --ignore-fakeroot-command "$@" >/dev/null 2>&1
}

recipe_with_apps() {
	berth pull -q -o base.sif "$BASE"
	mkdir -p notes
	echo note >notes/first
	echo table >table.txt
	cat >lab.def <<-'END'
		Bootstrap: localimage
		From: base.sif
		IncludeCmd: yes
		%appinstall align
		    printf '#!/bin/sh\necho aligned "$@"\n' >bin/aligner && chmod +x bin/aligner
		    echo "$SCIF_APPNAME $PWD $FROM_POST" >>/order
		%post
		    FROM_POST=yes && echo post >/order
		%appinstall plot
		    echo "$SCIF_APPNAME $PWD" >>/order
		%appfiles align
		    table.txt
		    notes lib/notes
		%appenv align
		    export MODE=fast
		%apprun align
		    exec aligner "$MODE" "$@"
		%apptest align
		    echo tested "$MODE"
		%apphelp align
		    It aligns.
		%applabels align
		    Version 2 beta
		%environment
		    export MODE=plain
		%runscript
		    echo whole image "$MODE"
	END
}

@test "berth and Apptainer make the same apps, and each runs the other's" {
	need_apptainer
	recipe_with_apps
	berth build -q ours.sif lab.def
	theirs_build theirs.sif lab.def
	describe() { # PROGRAM SIF
		local variables='env | grep -E "^(SCIF|MODE|SINGULARITY_APPNAME)" | sort; echo ${LD_LIBRARY_PATH%%:*}; command -v aligner || :'
		$1 run "$2"
		$1 run --app align "$2" a 'b c'
		$1 test --app align "$2"
		$1 exec --app align "$2" sh -c "$variables"
		$1 exec "$2" sh -c "$variables; cat /order; find /scif | sort | xargs stat -c '%n %F'"
		$1 run-help --app align "$2" | grep .
		$1 inspect --list-apps "$2"
		$1 inspect --app align --labels "$2"
		$1 run --app plot "$2" 2>/dev/null || echo "no runscript: $?"
		$1 test --app plot "$2" 2>/dev/null || echo "no test: $?"
		$1 exec --app absent "$2" true &>/dev/null || echo 'no app'
	}
	describe apptainer theirs.sif >judged
	grep -qx 'aligned fast a b c' judged
	diff judged <(describe apptainer ours.sif)
	diff judged <(describe ours theirs.sif)
	diff judged <(describe ours ours.sif)
	prints 'aligned fast a' berth run --app align --use-entrypoint theirs.sif a
}

@test "--app runs an app or gives a command its variables, wherever the image is" {
	recipe_with_apps
	berth build -q -t lab lab.def
	berth image export -q lab lab.tar
	local image
	for image in lab lab.tar; do
		prints 'aligned fast' berth run -q --app align $image
		prints 'aligned fast x' berth run -q --app align --use-entrypoint $image x
		prints 'aligned /scif/apps/align/lib' berth run -q --app align $image sh -c 'aligner $LD_LIBRARY_PATH'
		prints 'whole image plain' berth run -q $image
	done
	prints 'aligned mine' berth run --app align -e MODE=mine lab
	prints false jq .root.runs_env_scripts <(berth run --dry-run lab)
	refused '--app aling: the image has no such app; it has align, plot' berth run --app aling lab true
	refused 'the image has no such app; it has none' berth run -q --app align "$BASE" true
	refused '--app plot: the app has no runscript' berth run --app plot lab
}

@test "%pre and %setup run the host's programs, in Apptainer's order" {
	need_apptainer
	berth pull -q -o base.sif "$BASE"
	echo copied >input
	cat >lab.def <<-'END'
		Bootstrap: localimage
		From: base.sif
		Stage: first
		Bootstrap: localimage
		From: base.sif
		%post
		    cat /made/input >>/made/log
		%files
		    input /made
		%setup -c /bin/bash
		    mkdir $APPTAINER_ROOTFS/made && cd "$PWD"
		    python3 -c 'import os; print(os.getuid(), os.environ["WORD"], open("input").read())' >$SINGULARITY_ROOTFS/made/log
		    [[ -e $APPTAINER_ROOTFS/from-first && ! -e $APPTAINER_ROOTFS/made/input ]]
		    rm $APPTAINER_ROOTFS/etc/os-release
		%files from first
		    /etc/os-release /from-first
		%pre
		    echo before all
	END
	export WORD=exported
	run -0 berth build -q ours.sif lab.def
	says 'before all'
	theirs_build theirs.sif lab.def
	local look='cat /made/log; ls /made /etc/os-release 2>&1 || :'
	prints "$(apptainer exec theirs.sif sh -c "$look")" berth run ours.sif sh -c "$look"
	says '0 exported copied'
}

@test "%setup can write only to the image and to its own /tmp, and sees no more than it needs" {
	mkdir -p project elsewhere "$T"/tool/{bin,lib,share}
	echo private | tee ~/private "$T/tool/share/private" >"$T/private"
	echo library >"$T/tool/lib/data"
	printf '#!/bin/sh\ncat "${0%%/*}/../lib/data"\n' >"$T/tool/bin/tool"
	chmod +x "$T/tool/bin/tool"
	echo beside >project/beside
	recipe %pre 'echo early >/tmp/early' %setup "for path in . ../project / /etc $T/tool/bin; do" 'if touch $path/stray 2>&-; then exit 1; fi; done' \
		"for path in ~/private $T/private $T/tool/share; do test ! -e \$path; done" "touch /dev/shm/stray-$$ /tmp/stray-$$" \
		'test -z "$BERTH_REGISTRY_PASSWORD"' 'cd $APPTAINER_ROOTFS' 'tool >made && cat $OLDPWD/../project/beside >>made && chown 5:6 made' \
		%post 'cat /tmp/early >>/made'
	mv lab.def project
	cd elsewhere
	local host
	for host in command without_overlayfs; do
		BERTH_REGISTRY_PASSWORD=secret PATH=$T/tool/bin:$PATH $host berth build -q ../lab.sif ../project/lab.def
		prints $'library\nbeside\nearly' berth run ../lab.sif cat /made
		prints 5/6 owners_in ../lab.sif /made
		run -1 grep -E 'berth|stray|early' <(contents_of ../lab.sif)
	done
	[[ ! -e /dev/shm/stray-$$ && ! -e /tmp/stray-$$ && -z $(find "$T" -name stray) ]]
}

@test "a recipe in the host's /tmp finds its files, and leaves no trace of them in the build's" {
	recipe %setup 'cat input data/input >/tmp/made' %post 'echo $(ls /tmp) $(cat /tmp/made) >/seen'
	mkdir -p data deep/er
	echo one >input
	echo two >data/input
	cp -r lab.def input data deep/er
	local place
	for place in /tmp /tmp/deep/er; do
		on_host "mount --bind '$PWD' /tmp" env -C $place berth build -q -t lab lab.def
		prints 'made one two' berth run lab cat /seen
	done
}

@test "%files takes what a script has made in its /tmp, unless the host has that path too" {
	mkdir "$T/hosts-tmp"
	echo old >"$T/hosts-tmp/made"
	echo kept >"$T/hosts-tmp/other"
	recipe %pre 'echo fresh >$TMPDIR/made' %setup "echo second >/tmp/berth-$$-made" \
		%files '$TMPDIR/made /a' "$T/hosts-tmp/other /b" "/tmp/berth-$$-made /c" "$T/hosts-tmp/made"
	TMPDIR=$T/hosts-tmp run -125 berth build -q lab.sif lab.def
	says "the host has $T/hosts-tmp/made, and a script has made another"
	rm "$T/hosts-tmp/made"
	TMPDIR=$T/hosts-tmp berth build -q lab.sif lab.def
	prints $'fresh\nkept\nsecond\nfresh' berth run lab.sif cat /a /b /c "$T/hosts-tmp/made"
	recipe %pre 'mkdir $TMPDIR/d; echo 1 >$TMPDIR/d/f' %files '$TMPDIR/d/. /contents' '$TMPDIR/d/'
	TMPDIR=$T/hosts-tmp berth build -q lab.sif lab.def
	prints $'1\n1' berth run lab.sif cat /contents/f "$T/hosts-tmp/d/f"
	recipe %pre 'echo new >$TMPDIR/near' %files near
	TMPDIR=$PWD berth build -q lab.sif lab.def
	prints new berth run lab.sif cat /near
	echo old >near
	TMPDIR=$PWD run -125 berth build -q lab.sif lab.def
	recipe %pre true %files "/tmp/berth-$$-absent /a"
	run -125 berth build -q lab.sif lab.def
	says "there is no /tmp/berth-$$-absent"
}

@test "the scripts of all stages share their /tmp, and a later %files takes no old file of the host's" {
	mkdir -p "$T/hosts-tmp/project"
	build_stages() { # VERSION LINE_OF_THE_LAST_STAGE...
		recipe %setup "sleep 0.5; echo $1 >/tmp/made" 'Bootstrap: localimage' "From: $BASE" "${@:2}"
		cp lab.def "$T/hosts-tmp/project"
		on_host "mount --bind '$T/hosts-tmp' /tmp" env -C /tmp/project berth build -q -t lab lab.def
	}
	local version
	for version in v1 v2; do
		build_stages $version %files '/tmp/made /got'
		prints $version berth run lab cat /got
	done
	build_stages v3 %setup 'cat /tmp/made >/tmp/next' %post 'cat /tmp/made /tmp/next >/got'
	prints $'v3\nv3' berth run lab cat /got
	ln -s /tmp/absent "$T/hosts-tmp/project/link"
	run -125 build_stages v4 %files 'link /got'
	says 'links are followed on the host'
	echo old >"$T/hosts-tmp/made"
	run -125 build_stages v4 %files '/tmp/made /got'
	says 'the host has /tmp/made, and a script has made another'
	ln -sf /tmp/made "$T/hosts-tmp/project/link"
	run -125 build_stages v4 %files 'link /got'
	says "link leads to the host's /tmp/made"
}

@test "%files follows no link to the host's /tmp in place of what a script has made in its own" {
	mkdir -p "$T/hosts-tmp/project/src" "$T/hosts-tmp/dir"
	echo old | tee "$T/hosts-tmp/made" "$T/hosts-tmp/dir/made" >"$T/hosts-tmp/other"
	ln -s /tmp/made "$T/hosts-tmp/project/src/link"
	local script='cd /tmp; mkdir d dir; echo new | tee made >dir/made' case
	build_in_tmp() { # COMMAND SOURCE
		recipe %pre "$script; $1" %files "$2 /got"
		cp lab.def "$T/hosts-tmp/project"
		on_host "mount --bind '$T/hosts-tmp' /tmp" env -C /tmp/project berth build -q -t lab lab.def
	}
	for case in 'ln -s /tmp/made l:/tmp/l' 'ln -s /tmp/made d/l:/tmp/d' 'ln -s /tmp/dir l:/tmp/l/made' \
		'ln -s /tmp/made k; ln -s ../k d/l:/tmp/d' 'ln -s /tmp l:/tmp/l/made' 'ln -s /tmp/d l; touch d/f:/tmp/l/f' true:src true:/tmp; do
		run -125 build_in_tmp "${case%:*}" "${case#*:}"
		says "${case#*:} leads to the host's /tmp"
	done
	run -125 build_in_tmp 'ln -s ../etc/passwd l' /tmp/l
	says "relative link that leaves the scripts' /tmp"
	build_in_tmp 'ln -sr /tmp/made d/ours; ln -s /tmp/other d/hosts' /tmp/d
	prints $'new\nold' berth run lab cat /got/ours /got/hosts
}

@test "%files expands the host's variables as Apptainer does, and runs no command" {
	need_apptainer
	berth pull -q -o base.sif "$BASE"
	mkdir 'my data'
	echo one >'my data/a.txt'
	echo two >~/key
	printf '%s\n' 'Bootstrap: localimage' 'From: base.sif' %files '${DATA}/*.txt /a' '$HOME/key /key' >lab.def
	ln -s 'my data' data
	DATA=data theirs_build theirs.sif lab.def
	prints $'one\ntwo' berth run theirs.sif cat /a /key
	DATA='my data' berth build -q lab.sif lab.def
	prints $'one\ntwo' berth run lab.sif cat /a /key
	refused 'has a variable that is not set' berth build -q lab.sif lab.def
	touch 'Main$Inner.class'
	recipe %files 'Main$Inner.class /class' '${UNSET:-data}/a.txt /a'
	berth build -q lab.sif lab.def
	recipe %files "'\$(touch ran)' /a"
	refused 'or a command' berth build -q lab.sif lab.def
	[[ ! -e ran ]]
}

@test "a script on the host is told what it cannot see or write" {
	recipe %setup '[ ! -e $HOME/licence ] || true; touch here'
	run -125 berth build lab.sif lab.def
	says 'names your home*add --bind' 'can write only to $APPTAINER_ROOTFS and /tmp'
}

@test "%setup runs in every build, and its failure builds nothing" {
	recipe %setup 'cp input $APPTAINER_ROOTFS'
	echo one >input
	berth build -q -t lab lab.def
	echo two >input
	berth build -q -t lab lab.def
	rm input
	run -125 berth build -t lab lab.def
	says 'lab.def, line 3: %setup ended with status 1'
	prints two berth run lab cat /input
}

@test "a host without debootstrap or dnf says how to start from the same release" {
	local agent
	for agent in debootstrap yum; do
		printf 'Bootstrap: %s\nMirrorURL: file:///absent\nOSVersion: bookworm\n' $agent >lab.def
		run -125 on_host 'for name in debootstrap dnf yum; do ! path=$(command -v $name) || mount --bind /etc/passwd $path; done' berth build lab.sif lab.def
		says 'This host has n' 'Bootstrap: docker' 'line 1: d* ended with status 127'
	done
}

@test "a plain distribution of the library comes from the registry, and berth says so" {
	start_registry
	configure "\"default_registry\": \"$REGISTRY\""
	skopeo copy -q --dest-tls-verify=false "oci:$BASE" "docker://$REGISTRY/alpine:3.9"
	local name
	for name in alpine:3.9 library://library/default/alpine:3.9; do
		printf 'BootStrap: library\nFrom: %s\nOSVersion: 3\n' $name >lab.def
		run -0 berth build lab.sif lab.def
		says "line 2: docker://alpine:3.9 takes the place of the library's" 'line 3: OSVersion has no effect'
		berth run lab.sif test -e /etc/os-release
	done
}

# Runs the command with only these programs on PATH, so that no docker of the host's is found.
with_programs() { # DIRECTORY COMMAND...
	mkdir -p "$1"
	ln -sf "$(command -v berth)" "$1"
	PATH=$1 "${@:2}"
}

@test "docker-daemon:// reads what docker or podman has under the name now" {
	mkdir "$T/bin"
	# The archives are skopeo's, whose library also writes those of podman save.
	printf '#!/bin/sh\n[ "$*" = "save lab:latest" ] || { echo "no such image: $2" >&2; exit 1; }\nexec /bin/cat %s\n' "$T/saved.tar" >"$T/bin/podman"
	chmod +x "$T/bin/podman"
	skopeo copy -q "oci:$BASE" "docker-archive:$T/saved.tar:lab:latest"
	printf 'Bootstrap: docker-daemon\nFrom: lab:latest\n' >lab.def
	with_programs "$T/bin" berth run -q docker-daemon://lab test ! -e /opt/app
	with_programs "$T/bin" berth build -q lab.sif lab.def
	rm "$T/saved.tar"
	skopeo copy -q "oci:$APP" "docker-archive:$T/saved.tar:lab:latest"
	mv "$T/bin"/{podman,docker}
	with_programs "$T/bin" berth image export -q docker-daemon://lab exported.sif
	prints '[one $two]' with_programs "$T/bin" berth run -q docker-daemon:lab:latest
	with_programs "$T/bin" berth build -q lab.sif lab.def
	with_programs "$T/bin" ours build other.sif docker-daemon://lab:latest
	with_programs "$T/bin" berth pull -q docker-daemon://lab
	local image
	for image in lab.sif other.sif exported.sif; do prints '[one $two]' berth run $image; done
	prints '[one $two]' with_programs "$T/none" berth run --pull never docker-daemon://lab
	configure '"allowed_registries": []'
	with_programs "$T/bin" berth run -q docker-daemon://lab true
	openssl genpkey -algorithm ed25519 | openssl pkey -pubout >key.pub
	configure "\"require_signature\": true, \"trusted_keys\": \"$PWD/key.pub\""
	refused 'requires a signature: only a SIF' with_programs "$T/bin" berth run docker-daemon://lab true
	refused 'requires a signature' with_programs "$T/bin" berth build -q lab.sif lab.def
	configure
	run -125 with_programs "$T/bin" berth run docker-daemon://other true
	says 'no such image: other:latest' 'docker save has failed'
	refused 'neither docker nor podman*berth build' with_programs "$T/none" berth run docker-daemon://lab true
	refused '--output' with_programs "$T/bin" berth run docker-daemon://--output true
	printf '#!/bin/sh\nexec /bin/sleep 600\n' >"$T/bin/docker"
	configure '"stall_time": "0.05s"'
	refused 'docker save: it has sent nothing' with_programs "$T/bin" berth run docker-daemon://lab true
}
