#!/usr/bin/env bats
# berth under Apptainer's names.
# shellcheck disable=SC2016 # what is in single quotes is for another shell
source "$BATS_TEST_DIRNAME/node.bash"

COMPAT=$PREFIX/libexec/berth/compat

ours() {
	"$COMPAT/apptainer" "$@"
}

# For on_host: the account's home becomes the test's, with its config, which an emptied environment then finds.
own_home() {
	mkdir -p ~/.config/berth
	jq --arg cache "$BERTH_CACHE" '.cache = $cache' "$BERTH_CONFIG" >~/.config/berth/berth.json
	echo "mount --bind '$HOME' '$(getent passwd tester | cut -d : -f 6)'"
}

# The image "plain" has a program that prints the variables that matter, and none that Apptainer chokes on.
push_plain() {
	start_registry
	mkdir -p "$T/more/usr/bin"
	printf '#!/bin/sh\nenv | sort | grep -vE "^(BATS_|_=|SHLVL|OLDPWD|USER_PATH|WHO|[A-Z]*SAN_)"\n' >"$T/more/usr/bin/show"
	chmod 755 "$T/more/usr/bin/show"
	tar -C "$T/more" -cf "$T/more.tar" usr/bin/show
	cp -r "$FIXTURES/oci" "$T/plain"
	umoci raw add-layer --image "$T/plain:base" "$T/more.tar"
	skopeo copy -q --dest-tls-verify=false "oci:$T/plain:base" "docker://$REGISTRY/lab/plain:1"
}

@test "over 100 command lines print the same, and end with the same status, as under the real Apptainer" {
	need_apptainer
	need 'root, for an account with a home of its own' test "$(id -un)" = tester
	push_plain
	export S=$T/s.sif O=$T/o.sif C=$T/c.sif OURS=$T/ours.sif SQUASHFS=$FIXTURES/root.squashfs DIRECTORY=$T/sandbox ARCHIVE=$T/archive.tar \
		NAME=instance$$ REGISTRY APPTAINER_TMPDIR=$T
	printf '%s\n' 'Bootstrap: localimage' "From: $O" %environment 'export DEFINED=image' %runscript 'echo run "$@"' %startscript \
		'echo started "$@"' %test 'echo tested' %labels 'A b' %help 'It helps.' '%apprun foo' 'echo foo $FOO "$@"' '%appenv foo' 'export FOO=1' >s.def
	printf '%s\n' 'Bootstrap: localimage' "From: $O" %environment 'export DEFINED=$(echo computed) PATH=/c:$PATH' >c.def
	apptainer pull --no-https "$O" "docker://$REGISTRY/lab/plain:1"
	apptainer build --ignore-subuid --ignore-fakeroot-command "$S" s.def 2>/dev/null
	apptainer build --ignore-subuid --ignore-fakeroot-command "$C" c.def
	apptainer build --sandbox "$DIRECTORY" "$O"
	berth pull -q -o "$OURS" "$REGISTRY/lab/plain:1"
	skopeo copy -q "oci:$T/plain:base" "docker-archive:$ARCHIVE"
	openssl genpkey -algorithm ed25519 -out "$T/key.pem"
	openssl pkey -in "$T/key.pem" -pubout -out "$T/key.pub"
	export KEY=$T/key REAL=$APPTAINER_BIN/apptainer BERTH=$COMPAT/apptainer
	echo home >~/marker
	run -0 on_host "$(own_home); mount -t tmpfs tmpfs /tmp; echo tmp >/tmp/marker" \
		"$HERE/apptainer-compare.sh" "$APPTAINER_BIN" "$COMPAT"
	equal "$output" "$(grep -cv '^#\|^$' "$HERE/apptainer-lines.txt") agree"
}

@test "what berth cannot honour is refused by name, also as a variable" {
	fatal() {
		run -255 "${@:2}" && says "FATAL: *$1"
	}
	fatal '--keep-privs is not supported' ours exec --keep-privs "$BASE" true
	fatal 'SINGULARITY_KEEP_PRIVS is not supported' env SINGULARITY_KEEP_PRIVS=1 "$COMPAT/singularity" exec "$BASE" true
	fatal '--update is not supported' ours build --update x "$BASE"
	fatal '--pids-limit is not supported' ours exec --pids-limit 5 "$BASE" true
	fatal 'the command key is not supported' ours key list
	fatal '--keyidx is not supported' ours sign --keyidx 0 x.sif
	echo recipe >lab.def
	fatal 'looks like a recipe' ours build -F lab.def "$FIXTURES/root.squashfs"
	fatal 'library://' ours pull alpine
	fatal 'id= is not supported' ours exec -B "$FIXTURES/root.squashfs:/x:id=1" "$BASE" true
}

