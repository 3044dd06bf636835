#!/usr/bin/env bats
# Projects as they arrive by an upload: without execute bits, with CRLF, and with paths of the host's.
# shellcheck disable=SC2016,SC2154 # what is in single quotes is for the job, and bats sets stderr
source "$BATS_TEST_DIRNAME/helpers.bash"

script() { # PATH LINE...
	mkdir -p "$(dirname "$1")"
	printf '%s\n' '#!/bin/sh' "${@:2}" >"$1"
}

executables() {
	find . -type f -perm -u+x | cut -c 3- | sort | xargs
}

@test "what a job script calls, directly or not, gets its execute bit, and one line says so" {
	script run.sh ./scripts/prep.sh './busybox echo host' 'export PATH="$PWD/bin:$PATH"' tool \
		'for step in steps/*.sh; do "$step"; done' 'x=$(./value); echo $x' 'cd deep && ./last'
	script scripts/prep.sh '"$(dirname "$0")/inner.sh"' 'HERE=$(dirname "$0")' '${HERE}/other.sh'
	for path in scripts/{inner,other}.sh bin/tool steps/{1,2}.sh value deep/last; do script "$path" "echo ${path##*/}"; done
	install -m 644 /bin/busybox busybox
	run -0 --separate-stderr berth run "$BASE" run.sh
	equal "$(xargs <<<"$output")" 'inner.sh other.sh host tool 1.sh 2.sh value last'
	equal "$(wc -l <<<"$stderr")" 1
	[[ $stderr == 'berth: gave the execute bit to scripts/prep.sh, busybox'* ]]
	run -0 berth run "$BASE" run.sh
	never_says berth:
}

@test "files that are only read, or that lie outside the project, keep their modes" {
	script run.sh 'sh ./by-shell.sh' '. ./sourced.sh' 'cat ./shown.sh >./out.sh' '# ./comment.sh' 'ls link' './link || true'
	for path in {sourced,shown,out,comment,unused,called}.sh ../outside; do script "$path" :; done
	script by-shell.sh ./called.sh
	ln -s ../outside link
	berth run --dry-run "$BASE" run.sh >/dev/null
	berth run "$BASE" stat ./shown.sh
	berth run "$BASE" du shown.sh
	berth run "$BASE" sh -c 'for directory in */; do :; done'
	prints '' executables
	berth run -q "$BASE" run.sh
	prints called.sh executables
	[[ ! -x ../outside ]]
}

@test "a Python script's and a Makefile's calls count, and so do those of sh -c and of submit" {
	echo 'import subprocess; subprocess.run(["./from-python", "x"], check=True)' >main.py
	printf 'all:\n\t./from-make\n' >Makefile
	for path in from-{python,make,shell,submit}; do script "$path" :; done
	berth run -q "${HOSTLIKE[@]}" python3 -u main.py
	berth run -q "${HOSTLIKE[@]}" sh -c 'make -s && ./from-shell'
	prints 'from-make from-python from-shell' executables
	script job.sh ./from-submit
	mkdir "$T/bin"
	printf '#!/bin/sh\ntest -x from-submit && echo 7\n' >"$T/bin/sbatch"
	chmod +x "$T/bin/sbatch"
	PATH=$T/bin:$PATH prints 7 berth submit -q --scheduler slurm "$BASE" job.sh
}

@test "patterns, defaults, names with blanks, make, and names that Python puts together are followed" {
	script run.sh 'for s in a/[0-9]*.sh b/0?.sh c/*; do $s; done' '"./my tool.sh"' 'S=${S:-d/default.sh}; "$S"'
	printf '%s\n' 'import os, subprocess, helpers.more' 'subprocess.run(os.path.join(os.getcwd(), "tools", "joined.sh"))' \
		'subprocess.run(["./in-cwd.sh"], cwd="tools")' >main.py
	mkdir helpers src
	echo 'import subprocess; H = "."; subprocess.run(f"{H}/tools/imported 1", shell=True)' >helpers/more.py
	printf 'all:\n\t$(MAKE) -C src\n' >Makefile
	printf 'all:\n\t../tools/made\n' >src/Makefile
	for path in a/{1,x}.sh b/01.sh c/any 'my tool.sh' d/default.sh tools/{joined.sh,in-cwd.sh,imported,made,unused.sh}; do
		script "$path" :
	done
	prints '' berth run -q "$BASE" run.sh
	prints '' berth run -q "${HOSTLIKE[@]}" python3 -m main
	prints '' berth run -q "${HOSTLIKE[@]}" make -s
	prints 'a/x.sh run.sh tools/unused.sh' sh -c 'find * -type f ! -perm -u+x ! -name "*.py" ! -name Makefile | sort | xargs'
	run -126 berth run "$BASE" sh -c './tools/$(echo unu)sed.s$(echo h)'
	says 'chmod u+x and dos2unix'
}

