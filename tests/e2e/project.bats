#!/usr/bin/env bats
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"

@test "unit: sizes, times, text and paths" {
	test_text
}

@test "unit: references, plain HTTP, Apptainer's scripts and LZO" {
	test_images
}

@test "unit: options, and writing them out again" {
	test_options
}

@test "unit: the libraries of an image, as hooks read them" {
	test_hooks
}

@test "unit: planning" {
	test_planning
}

@test "unit: Dockerfiles" {
	test_dockerfile
}

@test "unit: .dockerignore" {
	test_ignore
}

@test "unit: requirements.txt and environment.yml" {
	test_packages
}

@test "every option of --help is in the command's manual page" {
	local command option page pages
	for command in run shell submit exec stop module kernel pull warm build push sign login logout 'job list' 'job logs' 'job rerun' 'image verify' 'image prune' 'image export' 'device test' 'dataset publish' 'dataset retire' doctor; do
		# shellcheck disable=SC2086 # the command may be two words
		run -0 berth $command --help
		says --quiet
		while read -r option; do
			pages=("${command% *}")
			[[ $command != @(exec|stop) ]] || pages=(ps)
			[[ $command != logout ]] || pages=(login)
			[[ $command != @(shell|submit|module|kernel) ]] || pages+=(run)
			[[ $command != 'job rerun' ]] || pages+=(run submit)
			for page in "${pages[@]}"; do cat "$BATS_TEST_DIRNAME/../../man/berth-$page.1.md"; done | grep -cF -- "$option"
		done < <(grep -oE -- '--[a-z-]+' <<<"$output")
	done
}

@test "a module's LD_LIBRARY_PATH does not replace berth's libraries" {
	mkdir modules
	for name in libjansson.so.4 libseccomp.so.2 libcap.so.2 libarchive.so.13 libz.so.1; do
		echo 'not a library' >"modules/$name"
	done
	prints ok env LD_LIBRARY_PATH="$PWD/modules" berth run "$BASE" echo ok
}

@test "bad options are refused with the cause" {
	refused 'did you mean --memory' berth run --memroy 4G "$BASE" true
	refused '--time needs a value' berth run --time
	refused "'4' has no unit" berth run --memory 4 "$BASE" true
	refused "'soon' is not a time" berth run --time soon "$BASE" true
	refused "--cpus: '0'" berth run --cpus 0 "$BASE" true
	refused "'user' is none of pid, net" berth run --unshare user "$BASE" true
	refused 'takes no value' berth run --home=/x "$BASE" true
	refused 'no image is named' berth run
	refused "put berth's options before" berth run "$BASE" --gpus all true
	refused 'did you mean image list' berth image lsit
	refused 'working directory missing: No such' berth run -w missing "$BASE" true
	refused '--report missing/r.json: No such' berth run --report missing/r.json "$BASE" true
}

@test "options of Apptainer and Docker are answered with berth's form" {
	refused '--bind SRC' berth run -B /a "$BASE" true
	refused '--gpus all' berth run --nv "$BASE" true
	refused '--clean-env' berth run -e image.sif true
	refused 'berth run IMAGE COMMAND' berth exec "$BASE" true
	refused '--bind /a:/b' berth run -v /a:/b "$BASE" true
}

@test "output that cannot be written is a failure, and a failure to change directory is reported" {
	refused 'write to standard output: No space' sh -c 'berth ps --json >/dev/full'
	refused '--chdir absent: No such' berth run --chdir absent --report report "$BASE" true
	prints error jq -r .ended_by report
}
