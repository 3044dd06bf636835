#!/usr/bin/env bats
# What berth submit checks and writes. The qsubs here are stand-ins, which run the script at once.
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"

qsub_that_says() { # VERSION_LINE
	mkdir "$T/bin"
	cat >"$T/bin/qsub" <<-END
		#!/bin/bash
		[[ \$1 != --version ]] || { echo '$1'; exit; }
		[[ \$* != *nowhere* ]] || { echo 'qsub: Unknown queue' >&2; exit 170; }
		echo "\$*" >'$T/arguments'; cat >'$T/script'; echo 17.server
		(cd / && env -i sh '$T/script'); status=\$?
		printf 'Job Id: 17.server\n    job_state = C\n    exit_status = %d\n' \$status >'$T/listing'
		[[ \$* != *block=true* ]] || exit \$status
	END
	printf '#!/bin/sh\ncat %s\n' "$T/listing" >"$T/bin/qstat"
	chmod +x "$T"/bin/*
	PATH=$T/bin:$PATH
}

directives() { # SUBMIT_ARGUMENT...
	berth submit -q --dry-run "$@" | sed -n 's/^#\(SBATCH\|PBS\) //p' | paste -sd ' '
}

manifest() { # JQ_FILTER SUBMIT_ARGUMENT...
	berth submit -q --dry-run --scheduler kubernetes "${@:2}" | jq -c "$1"
}

@test "what would stop the job is found before the queue" {
	qsub_that_says 'pbs_version = 23.06'
	local submit=(berth submit -q --scheduler pbs)
	printf '#!/usr/bin/ruby\n' >job.rb
	refused 'job.sh: command not found' "${submit[@]}" "$BASE" job.sh
	refused 'job.sh: no such file' "${submit[@]}" "$BASE" sh job.sh
	touch ../elsewhere.sh
	refused "would not see $T/elsewhere.sh" "${submit[@]}" "$BASE" sh ../elsewhere.sh
	refused 'interpreter /usr/bin/ruby is not in the image' "${submit[@]}" "$BASE" job.rb
	refused '--bind /absent' "${submit[@]}" -b /absent "$BASE" true
	refused '--dataset absent' "${submit[@]}" --dataset absent "$BASE" true
	refused 'no such app' "${submit[@]}" --app absent "$BASE"
	refused '--env-file' "${submit[@]}" --env-file absent "$BASE" true
	refused '--report absent/r' "${submit[@]}" --report absent/r "$BASE" true
	refused 'absent.sif' "${submit[@]}" absent.sif true
	refused 'how many GPUs' "${submit[@]}" --gpus all "$BASE" true
	refused "'9-1' runs backwards" "${submit[@]}" --array 9-1 "$BASE" true
	refused 'more than 4000001 indices' "${submit[@]}" --array 0-999999999 "$BASE" true
	refused 'fewer than --nodes 3' "${submit[@]}" --nodes 3 --tasks 2 "$BASE" true
	refused 'PBS takes only letters' "${submit[@]}" --name '$(x)' "$BASE" true
	refused 'give one option' "${submit[@]}" --native exclusive "$BASE" true
	[[ ! -e $T/script ]]
	refused "unknown option -p; berth's form is --queue" berth submit -p gpu "$BASE" true
	refused "'lsf' is none of slurm" berth submit --scheduler lsf "$BASE" true
	refused 'none of sbatch, qsub and kubectl' env PATH="$PREFIX/bin" berth submit "$BASE" true
	refused 'qsub refused the job: qsub: Unknown queue' "${submit[@]}" --queue nowhere "$BASE" true
}

@test "the check runs nothing of the job" {
	berth pull -q "$BASE"
	berth submit -q --dry-run --scheduler slurm "$BASE" touch ran >script
	[[ ! -e ran ]]
	grep -q "run.* $(skopeo inspect --format '{{.Digest}}' "oci:$BASE") touch ran" script
}

@test "one request, in the words of each scheduler" {
	local job=(--queue q --account a --nodes 2 --tasks 4 --cpus 3 --memory 1.5g --time 1-0 --gpus mi210:2 --fpgas 1 --array 1-5:2%2 "$BASE" true)
	configure '"device_names": {"gpu:mi210": "amd", "fpga": "alveo"}'
	prints '--job-name=true --partition=q --account=a --nodes=2 --ntasks=4 --cpus-per-task=3 --mem=1536M --time=24:00:00 --gres=amd:2,alveo:1 --array=1-5:2%2' \
		directives --scheduler slurm "${job[@]}"
	prints '-N true -q q -A a -S /bin/sh -V -l walltime=24:00:00 -l select=2:ncpus=6:mpiprocs=2:ompthreads=3:mem=1536mb:amd=2:alveo=1 -l place=scatter -J 1-5:2%2' \
		directives --scheduler openpbs "${job[@]}"
	prints '-N true -q q -A a -S /bin/sh -V -l walltime=24:00:00 -l nodes=2:ppn=6:amd=2:alveo=1 -t 1,3,5%2 -l mem=3072mb' \
		directives --scheduler torque "${job[@]}"
	refused 'device_names {"gpu:a100"' berth submit --scheduler torque --gpus a100:1 "$BASE" true
	refused 'OpenPBS takes only one range' berth submit --scheduler openpbs --array 1,3 "$BASE" true
}

@test "a script's own #PBS lines come before the config, and are not replaced unseen" {
	configure '"scheduler": "openpbs", "queue": "usual", "account": "lab"'
	printf '#PBS -q mine\n#PBS -l select=1:ncpus=4\ntrue\n' >job.sh
	prints '-N job.sh -A lab -S /bin/sh -V -q mine -l select=1:ncpus=4' directives "$BASE" sh job.sh
	refused 'ask in one of the two places' berth submit --memory 1G "$BASE" job.sh
	printf '#SBATCH --mem=1G\ntrue\n' >job.sh
	run -0 berth submit --dry-run "$BASE" job.sh
	says "openpbs does not read the script's #SBATCH lines"
}

submit_awkwardly() {
	mkdir $'d \'$(x)%\n' && cd $'d \'$(x)%\n' || return
	run -3 --separate-stderr berth submit --wait "$BASE" sh -c 'printf "%s|" "$PWD" "$@" >seen; exit 3' - "${AWKWARD[@]}"
	equal "$output" 17.server
	cmp seen <(printf '%s|' "$PWD" "${AWKWARD[@]}")
	run -1 grep '^#.* no' "$T/script"
}

@test "OpenPBS is recognised; arguments arrive byte for byte, and the status comes back" {
	qsub_that_says 'pbs_version = 23.06'
	submit_awkwardly
	grep -q block=true "$T/arguments"
}

@test "under OpenPBS a job's own 227 and 229 stand, and PBS's kills become 124 and 137" {
	qsub_that_says 'pbs_version = 23.06'
	run -227 berth submit --wait "$BASE" sh -c 'exit 227'
	run -229 berth submit --wait "$BASE" sh -c 'exit 229'
	prints '' ls -A
	chmod 555 .
	run -227 berth submit --wait "$BASE" sh -c 'exit 227'
	chmod 755 .
	# At a limit, PBS signals the job's whole session and reports a status of its own.
	cat >"$T/bin/qsub" <<-END
		#!/bin/bash
		cat >'$T/script'; echo 17.server
		setsid sh '$T/script' &
		until [[ -e ready ]]; do sleep 0.05; done
		kill -TERM -\$!; wait \$!; exit \$KILLED_WITH
	END
	local job=(berth submit --scheduler openpbs --wait "$BASE" sh -c 'trap "sleep 0.3; rm ready; exit" TERM; touch ready; while :; do sleep 1; done')
	KILLED_WITH=-29 run -124 "${job[@]}"
	KILLED_WITH=-27 run -137 "${job[@]}"
	prints '' ls -A
}

@test "Torque is recognised; arguments arrive byte for byte, and the status comes back" {
	qsub_that_says 'Version: 6.1.3'
	submit_awkwardly
	run -1 grep block=true "$T/arguments"
}

@test "a batch script holds no value of the host's, and the job gets it all the same" {
	qsub_that_says 'pbs_version = 23.06'
	export TOKEN=$'s3cret \'$x\n' OTHER=s3cret-too
	local job=(-e TOKEN -e "OTHER=$OTHER" -e RATE=0.1 "$BASE" sh -c 'printf "%s|" "$TOKEN" "$OTHER" "$RATE" "$(env | grep -c ^BERTH_ENV)" >seen')
	run -125 berth submit --wait "${job[@]}"
	says 'has not carried TOKEN'
	sed -i 's/env -i sh/env -u TOKEN OTHER=changed sh/' "$T/bin/qsub"
	run -0 berth submit --wait --json "${job[@]}"
	never_says s3cret
	run -1 grep s3cret "$T/script" "$T/arguments"
	cmp seen <(printf '%s|' "$TOKEN" s3cret-too 0.1 0)
	rm seen
	berth submit -q --dry-run --show-secrets "${job[@]}" >script
	env -i sh script
	cmp seen <(printf '%s|' "$TOKEN" s3cret-too 0.1 0)
}

@test "a manifest names a Secret for the values of the host's and of env files" {
	start_stand_in
	configure '"pod_image": "site/berth"'
	echo FROM_FILE=s3cret >vars
	local names='[.spec.template.spec.containers[0].env[] | .valueFrom.secretKeyRef.key // empty] | sort'
	TOKEN=s3cret prints '["TOKEN"]' manifest "$names" -e TOKEN --env-file vars "$BASE" true
	TOKEN=s3cret prints '["FROM_FILE","TOKEN"]' manifest "$names" --direct -e TOKEN -e RATE=1 --env-file vars "$REGISTRY/ok:app" true
	TOKEN=s3cret run -0 manifest . --direct -e TOKEN --env-file vars "$REGISTRY/ok:app" true
	never_says s3cret
}

@test "a manifest has the queue, the user, the site's resources and the volumes" {
	mkdir "$BERTH_DATASETS"
	configure '"pod_image": "site/berth", "queue": "lab", "pod_resources": {"memory": "2Gi"}, "device_names": {"gpu": "amd.com/gpu"},
		"pod_volumes": {"'"$BERTH_DATASETS"'": "nfs:files:/export/sets"}'
	berth submit -q --dry-run --scheduler kueue --gpus 2 --cpus 4 --name 'My Job' --native '{"spec": {"ttlSecondsAfterFinished": 9}}' \
		"$BASE" echo '$(HOME) $$' >job.json
	prints '["my-job-","lab",9]' jq -c '[.metadata.generateName, .metadata.labels["kueue.x-k8s.io/queue-name"], .spec.ttlSecondsAfterFinished]' job.json
	jq .spec.template.spec job.json >pod.json
	prints "$(id -u)" jq .securityContext.runAsUser pod.json
	prints '{"cpu":"4","memory":"2Gi","amd.com/gpu":"2"}' jq -c '.containers[0].resources.limits' pod.json
	prints '$$(HOME) $$$$' jq -r '.containers[0].command[-1]' pod.json
	prints '{"server":"files","path":"/export/sets"}' jq -c '.volumes[].nfs // empty' pod.json
	prints 'false true' jq -r --arg sets "$BERTH_DATASETS" '[.containers[0].volumeMounts[] | select(.mountPath == (env.PWD, $sets)).readOnly] | join(" ")' pod.json
}

@test "a bind of a system directory gets the node's files, and not those of the pod's image" {
	configure '"pod_image": "site/berth", "binds": ["/usr/share:/site:ro", "/usr/lib:/unwanted"]'
	ln -s /etc/ssl link
	berth submit -q --dry-run --scheduler kueue -b /opt:/theirs -b link:/ssl:ro -b /dev/null:/null --no-mount /unwanted "$BASE" true >job.json
	jq '.spec.template.spec | (.volumes | INDEX(.name)) as $volumes | .containers[0].volumeMounts |
		map(select(.mountPath | test("^/(.berth-node|opt|etc|dev/null)")) | .source = $volumes[.name].hostPath.path)' job.json >mounts.json
	prints '/opt false /etc/ssl true /usr/share true' jq -r 'map("\(.source) \(.readOnly)") | join(" ")' mounts.json
	# This job stands for the pod, and its /opt is empty.
	mkdir "$T/node-opt"
	echo node >"$T/node-opt/file"
	prints $'node\nnode' berth run -q -b "$T/node-opt:$(jq -r 'first.mountPath' mounts.json)" \
		-b "$T/node-opt:$(jq -r 'last.mountPath' mounts.json)" -b "$PREFIX" -b "$FIXTURES" -b "$T" "${HOSTLIKE[@]}" \
		sh -c 'mkdir -p /opt; exec "$@"' - "$PREFIX/bin/berth" run -q -b /opt:/theirs "$BASE" cat /theirs/file /site/file
}

@test "a pod gets the paths that variables name, and the node's own for inputs in system directories" {
	configure '"pod_image": "site/berth"'
	mkdir "$T/software" "$T/licences" "$T/models"
	touch "$T/licences/tool.lic"
	ln -s "$T/licences/tool.lic" "$T/software/tool.lic"
	volumes_of() { # OPTION...
		berth submit -q --dry-run --scheduler kueue "$@" "$BASE" true | jq -r '.spec.template.spec | (.volumes | INDEX(.name)) as $volumes |
			.containers[0].volumeMounts[] | "\($volumes[.name].hostPath.path) as \(.mountPath) \(.readOnly)."'
	}
	run -0 volumes_of -e TOOL_LICENSE="$T/software/tool.lic" -e HF_HOME="$T/models"
	says "as $T/software/tool.lic true." "as $T/licences/tool.lic true." "as $T/models false."
	run -0 volumes_of --env-file /etc/os-release --workdir /usr/share/doc -b /etc/passwd:/theirs
	says 'as /etc/os-release true.' '/usr/share/doc as /usr/share/doc false.'
	[[ $output != *'as /etc/passwd'* ]]
	with_local_licence() { # OPTION...
		on_host "mount -t tmpfs local $T/software; touch $T/software/local.lic" berth submit -q --dry-run --scheduler kueue "$@" "$BASE" true
	}
	local licence=$T/software/local.lic
	refused "TOOL_LICENSE names $licence*add --bind $licence*--no-mount $licence" with_local_licence -e TOOL_LICENSE="$licence"
	run -0 with_local_licence -e TOOL_LICENSE="$licence" --bind "$licence"
	says "\"mountPath\": \"$licence"
	run -0 with_local_licence -e TOOL_LICENSE="$licence" --no-mount "$licence"
	[[ $output != *"\"mountPath\": \"$T/software"* ]]
	# A pod does not inherit the variable, so it needs no such file.
	TOOL_LICENSE=$licence run -0 with_local_licence
	refused 'is /usr/local, of which a pod has its own' berth submit --dry-run --scheduler kueue --workdir /usr/local "$BASE" true
}

@test "a pod can write to a sandbox only with --writable" {
	configure '"pod_image": "site/berth"'
	berth build -q --sandbox "$T/box" "$BASE"
	local read_only=".spec.template.spec.containers[0].volumeMounts[] | select(.mountPath == \"$T/box\").readOnly"
	prints true manifest "$read_only" "$T/box" true
	prints false manifest "$read_only" --writable "$T/box" true
}

@test "what Kubernetes cannot carry is refused" {
	local submit=(berth submit --scheduler kubernetes)
	refused 'set pod_image' "${submit[@]}" "$BASE" true
	configure '"pod_image": "site/berth"'
	refused 'is not UTF-8' "${submit[@]}" "$BASE" echo $'\xff'
	refused 'device_names {"fpga:u55c"' "${submit[@]}" --fpgas u55c:1 "$BASE" true
	refused 'one pod' "${submit[@]}" --nodes 2 "$BASE" true
	refused 'needs an image in a registry' "${submit[@]}" --direct "$BASE" true
	refused '--report needs berth in the pod' "${submit[@]}" --direct --report r "$BASE" true
}

@test "--direct makes the image the pod's own, by digest, and pulls nothing" {
	start_stand_in
	mkdir "$BERTH_DATASETS"
	echo true >job.sh
	prints "[\"$REGISTRY/ok:app@$(skopeo inspect --format '{{.Digest}}' "oci:$APP")\",[\"/bin/sh\",\"./job.sh\"],true]" \
		manifest '.spec.template.spec.containers[0] | [.image, .command, (.volumeMounts[] | select(.mountPath == "/datasets").readOnly)]' \
		--direct "$REGISTRY/ok:app" job.sh
	equal "$(files_in ~/.local)" 0
}

xclbins() {
	python3 "$HERE/../node/xclbin.py" u55c.xclbin xilinx_u55c_gen3x16_xdma_3_202210_1
	python3 "$HERE/../node/xclbin.py" vck.xclbin xilinx_vck5000_gen4x8_qdma_2_202220_1
	python3 "$HERE/../node/xclbin.py" emulated.xclbin xilinx_u55c_gen3x16_xdma_3_202210_1 mode=5
}

# What the scheduler is asked for, and what berth run then insists on.
fpgas() { # SUBMIT_ARGUMENT...
	berth submit -q --dry-run "$@" >script || return
	grep -v BERTH_SCRIPT script | grep -oE -- '--gres=[^ ]*|select=[^ ]*|--fpgas=[^ ]*' | xargs
}

sinfo_that_says() { # LINE...
	mkdir -p "$T/bin"
	printf '#!/bin/sh\nprintf "%%s\\n" %s\n' "${*@Q}" >"$T/bin/sinfo"
	chmod +x "$T/bin/sinfo"
	PATH=$T/bin:$PATH
}

@test "an xclbin asks for its board, wherever it is, unless it is for emulation or is the output" {
	xclbins
	configure '"scheduler": "slurm"'
	sinfo_that_says '(null)' 'gpu:2(S:0,1),fpga:u55c:1,fpga:vck5000:1'
	cp -a "$FIXTURES/root" image
	cp vck.xclbin image/inside.xclbin
	prints '--gres=fpga:vck5000:1 --fpgas=vck5000:1' fpgas "$BASE" true vck.xclbin
	prints '--gres=fpga:vck5000:1 --fpgas=vck5000:1' fpgas image true /inside.xclbin
	prints '--gres=fpga:u55c:1 --fpgas=u55c:1' fpgas --xclbin u55c.xclbin "$BASE" true
	prints '--gres=fpga:u55c:2 --fpgas=u55c:2' fpgas --fpgas 2 "$BASE" true u55c.xclbin
	prints '--gres=fpga:vck5000:1 --fpgas=vck5000:1' fpgas --fpgas vck5000:1 "$BASE" true
	prints '--gres=fpga:big:1 --fpgas=1' fpgas --fpgas big:1 "$BASE" true
	prints '--fpgas=0' fpgas --fpgas none "$BASE" true u55c.xclbin
	prints '' fpgas --xclbin emulated.xclbin "$BASE" true
	prints '' fpgas "$BASE" true -o u55c.xclbin --output=vck.xclbin absent.xclbin
	refused 'vck.xclbin was built for xilinx_vck5000*asks for a u55c' fpgas --fpgas u55c:1 "$BASE" true vck.xclbin
	refused 'u55c.xclbin is for a u55c and vck.xclbin for a vck5000' fpgas "$BASE" true u55c.xclbin vck.xclbin
	prints '--gres=fpga:2 --fpgas=2' fpgas --fpgas 2 "$BASE" true u55c.xclbin vck.xclbin
	head -c 100 vck.xclbin >cut.xclbin
	refused 'cut.xclbin: it is truncated' fpgas "$BASE" true cut.xclbin
}

@test "the board is asked for by the cluster's own name, or not at all if it counts no FPGAs" {
	xclbins
	local job=("$BASE" true u55c.xclbin)
	sinfo_that_says fpga:2
	prints '--gres=fpga:1 --fpgas=u55c:1' fpgas --scheduler slurm "${job[@]}"
	sinfo_that_says gpu:2
	prints '--fpgas=u55c:1' fpgas --scheduler slurm "${job[@]}"
	run -0 berth submit --dry-run --scheduler openpbs "${job[@]}"
	says 'openpbs counts no FPGAs' --fpgas=u55c:1
	configure '"pod_image": "site/berth"'
	refused 'device_names {"fpga:u55c"' fpgas --scheduler kubernetes "${job[@]}"
	configure '"pod_image": "site/berth", "device_names": {"fpga:u55c": "alveo"}'
	prints 'select=1:ncpus=1:alveo=1 --fpgas=u55c:1' fpgas --scheduler openpbs "${job[@]}"
	prints '"1"' manifest '.spec.template.spec.containers[0].resources.limits.alveo' "${job[@]}"
}

@test "the script's own --gres is kept beside berth's, and held against the xclbin" {
	xclbins
	configure '"scheduler": "slurm"'
	sinfo_that_says 'gpu:2,fpga:u55c:1,fpga:vck5000:1'
	printf '#SBATCH --gres=gpu:1\ntrue\n' >gpu.sh
	printf '#SBATCH --gres fpga:u55c\r\ntrue\r\n' >fpga.sh
	prints '--gres=gpu:1 --gres=fpga:u55c:1,gpu:1 --fpgas=u55c:1' fpgas "$BASE" gpu.sh u55c.xclbin
	prints '--gres=gpu:2,fpga:u55c --fpgas=u55c:1' fpgas --gpus 2 "$BASE" fpga.sh
	prints '--gres=fpga:u55c:1,gpu:2 --fpgas=u55c:1' fpgas --native=--gres=gpu:2 "$BASE" true u55c.xclbin
	refused 'asks for a u55c' fpgas "$BASE" fpga.sh vck.xclbin
}

@test "an xclbin in the script says which board, and a job that would get none is told" {
	xclbins
	configure '"scheduler": "slurm"'
	sinfo_that_says 'fpga:u55c:1,fpga:vck5000:1'
	printf '# not u55c.xclbin\n./host vck.xclbin\n' >plain.sh
	printf '#SBATCH --gres=fpga:1\n./host vck.xclbin\n' >any.sh
	prints '--gres=fpga:1 --gres=fpga:vck5000:1 --fpgas=vck5000:1' fpgas "$BASE" any.sh
	prints '--gres=fpga:vck5000:1 --fpgas=vck5000:1' fpgas --fpgas 1 "$BASE" plain.sh
	prints '' fpgas "$BASE" plain.sh
	run -0 berth submit --dry-run "$BASE" plain.sh
	says 'names vck.xclbin, and has no FPGA; if it loads that, add --xclbin vck.xclbin'
	run -0 berth submit --dry-run "$BASE" true vkc.xclbin
	says 'cannot see vkc.xclbin, so it asks for no FPGA'
	run -0 berth submit --dry-run --fpgas none "$BASE" plain.sh
	never_says 'no FPGA'
}

@test "the files of a hook that is not for FPGAs ask for none" {
	mkdir "$T/hooks"
	install <(printf '#!/bin/sh\necho %q\n' '{"needs": [{"file": "a.bit", "model": "big"}]}') "$T/hooks/card"
	echo '{"version": 1, "kind": "lab.test/card", "verbs": ["needs"], "files": "*.bit", "program": "card"}' >"$T/hooks/card.json"
	configure "\"scheduler\": \"slurm\", \"hook_directories\": [\"$T/hooks\"]"
	prints '' fpgas "$BASE" true a.bit
}