@test "a compiled program runs without its execute bit, also where that cannot be given" {
	install -D -m 644 /bin/busybox ../tools/busybox
	cp ../tools/busybox .
	prints here berth run -q "$BASE" ./busybox echo here
	prints there berth run -b ../tools:/tools:ro "$BASE" /tools/busybox echo there
	[[ -x busybox && ! -x ../tools/busybox ]]
}

@test "called and sourced scripts from Windows run, and their bytes stay" {
	printf '%s\r\n' '#!/bin/sh' '. ./settings' './step.sh "$SIZE"' >run.sh
	printf 'SIZE=3\r\n' >settings
	printf '\xef\xbb\xbf#!/bin/sh\r\necho "[$1]"\r\n' >step.sh
	cp step.sh ../before
	prints '[3]' berth run -q "$BASE" run.sh
	prints '[3]' berth run -q "$BASE" sh run.sh
	cmp step.sh ../before
	run -0 berth run "$BASE" run.sh
	says 'read-only copy without Windows line ends in place of settings, step.sh'
	script mends.sh 'for f in s*; do sed -i "s/\r$//" $f; done' '. ./settings && echo "[$SIZE]"'
	prints '[3]' berth run "$BASE" mends.sh
	printf '# old Mac\rSIZE=3\r' >settings
	run -0 berth run -q "$BASE" run.sh
	says 'settings: its lines end in CR alone'
}

@test "an argument that the job cannot see is named before the command starts, and at submit" {
	mkdir "$T/in:put" "$T/results"
	run -0 berth run "$BASE" sh -c 'echo started >&2' - "--data=$T/in:put" "$T/results/new"
	equal "${#lines[@]} ${lines[2]}" '3 started'
	says "cannot see $T/in:put, which its command names; add --bind '$T/in\\\\:put'" "add --bind $T/results"
	prints '' berth run --bind "$T/in\:put" "$BASE" ls "$T/in:put"
	prints '' berth run --bind "$T/in:put" "$BASE" ls "$T/in:put"
	run -0 berth submit --scheduler slurm --dry-run "$BASE" ls "$T/results"
	says "add --bind $T/results"
	need_fuse
	layout own "$FIXTURES/root.tar" "f:${T#/}/results/file"
	berth pull -q -o own.sif own
	prints file berth run own.sif ls "$T/results"
}

@test "after a failure, the variables that it uses and the host's Python packages are named" {
	mkdir "$T/data" "$T/other" "$T/modules"
	export INPUT=$T/data UNUSED=$T/other PYTHONPATH=$T/modules VIRTUAL_ENV=$T/venv
	mkdir "$T/spelt"
	script job.sh 'ls "$INPUT" && python3 main.py' "ls $T/spelt"
	run -1 berth run "$BASE" job.sh
	says "\$INPUT names; add --bind $T/data" "add --env PYTHONPATH --bind $T/modules" "environment in $T/venv" "add --bind $T/spelt"
	never_says "$T/other"
	prints '' berth run "$BASE" sh -c ': "$INPUT" python3'
	run -1 berth run "$BASE" false
	equal "$output" ''
}

@test "submit turns Python's buffering off, unless the user has a say" {
	local submit=(berth submit -q --scheduler slurm --dry-run)
	run -0 "${submit[@]}" "$BASE" true
	says --env=PYTHONUNBUFFERED=1
	run -0 "${submit[@]}" -e PYTHONUNBUFFERED= "$BASE" true
	never_says PYTHONUNBUFFERED=1
	run -0 "${submit[@]}" --unset-env 'PYTHON*' "$BASE" true
	never_says PYTHONUNBUFFERED
}
