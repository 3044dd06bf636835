#!/usr/bin/env bats
# berth build and berth push.
# shellcheck disable=SC2016 # what is in single quotes is for a shell in the image
source "$BATS_TEST_DIRNAME/helpers.bash"

write_recipe() { # BOOTSTRAP FROM
	mkdir -p tree/inner
	echo file >tree/inner/file
	echo one >one.txt
	echo two >two.txt
	ln -sf ../one.txt tree/link
	cat >lab.def <<-END
		# The lab's environment
		Bootstrap: $1
		From: $2
		Stage: first

		%post
		    mkdir /made && echo "made \$FROM_IMAGE" >/made/tool && ln -s tool /made/link

		Bootstrap: $1
		From: $2

		%arguments
		    GREETING=hello
		    WHO=nobody
		%files
		    one.txt
		    *.txt /opt/texts/
		    tree /opt
		    tree /opt/renamed
		    one.txt /bin/through-a-link
		%files from first
		    /made /opt/made
		%environment
		    export GREETING="{{ GREETING }}, {{WHO}}"
		    export PATH=/opt/made:\$PATH
		%post
		    echo "\$(id -u) \$HOME \$PWD" >/opt/facts
		    echo 'export LATE=\$(echo computed)' >>\$APPTAINER_ENVIRONMENT
		    rm /opt/app/noise
		%runscript
		    echo "\$GREETING \$LATE \$FROM_IMAGE" "\$@"
		%startscript
		    sleep 600
		%labels
		    Author A. Researcher
		%help
		    It greets.
		%test
		    test "\$LATE" = computed && test -e /opt/made/tool
	END
}

recipe() { # TEXT, after a header
	printf 'Bootstrap: oci\nFrom: %s\n%b\n' "$BASE" "$1" >some.def
}

@test "Apptainer finds the same in our image as in the one that it builds from the same file" {
	need_apptainer
	start_registry
	# Without the variable that Apptainer's own conversion chokes on.
	cp -r "$FIXTURES/oci" plain
	umoci config --image plain:app --clear config.env --config.env FROM_IMAGE=image --config.env PATH=/bin
	skopeo copy -q --dest-tls-verify=false oci:plain:app "docker://$REGISTRY/lab/app:1"
	write_recipe docker "$REGISTRY/lab/app:1"
	berth build -q --build-arg WHO=lab ours.sif lab.def
	APPTAINER_TMPDIR=$T apptainer build --no-https --ignore-subuid --ignore-fakeroot-command --build-arg WHO=lab theirs.sif lab.def >/dev/null
	describe() {
		apptainer run "$1" a b
		apptainer exec --cleanenv "$1" sh -c 'env | grep -v ^SINGULARITY | grep -v ^APPTAINER | sort; find /opt /one.txt /bin/thr* | sort | xargs stat -c "%N %F"; cat /opt/facts /opt/made/link'
		apptainer run-help "$1"
		apptainer inspect --startscript "$1" | grep .
		apptainer inspect --json "$1" | jq '.data.attributes.labels | .Author, .maintainer'
		apptainer test "$1"
	}
	diff <(describe theirs.sif) <(describe ours.sif)
	prints "$(apptainer run theirs.sif a)" berth run --use-entrypoint ours.sif a
	says 'hello, lab computed'
}

@test "a recipe saved on Windows, or built where overlayfs is refused, gives the same image" {
	berth pull -q -o base.sif "$APP"
	write_recipe localimage base.sif
	berth build -q clean.sif lab.def
	{ printf '\xef\xbb\xbf'; sed 's/^%post/%POST/; s/^Bootstrap/BootStrap/; s/$/\r/' lab.def; } >windows.def
	(umask 077 && berth build -q --no-cache windows.sif windows.def)
	without_overlayfs berth build -q --no-cache copied.sif lab.def
	local name
	for name in clean windows copied; do
		unsquashfs -q -o 32768 -d $name $name.sif >/dev/null
		rm $name/.singularity.d/Singularity
		diff <(contents_of clean.sif) <(contents_of $name.sif)
		diff -r --no-dereference clean $name
	done
}

@test "a definition file installs a package with the real apt" {
	need 'root, to make a Debian image' test -n "$DEBIAN"
	"$HERE/apt-repository.sh" repository 1
	printf 'Bootstrap: localimage\nFrom: %s\n%%files\nrepository /tmp\n%%post -c /bin/bash\n[[ $BASH ]]\n%s\n' "$DEBIAN" \
		'echo "deb [trusted=yes] file:/tmp/repository ./" >/etc/apt/sources.list; apt-get update && apt-get install -y service' >apt.def
	berth build -q apt.sif apt.def
	prints 'service 1' berth run apt.sif service-version
	run -1 grep '^[^ ]* /tmp/' <(contents_of apt.sif)
}

