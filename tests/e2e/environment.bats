#!/usr/bin/env bats
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"

value() { # NAME RUN_ARGUMENT...
	berth run "${@:2}" sh -c "echo \"\${$1-unset}\""
}

@test "what locates the host's software is left out, the image's stays, and the plan says why" {
	export PYTHONPATH=/host/py CONDA_PREFIX=/host/conda BASH_ENV=/dev/null LD_LIBRARY_PATH=/host/lib PLAIN=kept
	prints unset value PYTHONPATH "$BASE"
	prints /opt/app value PYTHONPATH "$APP"
	for name in CONDA_PREFIX BASH_ENV LD_LIBRARY_PATH; do prints unset value $name "$BASE"; done
	prints kept value PLAIN "$BASE"
	prints /usr/bin:/bin value PATH "$BASE"
	prints 'the image' planned '.environment[] | select(.name == "PYTHONPATH").origin' "$APP" true
	run -0 planned '.environment[] | select(.name == "PYTHONPATH").origin' "$BASE" true
	says "locates the host's software"
}

@test "TMPDIR stays only if the job sees it" {
	mkdir tmp
	TMPDIR=$T prints unset value TMPDIR "$BASE"
	TMPDIR=$PWD/tmp prints "$PWD/tmp" value TMPDIR "$BASE"
}

@test "from weakest to strongest: host, image, config, --env-file, --env" {
	export FROM_IMAGE=host
	echo FROM_IMAGE=file >vars
	prints image value FROM_IMAGE "$BASE"
	prints host value FROM_IMAGE -e FROM_IMAGE "$BASE"
	configure '"env": {"FROM_IMAGE": "config"}'
	prints config value FROM_IMAGE "$BASE"
	prints file value FROM_IMAGE --env-file vars "$BASE"
	prints 'a=b,$c' value FROM_IMAGE -e 'FROM_IMAGE=a=b,$c' --env-file vars "$BASE"
}

@test "--clean-env keeps the scheduler's, MPI's and the devices' variables; empty is not unset" {
	export PLAIN=1 SLURM_ARRAY_TASK_ID=3 PMI_FD=13
	prints unset value PLAIN --clean-env "$BASE"
	prints 3 value SLURM_ARRAY_TASK_ID --clean-env "$BASE"
	prints 13 value PMI_FD --clean-env "$BASE"
	prints unset value CUDA_VISIBLE_DEVICES --clean-env "$BASE"
	CUDA_VISIBLE_DEVICES=1 prints 1 value CUDA_VISIBLE_DEVICES --clean-env "$BASE"
	CUDA_VISIBLE_DEVICES='' prints '' value CUDA_VISIBLE_DEVICES --clean-env "$BASE"
}

@test "an env file gives the same however it was saved" {
	printf 'A=1\nB=two words\nC=#x\nD=\n' >clean
	printf '\xef\xbb\xbf# note\r\n\r\nexport A = 1 # why\r\n  B="two words"\r\nC='\''#x'\''\r\nD=' >messy
	for file in clean messy; do
		prints '[1][two words][#x][]' berth run --env-file $file "$BASE" sh -c 'printf "[%s]" "$A" "$B" "$C" "${D-unset}"'
	done
}

@test "a bad env file is refused with its line" {
	printf 'A=1\nmodule load cuda\n' >vars
	refused 'vars, line 2: expected NAME=VALUE' berth run --env-file vars "$BASE" true
	echo 'A="open' >vars
	refused 'line 1: the quote is not closed' berth run --env-file vars "$BASE" true
	echo A=1 | iconv -t UTF-16 >vars
	refused 'saved as UTF-16' berth run --env-file vars "$BASE" true
}

@test "the plan shows no secret, and the job does not get the registry's password" {
	export BERTH_REGISTRY_PASSWORD=s3cret HF_TOKEN=s3cret innocent=s3cret SLURM_JWT=s3cret
	configure '"env": {"FROM_CONFIG": "s3cret"}'
	echo FROM_FILE=s3cret >vars
	local job=(--cpus 1 --env-file vars -e FROM_FLAG=s3cret "$BASE" echo 'a https://s3cret@h/x b' 's3://me:s3/cret@h:9/x?s3cret' http://h:80/a@b)
	run -0 berth run --dry-run "${job[@]}"
	never_says s3cret
	prints 'echo a https://(hidden)@h/x b s3://(hidden)@h:9/x?(hidden) http://h:80/a@b' planned '.command.words | join(" ")' "${job[@]}"
	local values='.environment | from_entries | [.innocent, .FROM_FLAG, .FROM_IMAGE, .OMP_NUM_THREADS] | join(" ")'
	prints '(hidden) (hidden) image 1' planned "$values" "${job[@]}"
	prints 's3cret s3cret image 1' planned "$values" --show-secrets "${job[@]}"
	berth run --report report "${job[@]}" >/dev/null
	run -1 grep s3cret report
	prints unset value BERTH_REGISTRY_PASSWORD "$BASE"
	prints s3cret value HF_TOKEN "$BASE"
}

@test "--dry-run runs nothing, and every entry has its origin" {
	prints true planned '[.mounts[], .environment[], .namespaces[], .command] | all(.origin | length > 0)' "$BASE" touch started
	prints '--bind .:/x:ro' planned '.mounts[] | select(.target == "/x").origin' -b .:/x:ro "$BASE" true
	[[ ! -e started ]]
}

@test "each of 20,000 variables arrives once, and the strongest value wins" {
	mapfile -t many < <(seq -f 'V%g=host' 20000)
	seq -f 'V%g=file' 1 2 20000 >vars
	env "${many[@]}" berth run --env-file vars -e V3=flag "$BASE" env | grep '^V[0-9]' >got
	equal "$(cut -d = -f 2 got | sort | uniq -c | xargs)" '9999 file 1 flag 10000 host'
}
