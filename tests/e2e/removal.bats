#!/usr/bin/env bats
# What berth may remove or replace of stored images, and what it has to leave.
source "$BATS_TEST_DIRNAME/helpers.bash"

# Sets $OLD to the digest of $REGISTRY/ok, which move_tag then leaves without a name.
pull_first() {
	layout served "$FIXTURES/root.tar" f:version:1
	start_stand_in served
	OLD=$(berth pull -q --json "$REGISTRY/ok" | jq -r .digest)
}

move_tag() {
	layout served "$FIXTURES/root.tar" f:version:2
	berth pull -q "$REGISTRY/ok"
}

pruned() { # [OPTION...]: prints how many of the library's images go, and how many are spared
	berth image prune -q --all --json "$@" | jq -r '"\(.removed | map(select(.place == "library")) | length) \(.spared | length)"'
}

@test "prune and remove spare the image of a module or a kernel until that has gone" {
	pull_first
	berth module -q -o "$T/modules" tools "$REGISTRY/ok" cat
	berth kernel -q -o "$T/kernels" lab "$REGISTRY/ok" cat '{connection_file}'
	refused 'needed by the kernel lab, the module tools/latest*--force' berth image remove "$REGISTRY/ok"
	move_tag
	prints '0 1' pruned
	prints 1 "$T/modules/tools/.berth-latest/cat" /version
	berth module -q -o "$T/modules" tools "$REGISTRY/ok" cat
	refused 'needed by the kernel lab;' berth image remove "$OLD"
	prints '1 0' pruned --dry-run --force
	# A copy in Jupyter's own place counts, though it has left no note.
	mkdir -p ~/.local/share/jupyter
	mv "$T/kernels" ~/.local/share/jupyter
	prints '0 1' pruned
	rm -r ~/.local/share/jupyter
	prints '1 0' pruned
	berth image remove -q --force "$REGISTRY/ok"
	equal "$(files_in ~/.local/share/berth/images)" 0
}

@test "prune spares the image of a job that PBS still lists, or where it cannot be asked" {
	pull_first
	mkdir "$T/bin"
	printf '#!/bin/sh\necho 17.server.example.org\n' >"$T/bin/qsub"
	chmod +x "$T/bin/qsub"
	PATH=$T/bin:$PATH
	berth submit -q --scheduler torque "$REGISTRY/ok" true
	move_tag
	queue() { printf '#!/bin/sh\n%s\n' "$1" >"$T/bin/qstat" && chmod +x "$T/bin/qstat"; }
	queue 'echo cannot connect to server >&2; exit 1'
	refused 'job 17.server.example.org, unless it has ended*cannot connect' berth image remove "$OLD"
	queue 'echo "17.server.exampl  true   tester   0 Q batch "'
	prints '0 1' pruned
	queue 'echo "17.server.exampl  true   tester   00:00:01 C batch "; echo "170.server  true  tester  0 R batch"'
	prints '1 0' pruned
}

@test "--dry-run names what would go, and removes nothing" {
	pull_first
	move_tag
	berth run -q "$APP" true
	local before
	before=$(berth image list --json)
	run -0 berth image prune --all --dry-run
	says "would remove $OLD from the library" 'would remove *app from the cache' 'would free'
	run -0 berth image remove --dry-run "$REGISTRY/ok" "$APP"
	says 'would remove *ok:latest from the library'
	prints "$before" berth image list --json
	before=$(berth image prune -q --all --dry-run --json)
	prints "$before" berth image prune -q --all --json
}

@test "what is written to a shared library or directory of modules has its modes, whatever the umask" {
	local mask
	start_stand_in
	for mask in 077 000; do
		umask "$mask"
		mkdir -m 2770 "$T/team$mask"
		mkdir -m 755 "$T/modules$mask"
		BERTH_LIBRARY=$T/team$mask berth module -q -o "$T/modules$mask" tools "$REGISTRY/ok:app" cat
		prints 'd2770 f660 f770' modes_in "$T/team$mask"
		prints 'd755 f644 f755' modes_in "$T/modules$mask"
	done
	umask 077
	configure "\"site_library\": [\"$T/new/site\"]"
	BERTH_LIBRARY=$T/new/site berth pull -q "$APP"
	prints 'd755 f644 f755' modes_in "$T/new"
	mkdir -m 755 ~/own
	BERTH_LIBRARY=~/own berth pull -q "$BASE"
	prints 'd700 f600 f700' modes_in ~/own/*
}

modes_in() {
	find "$@" -printf '%y%m\n' | sort -u | xargs
}

@test "no output replaces a file that is no SIF" {
	echo results >data.csv
	printf 'Bootstrap: oci\nFrom: %s\n' "$BASE" >recipe.def
	refused 'data.csv exists and is no SIF' berth pull -o data.csv "$BASE"
	refused 'data.csv exists and is no SIF' berth build data.csv recipe.def
	refused 'data.csv exists and is no SIF' berth run --save data.csv "$BASE" touch ran
	prints results cat data.csv
	[[ ! -e ran ]]
	berth pull -q -o "$(mktemp -p .)" "$BASE"
	"$PREFIX/libexec/berth/compat/apptainer" -q pull --force data.csv "oci:$BASE"
	berth pull -q -o data.csv "$APP"
	prints 'from the second layer' berth run -q data.csv cat /opt/app/data
}