@test "from scratch an image has only what it is given" {
	printf 'Bootstrap: scratch\n%%files\n/bin/busybox /bin/sh\n%%runscript\n#!/bin/sh\necho "$0" "$@"\n' >scratch.def
	berth build -q scratch.sif scratch.def
	prints '/.singularity.d/runscript a' berth run --use-entrypoint scratch.sif a
	equal "$(contents_of scratch.sif | grep -v -e singularity -e ^d | cut -d ' ' -f 2 | xargs)" '/bin/sh /etc/hosts /etc/resolv.conf'
}

@test "an image's links do not lead a copy out of it" {
	layout linked "$FIXTURES/root.tar" "l:data:$T/job"
	echo text >file
	printf 'Bootstrap: oci\nFrom: linked\n%%files\nfile /data/escaped\n' >some.def
	refused 'line 4: make the directory for /data/escaped: Not a directory' berth build -q some.sif some.def
	[[ ! -e escaped ]]
}

@test "a mistake in a recipe is reported with its line before anything runs" {
	mistake() { # PATTERN TEXT
		recipe "%post\necho ran\n$2" && refused "some.def, line $1" berth build some.sif some.def
	}
	mistake '5: %enviroment is no section; did you mean %environment' %enviroment
	mistake '5: %appinstall names no app' '%appinstall\ntrue'
	mistake "5: '../x' cannot be the name of an app" '%apprun ../x\ntrue'
	mistake '5: %appinstal is no section; did you mean %appinstall' '%appinstal foo'
	mistake '6: there is no absent.txt' '%appfiles foo\nabsent.txt'
	mistake '6: there is no absent.txt' '%files\nabsent.txt /opt'
	mistake '6: expected SOURCE' '%files\na b c'
	mistake '5: no earlier stage is called build' '%files from build'
	mistake '5: {{ VERSION }} has no value' 'echo {{ VERSION }}'
	mistake '6: expected NAME=VALUE' '%arguments\nVERSION'
	mistake '5: Bootstrap: zypper is not supported' 'Bootstrap: zypper\nProduct: x'
	mistake '6: MirrorURL is no URL' 'Bootstrap: yum\nMirrorURL: x'
	mistake '5: Bootstrap: yum needs an OSVersion' 'Bootstrap: yum\nMirrorURL: file:///%{OSVERSION}'
	mistake '5: Bootstrap: debootstrap needs a MirrorURL' 'Bootstrap: debootstrap\nOSVersion: stable'
	mistake '7: Include holds an option' 'Bootstrap: yum\nMirrorURL: file:///x\nInclude: vim --nogpgcheck'
	mistake '6: berth cannot reach a library*alice/tools/ubuntu' 'Bootstrap: library\nFrom: alice/tools/ubuntu'
	mistake '6: berth cannot reach a library*' 'Bootstrap: library\nFrom: ubuntu\nLibrary: https://127.0.0.1:1'
	mistake '5: Bootstrap: docker needs a From' 'Bootstrap: docker'
	mistake '7: the header Form is not supported' 'Bootstrap: docker\n\nForm: x'
	mistake '6: image *absent.sif: No such' 'Bootstrap: localimage\nFrom: absent.sif'
	recipe ''
	refused 'it has no {{ TYPO }}' berth build --build-arg TYPO=1 some.sif some.def
	echo 'FROM debian' >Dockerfile
	run -255 "$PREFIX/libexec/berth/compat/apptainer" build some.sif Dockerfile
	says 'line 1: this is a Dockerfile'
	refused 'some.def looks like a recipe' berth build some.def some.sif
	[[ ! -e some.sif ]]
}

@test "a failed script or test replaces nothing and leaves nothing" {
	berth pull -q -o some.sif "$BASE"
	cp some.sif ../old
	recipe '%post\nfalse\necho went on'
	run -125 berth build some.sif some.def
	says 'some.def, line 3: %post ended with status 1'
	never_says 'went on'
	recipe '%test\nexit 4'
	refused 'test ended with status 4' berth build some.sif some.def
	cmp some.sif ../old
	equal "$(shopt -s dotglob && echo ./*) $(files_in "$BERTH_CACHE"/berth-scratch-*)" './some.def ./some.sif 0'
	berth build --no-test some.sif some.def
}