@test "every flag of the real Apptainer's is honoured or refused, and none is unknown" {
	need_apptainer
	local verb flag flags
	for verb in exec shell pull push build inspect 'instance start' 'instance stop' 'instance list' 'instance run' 'instance stats' sign verify \
		'registry login' 'registry logout' 'remote login' 'overlay create' 'cache list' 'cache clean'; do
		# shellcheck disable=SC2086 # the verb may be two words
		flags=$(apptainer $verb --help | grep -oE '^ +(-., )?--[a-z-]+( |$)' | grep -oE -- '--[a-z-]+')
		for flag in $flags; do
			# shellcheck disable=SC2086
			run ours $verb "$flag=1" --help
			[[ "$status $output" == "0 Usage:"* ]] || equal "$status ${output%%;*}" "255 FATAL:   $flag is not supported by berth"
		done
	done
}

@test "--memory and --cpus hold, and the stock scripts cost no shell" {
	need_apptainer
	run -137 ours exec --memory 52428800 -B /usr,/etc/alternatives "$FIXTURES/hostlike" sh -c "$(hog 200)"
	says 'memory limit'
	prints 1 ours exec --cpus 0.5 "$BASE" nproc
	skopeo copy -q "oci:$BASE" oci:base
	APPTAINER_TMPDIR=$T apptainer build stock.sif oci:base
	ours exec stock.sif true
	ASAN_OPTIONS=detect_leaks=0 strace -f -o calls -e trace=execve "$COMPAT/apptainer" exec --env A=1 stock.sif true
	run -1 grep -E 'execve\("[^"]*/(ba)?sh"' calls
}

@test "--rocm and --nv bring the GPUs, and without them no driver is brought" {
	prints 2 on_node "$COMPAT/apptainer" exec --rocm -c "$GLIBC" sh -c 'test -e /dev/kfd && ls /dev/dri | grep -c render'
	NODE=$NODES/nvidia prints libcuda on_node "$COMPAT/apptainer" exec --nv "$GLIBC" sh -c 'test -e /dev/nvidia0 && grep -ao libcuda /etc/ld.so.cache | uniq'
	NODE=$NODES/nvidia on_node "$COMPAT/apptainer" exec --nvccli "$GLIBC" grep -q libcuda /etc/ld.so.cache
	NODE=$NODES/nvidia run -1 on_node "$COMPAT/apptainer" exec "$GLIBC" grep -sq libcuda /etc/ld.so.cache
}

@test "a build with --rocm has the GPUs in its steps, and saves nothing of them" {
	printf 'Bootstrap: localimage\nFrom: %s\n%%post\nls /dev/kfd >/seen\n' "$GLIBC" >gpu.def
	on_node "$COMPAT/apptainer" build --rocm gpu.sif gpu.def
	prints /dev/kfd berth run -q gpu.sif cat /seen
	run -1 grep -E 'kfd|/dri' <(contents_of gpu.sif)
	run -255 on_node "$COMPAT/apptainer" build plain.sif gpu.def
}

@test "instance stats has the figures of an instance's processes, and streams until it ends" {
	local name=stats$$
	ours -q instance run --memory 1G -B /usr,/etc/alternatives "$FIXTURES/hostlike" "$name" -c "exec $(hog 100)"
	STARTED+=("$(ours instance list --json "$name" | jq '.instances[0].pid')")
	has_grown() { ours instance stats --json "$name" | jq -e '.memory_stats.usage.usage > 100 * 1048576'; }
	await has_grown
	prints '[1073741824,true,true]' jq -c '[.memory_stats.usage.limit, .cpu_stats.cpu_usage.total_usage > 0, .pids_stats.current >= 1]' <(ours instance stats -j "$name")
	run -0 ours instance stats --no-stream "$name"
	says 'INSTANCE NAME *CPU USAGE *MEM USAGE / LIMIT *MEM % *BLOCK I/O *PIDS' "$name *% *1??*MiB / 1GiB *1?.??%"
	start "$COMPAT/apptainer" instance stats "$name" >rows
	await grep -q "$name" rows
	ours -q instance stop -F "$name"
	finish
	equal "$status" 0
}

