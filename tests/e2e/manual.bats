#!/usr/bin/env bats
# The examples of the README and the manual, as they stand there, on the simulated node.
# The tutorial's commands, which follow a prompt, are run by slurm-tutorial.bats.
# shellcheck disable=SC2016 # what is in single quotes is for another shell
source "$BATS_TEST_DIRNAME/node.bash"

TOP=$BATS_TEST_DIRNAME/../..

# Each block of code but the synopses, as blocks/PAGE-NUMBER.
cut_blocks() {
	mkdir "$T/blocks"
	awk -v to="$T/blocks" '
		/^#+ / && !inside { is_form = /SYNOPSIS/ && FILENAME !~ /apptainer/ }
		/^```/ { inside = !inside; count++; next }
		inside && !is_form { page = FILENAME; sub(".*/", "", page); print >(to "/" page "-" count) }' "$TOP"/README.md "$TOP"/man/*.md
}

# One small image stands for all that are named. The programs that it lacks only succeed.
make_what_is_named() {
	local name
	mkdir -p programs/bin "$T"/{scratch/{me,faces},nfs/{images,datasets/imagenet},bin}
	for name in python3 pip apt-get jupyter; do printf '#!/bin/sh\n[ "$2" != --no-browser ] || sleep 600\n' >programs/bin/$name; done
	chmod +x programs/bin/*
	tar -cf programs.tar -C programs bin
	layout image "$FIXTURES/root.tar" programs.tar
	for name in 3.12 12 24.01-py3; do umoci tag --image image:latest $name; done
	start_stand_in "$PWD/image"
	configure "$PATIENT, \"default_registry\": \"$REGISTRY\", \"scheduler\": \"slurm\", \"aliases\": {\"pytorch\": \"torch\"}"
	berth pull -q -o torch.sif image:latest
	for name in jupyter solver; do ln torch.sif $name.sif; done
	skopeo copy -q oci:image:latest docker-archive:app.tar
	echo true | tee job.sh train.py sweep.py solve "$T"/{scratch/faces,nfs/datasets/imagenet}/file >/dev/null
	echo s3cret-key >ngc-key
	tar -czf weather.tar.gz job.sh
	cp "$(grep -l ^Bootstrap "$T"/blocks/*)" lab.def
	cp "$(grep -l ^FROM "$T"/blocks/berth-build*)" Dockerfile
	printf '#!/bin/sh\nwhile [ "$1" != berth ] && [ "$1" != python3 ]; do shift; done\nexec "$@"\n' >"$T/bin/srun"
	chmod +x "$T/bin/srun"
}

# Into the test's own places. Nothing is queued.
transplant() { # BLOCK
	sed -E "s#/(scratch|nfs)\\b#$T/\\1#g; s#/usr/local#$PREFIX#; s#nvcr.io#$REGISTRY#; s#--group \\w+#--group $(id -gn)#
		s#(--name|exec|stop) lab#\\1 lab$$#; s#^berth submit#& --dry-run#; /^kubectl/d" "$1"
}

@test "every example of a command succeeds" {
	local block ran=0
	cut_blocks
	make_what_is_named
	for block in "$T"/blocks/*; do
		grep -qE '^(\w+=\S+ )?(berth|srun|apptainer) ' "$block" && ! grep -q sudo "$block" || continue
		[[ -w /dev/fuse ]] || ! grep -q -- --overlay "$block" || continue
		echo "${block##*/}"
		BERTH_DATASETS=$T/nfs/datasets PATH=$T/bin:$PATH WITH_HOSTS_NETWORK=1 on_node bash -ec "source /usr/share/lmod/lmod/init/bash; $(transplant "$block")" >/dev/null 3>&-
		ran=$((ran + 1))
	done
	((ran >= 18))
}

@test "every example of settings is accepted" {
	local block ran=0
	cut_blocks
	while read -r block; do
		BERTH_CONFIG=$block berth dataset list -q
		ran=$((ran + 1))
	done < <(grep -lx '{' "$T"/blocks/*)
	((ran >= 2))
}

@test "the README lists every page, and every page that is referred to exists" {
	local page
	for page in "$TOP"/man/*.md; do grep -qF "(man/${page##*/})" "$TOP/README.md"; done
	while read -r page; do
		[[ -e $TOP/man/$page.md ]]
	done < <(grep -ohE '\*\*berth[a-z.-]*\*\*\([0-9]\)' "$TOP"/man/*.md | tr -d '*)' | tr '(' . | sort -u)
}