@test "what is pushed is pulled byte for byte by berth and Apptainer, and serves as a base" {
	need_apptainer
	start_registry
	berth pull -q -o app.sif "$APP"
	berth push app.sif "oras://$REGISTRY/lab/sif:1"
	berth push -q app.sif "oras://$REGISTRY/lab/sif:again"
	equal "$(grep -c '"PUT /v2/lab/sif/blobs' "$T/registry.log")" 2
	berth pull -q -o ours.sif "oras://$REGISTRY/lab/sif:again"
	cmp app.sif ours.sif
	apptainer pull --no-https theirs.sif "oras://$REGISTRY/lab/sif:1"
	cmp app.sif theirs.sif
	printf 'Bootstrap: oras\nFrom: %s\n%%post\ncp /opt/app/data /copy\n' "$REGISTRY/lab/sif:1" >some.def
	berth build -q some.sif some.def
	prints 'from the second layer' berth run some.sif cat /copy
}

@test "a push logs in over TLS, and says what is wrong" {
	start_registry with-login
	configure "\"ca_file\": \"$T/ca\""
	berth pull -q -o app.sif "$APP"
	refused 'wants a login' berth push app.sif "oras://$REGISTRY/lab/sif:1"
	export BERTH_REGISTRY_USER=alice
	BERTH_REGISTRY_PASSWORD=wrong refused 'refused the credentials' berth push app.sif "oras://$REGISTRY/lab/sif:1"
	BERTH_REGISTRY_PASSWORD=s3cret-pw berth push app.sif "oras://$REGISTRY/lab/sif:1"
	refused 'write oras://*docker://' berth push app.sif "$REGISTRY/lab/sif:1"
	refused 'it is not a SIF' berth push "$FIXTURES/root.tar" "oras://$REGISTRY/lab/sif:1"
	refused 'connect' berth push app.sif oras://127.0.0.1:1/lab/sif:1
}

@test "%files keeps the paths that a pattern finds, and takes .. and ~" {
	mkdir -p project/{container,data/{a,b}}
	echo a >project/data/a/f
	echo b >project/data/b/f
	echo home >~/file
	cd project/container
	recipe '%files\n../data/*/f\n.. /app\n~/file /opt/file\n%post\nchmod 711 /etc'
	(umask 077 && BERTH_SCRATCH=$T/with:colon berth build -q "$T/x.sif" some.def)
	prints $'a\nb\nb\nhome\n755' berth run -q "$T/x.sif" sh -c 'cat /data/*/f /app/data/b/f /opt/file; stat -c %a /data/a'
	contents_of "$T/x.sif" | grep -x 'drwx--x--x /etc'
}

@test "a whole stage can be copied, and brings nothing of the host's" {
	printf 'Bootstrap: oci\nFrom: %s\nStage: one\n%%post\ntouch /made\nBootstrap: scratch\n%%files from one\n/ /\n/etc /copy\n' "$BASE" >flat.def
	berth build -q flat.sif flat.def
	berth run flat.sif test -e /made -a -e /copy/os-release
	run -1 grep -E 'berth|/proc/.' <(contents_of flat.sif)
	prints '' unsquashfs -o 32768 -cat flat.sif {etc,copy}/{hosts,resolv.conf}
}

@test "a build needs no more descriptors for more steps" {
	printf 'Bootstrap: oci\nFrom: %s\nStage: one\nBootstrap: oci\nFrom: %s\n%%files from one\n' "$BASE" "$BASE" >many.def
	seq -f '/etc/os-release /copy%g' 70 >>many.def
	prlimit --nofile=64 berth build -q many.sif many.def
	berth run many.sif test -e /copy70
}

@test "a build keeps its base when that is renamed or replaced during a step" {
	local base
	mkdir base.d
	berth pull -q -o base.sif "$BASE"
	tar -xf "$FIXTURES/root.tar" -C base.d
	for base in base.sif base.d; do
		cat >held.def <<-END
			Bootstrap: localimage
			From: $base
			%post
			    mv /host/$base /host/moved-$base && echo 'no image' >/host/$base
			%environment
			    export LAST_STEP=ran
		END
		berth build -q --bind "$PWD:/host" "from-$base.sif" held.def
		prints ran berth run -q "from-$base.sif" sh -c 'echo $LAST_STEP'
	done
}