@test "an old job script's module load brings berth under the name and version that it asks for" {
	mkdir -p modules/singularity
	ln -s "$PREFIX/share/berth/modulefiles/apptainer" modules/singularity/3.8.7
	old_script() { # DIRECTORY MODULE
		PATH=/usr/bin:/bin bash -ec 'source /usr/share/lmod/lmod/init/bash; module use "$1"; module load "$2"
			singularity -q exec "$3" cat /etc/os-release; command -v berth; module unload "$2"; ! command -v singularity' - "$@" "$FIXTURES/root"
	}
	prints "NAME=busybox"$'\n'"$PREFIX/bin/berth" old_script "$PWD/modules" singularity/3.8.7
	for name in apptainer singularity berth; do
		prints "NAME=busybox"$'\n'"$PREFIX/bin/berth" old_script "$PREFIX/share/berth/modulefiles" $name
	done
	mkdir -p site/apptainer
	echo 'setenv("OLD", "1")' >site/apptainer/1.3.lua
	ln -s 1.3.lua site/apptainer/default
	prints "NAME=busybox"$'\n'"$PREFIX/bin/berth" old_script "$PWD/site:$PREFIX/share/berth/modulefiles" berth
}

@test "cwltool pulls an image and runs a workflow in it" {
	push_plain
	echo 'two words' >input.txt
	cat >flow.cwl <<-END
		cwlVersion: v1.2
		class: Workflow
		requirements: {DockerRequirement: {dockerPull: "$REGISTRY/lab/plain:1"}}
		inputs: {text: File}
		outputs: {result: {type: File, outputSource: second/out}}
		steps:
		  first: {in: {text: text}, out: [out], run: &tool {class: CommandLineTool, baseCommand: [cat, /etc/os-release], stdout: out.txt,
		          inputs: {text: {type: File, inputBinding: {}}}, outputs: {out: {type: File, outputBinding: {glob: out.txt}}}}}
		  second: {in: {text: first/out}, out: [out], run: *tool}
	END
	PATH=$COMPAT:$PATH cwltool --quiet --singularity --disable-js-validation flow.cwl --text input.txt
	equal "$(xargs <out.txt)" 'NAME=busybox NAME=busybox two words'
}

@test "Snakemake pulls an image and runs a workflow in it" {
	push_plain
	cat >Snakefile <<-END
		shell.executable("sh")
		container: "docker://$REGISTRY/lab/plain:1"
		rule all:
		    input: "a.txt", "b.txt"
		    output: "all.txt"
		    shell: "cat {input} /etc/os-release >{output}"
		rule one:
		    output: "{name,[ab]}.txt"
		    shell: "echo {wildcards.name} \$FROM_IMAGE >{output}"
	END
	PATH=$COMPAT:$PATH snakemake --quiet --cores 2 --use-singularity
	equal "$(xargs <all.txt)" 'a image b image NAME=busybox'
}

@test "Nextflow's lines: a pull by a passing name, an emptied environment, and TERM to every process" {
	need_fuse
	need 'root, for an account with a home of its own' test "$(id -un)" = tester
	push_plain
	ours pull --no-https --name plain.img.pulling.1700000000000 "docker://$REGISTRY/lab/plain:1"
	mv plain.img.pulling.* plain.img
	echo 'trap "trap \"\" TERM; read -r name </etc/os-release; echo \$name >saved; exit 143" TERM; echo "$NXF_TASK_WORKDIR" >ready; while :; do sleep 0.1; done' >.command.sh
	start on_host "$(own_home)" \
		env - PATH="$COMPAT:$PATH" APPTAINERENV_NXF_TASK_WORKDIR="$PWD" apptainer exec --no-home --pid -B "$PWD" plain.img /bin/sh -ue .command.sh
	await test -s ready
	descendants() { local child && echo "$1" && for child in $(pgrep -P "$1"); do descendants "$child"; done; }
	# shellcheck disable=SC2046 # one word for each; the first is the test's own subshell
	kill -TERM $(descendants "$PID" | tail -n +2) || true
	finish
	equal "$status $(<ready) $(<saved)" "143 $PWD NAME=busybox"
}
