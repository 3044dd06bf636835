#!/usr/bin/env bats
# berth jupyter, and interactive jobs beside stand-ins for PBS and Kubernetes.
# shellcheck disable=SC2016,SC2030,SC2031 # single quotes are for other shells; each test has its own variables
source "$BATS_TEST_DIRNAME/jupyter.bash"

# As the real ones do, it runs what follows -- or -x on the caller's terminal, and exits with 0.
qsub_that_says() { # VERSION_LINE
	mkdir "$T/bin"
	cat >"$T/bin/qsub" <<-END
		#!/bin/bash
		[[ \$1 != --version ]] || { echo '$1'; exit; }
		echo "\$*" >'$T/arguments'
		while [[ \$1 != -- && \$1 != -x ]]; do shift || exit; done
		cd / && export PBS_JOBID=17.server PBS_O_HOST=login
		if [[ \$1 == -x ]]; then sh -c "\$2"; else "\${@:2}"; fi
		echo 'qsub: job 17.server completed'
	END
	printf '#!/bin/sh\n' >"$T/bin/qstat"
	chmod +x "$T"/bin/*
	PATH=$T/bin:$PATH
}

with_kubernetes() {
	export POD=$T/pod
	mkdir -p "$T/bin" "$POD"
	ln -sf "$HERE/stand_in_pod.py" "$T/bin/kubectl"
	PATH=$T/bin:$PATH
	configure '"scheduler": "kubernetes", "pod_image": "site/berth"'
}

@test "berth jupyter needs its token whatever the image's config says, and shows it only to the user" {
	jupyter_image
	touch "$T/out"
	chmod 644 "$T/out"
	start berth jupyter --report report "${IMAGE[@]}" >"$T/out" 2>"$T/errors"
	read_address "$T/out"
	prints 600 stat -c %a "$T/out"
	takes_only_the_token "127.0.0.1:$PORT"
	prints "127.0.0.1:$PORT" eval 'ss -Hltn "sport = $PORT" | awk "{ print \$4 }"'
	refused "take port $PORT for Jupyter: Address already in use" berth jupyter "$BASE" "--port=$PORT"
	kill "$PID"
	finish
	equal "$status" 0
	grep -q 'absent?token=(hidden)' "$T/errors"
	run -1 grep -rs "$TOKEN" "$T/errors" "$T/job" "$HOME"
}

@test "a Jupyter that answers without a token is ended, and no address is printed" {
	mkdir -p "$T/programs" api
	touch api/kernels
	printf '#!/bin/sh\nexec python3 -m http.server --bind 127.0.0.1 "${5#--port=}"\n' >"$T/programs/jupyter-lab"
	chmod +x "$T/programs/jupyter-lab"
	run -125 berth jupyter -b "$T/programs:/programs" -e PATH=/programs:/usr/bin "${HOSTLIKE[@]}"
	says 'answered a request that had no token'
	never_says token=
}

@test "what an interactive job cannot do is refused before the queue" {
	qsub_that_says 'pbs_version = 23.06'
	local submit=(berth submit -q --scheduler pbs)
	refused 'neither jupyter-lab nor a program like it' "${submit[@]}" --jupyter "$BASE"
	refused 'cannot go with --interactive' "${submit[@]}" --jupyter --interactive "$BASE"
	refused 'cannot go with --array' "${submit[@]}" --interactive --array 1-2 "$BASE"
	refused 'cannot go with --tasks' "${submit[@]}" --interactive --tasks 2 "$BASE"
	refused 'berth finds Jupyter itself' "${submit[@]}" --jupyter "$BASE" jupyter lab
	refused '--NotebookApp.token: berth gives Jupyter' "${submit[@]}" --jupyter "$BASE" --NotebookApp.token=s3cret
	never_says s3cret
	refused 'write --ip=ADDRESS or --port=NUMBER' "${submit[@]}" --jupyter "$BASE" --port 80
	refused 'from 1 to 65535' "${submit[@]}" --jupyter "$BASE" --port=65536
	refused 'nobody could reach' "${submit[@]}" --jupyter --unshare net "$BASE"
	[[ ! -e $T/arguments ]]
}

@test "OpenPBS: a shell in the image, in the directory, with the resources; its script is removed" {
	qsub_that_says 'pbs_version = 23.06'
	in_terminal "S=s3cret berth submit --scheduler pbs --interactive --cpus 1 -e S $BASE"
	shows 'on .*\] '
	answers 'echo "$PBS_JOBID $FROM_IMAGE $S $PWD"' "17.server image s3cret $PWD"
	[[ $(<"$T/arguments") == '-I -N shell '*'-l select=1:ncpus=1 -- /bin/sh /'* ]]
	run -1 grep -rs s3cret ~/.local/state/berth-interactive
	refused 'a berth that is at work' berth image remove "$BASE"
	answers exit 'job 17.server completed'
	await eval '[[ -z $(ls ~/.local/state/berth-interactive) ]]'
}

@test "Torque: a command in the foreground, without its script's lines" {
	qsub_that_says 'Version: 6.1.3'
	printf '#PBS -q other\ncat\n' >job.sh
	run -0 berth submit --scheduler pbs --interactive "$BASE" job.sh <<<typed
	says "goes without the script's #PBS lines" typed
	[[ $(<"$T/arguments") == '-I -N job.sh -S /bin/sh -V -x /'* ]]
}

@test "Kubernetes: the shell is attached, its status comes back, and the Job is deleted" {
	with_kubernetes
	run -7 berth submit --interactive "$BASE" <<<'echo in $FROM_IMAGE; exit 7'
	says 'job job-1 is queued' 'in image'
	prints '[true,true,false]' jq -c '.spec.template.spec.containers[0] | [.stdin, .stdinOnce, .tty]' "$POD/Job"
	[[ -e $POD/deleted ]]

	rm -r "${POD:?}"/{input,pid,status,deleted}
	touch "$POD/forbidden"
	run -125 berth submit --interactive "$BASE" </dev/null
	says Forbidden 'ask for the right to pods/attach'
	[[ -e $POD/deleted ]]
	await test -e "$POD/status"
}

@test "Kubernetes: a Job that still waits is deleted when berth is ended, or killed" {
	with_kubernetes
	touch "$POD/held"
	for signal in TERM HUP KILL; do
		rm -f "$POD/deleted" "$T/errors"
		start berth submit --interactive "$BASE" 2>"$T/errors"
		await grep -qs 'is queued' "$T/errors"
		kill -s $signal "$PID"
		finish
		equal "$status" $((128 + $(kill -l $signal)))
		[[ $signal == KILL || -e $POD/deleted ]]
		await test -e "$POD/deleted"
	done
}

@test "Kubernetes: Jupyter's token is only in a Secret, and a pod that is taken away ends the job" {
	with_kubernetes
	jupyter_image
	local in_pod
	in_pod=$(free_port)
	start berth submit --jupyter --show-secrets --account lab "${IMAGE[@]}" "--port=$in_pod" >"$T/out" 2>"$T/errors"
	read_address "$T/out"
	grep -qxF "    kubectl --namespace=lab port-forward pod/job-1-x7k2p $PORT:$in_pod" "$T/out"
	takes_only_the_token "127.0.0.1:$in_pod"
	touch "$POD/preempted"
	kill "$(<"$POD/pid")"
	finish
	equal "$status" 125
	grep -q 'was taken away' "$T/errors"
	run -0 grep -ls "$TOKEN" "$POD"/{Job,Secret,log} "$T/errors"
	equal "$output" "$POD/Secret"
	[[ -e $POD/deleted ]]
}

@test "Kubernetes: with --direct the image's Jupyter starts without berth" {
	with_kubernetes
	start_stand_in
	local in_pod
	in_pod=$(free_port)
	# This pod has a /dev/shm of its own, as a real one does.
	start on_host 'mount -t tmpfs tmpfs /dev/shm; echo $$ >"$POD/berth"' \
		berth submit --jupyter --direct "$REGISTRY/ok:app" "--port=$in_pod" >"$T/out" 2>"$T/errors"
	read_address "$T/out"
	takes_only_the_token "127.0.0.1:$in_pod"
	kill "$(<"$POD/berth")"
	await test -e "$POD/status"
	run -1 grep -s "$TOKEN" "$POD"/{Job,log}
}
