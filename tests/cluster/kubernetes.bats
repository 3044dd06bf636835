#!/usr/bin/env bats
# berth submit to a real API server and kubelet, from a home on NFS with root_squash. See kubernetes.sh.
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/../e2e/jupyter.bash"

at_home() {
	export HOME=/mnt/nfs4/tester BERTH_DATASETS=/mnt/nfs4/auto KUBECACHEDIR=$BATS_FILE_TMPDIR
	configure '"scheduler": "kubernetes", "queue": "lab", "pod_image": "localhost/pod:1", "pod_volumes": {"/mnt/nfs4": "/mnt/nfs4"},
		"device_names": {"gpu": "amd.com/gpu", "fpga:u55c": "amd.com/xilinx_u55c_gen3x16_xdma_base_3-0"}'
	mkdir ~/"project$BATS_TEST_NUMBER" && cd ~/"project$BATS_TEST_NUMBER" || return
}

@test "the API server accepts a manifest with everything in it, and its refusal is passed on" {
	at_home
	berth submit -q --dry-run --gpus 2 --fpgas u55c:1 --memory 1.5G --cpus 4 --time 1h --array 1-9:2%2 --name 'A_long.name' \
		-b /mnt/scratch:/scratch:ro -e A=b "$BASE" true >job.json
	kubectl create --dry-run=server --validate=strict -f job.json
	refused 'kubectl refused the job: *namespaces "absent" not found' berth submit -q --account absent "$BASE" true
}

@test "berth in a pod: the user, the limits, the dataset, the arguments, and no FUSE" {
	at_home
	printf 'printf "%%s|" $(id -u) $(cat /datasets/one/data) $OMP_NUM_THREADS $BERTH_ARRAY_INDEX "$TOKEN" "$@" >seen\r\n' >job.sh
	TOKEN='s3cret $(HOME)' berth submit -q --wait --memory 200M --array 7 --report report -e TOKEN "$APP" job.sh "${AWKWARD[@]}"
	cmp seen <(printf '%s|' 4244 automounted 1 7 's3cret $(HOME)' "${AWKWARD[@]}")
	run -0 kubectl get jobs,pods --output json
	never_says s3cret
	prints Job kubectl get secrets --output 'jsonpath={.items[*].metadata.ownerReferences[*].kind}'
	prints 'kubernetes 209715200 scheduler unpacked' \
		jq -r '[.allocation.scheduler, (.limits.memory_bytes | .value, .enforced_by), .image.access] | join(" ")' report.7
}

@test "a pod has the node's files for a bind of the config, a file of variables and a variable's licence" {
	at_home
	jq '.binds = ["/usr/share/doc/bash:/site:ro"]' "$BERTH_CONFIG" >"$T/more.json"
	mkdir -m 755 /mnt/scratch/site
	echo granted >/mnt/scratch/site/licence
	cd "$T/job"
	BERTH_CONFIG=$T/more.json berth submit -q --wait --env-file /usr/lib/os-release -e TOOL_LICENSE=/mnt/scratch/site/licence "$BASE" \
		sh -ec 'cp /site/copyright .; echo $ID $(cat $TOOL_LICENSE) >seen'
	cmp copyright /usr/share/doc/bash/copyright
	equal "$(<seen)" "$(sed -n 's/^ID=//p' /usr/lib/os-release) granted"
}

@test "the pod's status says which limit ended it" {
	at_home
	run -137 berth submit --wait --memory 100M "$BASE" dd if=/dev/zero of=/dev/null bs=256M count=1
	says OOMKilled "killed at 100.0 MiB, the limit from the pod's limits.memory"
	run -124 berth submit --wait --time 40s "$BASE" sh -c 'trap "touch saved; exit" TERM; sleep 600 & wait'
	says 'time limit of 40s'
	[[ -e saved ]]
}

@test "--direct: the kubelet pulls the pinned image, and the script runs in it" {
	at_home
	cd "$T/job"
	start_registry
	echo 'printf "%s|" $(id -u) $(cat /datasets/one/data) "$(cat /opt/app/data)" "$@" >seen; exit 3' >job.sh
	run -3 berth submit --wait --direct "$REGISTRY/lab/app:1" job.sh "${AWKWARD[@]}"
	cmp seen <(printf '%s|' 4244 automounted 'from the second layer' "${AWKWARD[@]}")
}

@test "the kubelet runs an image that berth has built and pushed, with its owners and deletions" {
	at_home
	cd "$T/job"
	start_registry
	mkdir context
	echo copied >context/file
	printf '%s\n' "FROM $REGISTRY/lab/app:1" 'ENV BUILT=yes' 'COPY --chown=12:34 file /opt/' \
		'RUN rm /opt/app/data' >context/Dockerfile
	berth build -q -t built context
	berth push -q built "docker://$REGISTRY/lab/built:1"
	berth submit --wait --direct "$REGISTRY/lab/built:1" sh -c \
		'echo $BUILT $(cat /opt/file) $(stat -c %u:%g /opt/file) $(ls /opt/app | grep -cx data) >seen'
	equal "$(<seen)" 'yes copied 12:34 0'
}

@test "--wait says what holds a pod up" {
	at_home
	start berth submit --wait --direct --pull never 127.0.0.1:1/absent:1 true 2>"$T/log"
	await grep -q 'is held up by ErrImagePull\|is held up by ImagePullBackOff' "$T/log"
}

@test "a namespace whose Pod Security would refuse the pod is found out before the queue" {
	at_home
	kubectl create namespace strict
	kubectl label namespace strict pod-security.kubernetes.io/enforce=baseline
	refused 'violates PodSecurity*give --direct' berth submit -q --account strict "$BASE" true
	prints '' kubectl get jobs --namespace strict --output name
}

@test "berth job: a pod resumes at its time limit with one log, on the script and the code of then" {
	at_home
	echo 'echo attempt $BERTH_ATTEMPT; [ $BERTH_ATTEMPT = 2 ] || sleep 900' >job.sh
	run -0 --separate-stderr berth submit --resume 2 --time 60s --native '{"spec": {"suspend": true}}' "$BASE" job.sh
	local job=$output
	prints queued sh -c 'berth job show --json | jq -r .state'
	echo 'echo edited' >job.sh
	kubectl patch job "$job" --patch '{"spec": {"suspend": false}}'
	run -0 berth job logs -f "$job"
	says 'attempt 1*time limit*attempt 2'
	never_says edited
	await sh -c 'berth job list --json | jq -e "last.state == \"completed\""'
	prints '2 true' sh -c 'berth job show --json | jq -r "\"\(.run.attempt) \(.run.complete)\""'
}

@test "berth job: a failed pod is not resumed, an OOM kill is named, and a pod's log is printed" {
	at_home
	run -3 berth submit --wait --resume 2 "$BASE" sh -c 'echo $BERTH_ATTEMPT >>attempts; exit 3'
	equal "$(<attempts)" 1
	run -137 berth submit --wait --memory 100M "$BASE" sh -c 'echo hungry; dd if=/dev/zero of=/dev/null bs=256M count=1'
	run -0 berth job show
	says memory-limit OOMKilled 'rerun --memory 200M'
	run -0 berth job logs
	says hungry
}

@test "berth job: with --direct the script is frozen too, and Kubernetes says how the tasks ended" {
	at_home
	cd "$T/job"
	start_registry
	echo 'echo submitted >seen$BERTH_ARRAY_INDEX; exit $BERTH_ARRAY_INDEX' >job.sh
	run -0 --separate-stderr berth submit --direct --array 0-1 --native '{"spec": {"suspend": true}}' "$REGISTRY/lab/app:1" job.sh
	echo 'echo edited' >job.sh
	kubectl patch job "$output" --patch '{"spec": {"suspend": false}}'
	kubectl wait --for condition=Failed --timeout 300s job "$output"
	equal "$(cat seen0 seen1 | xargs)" 'submitted submitted'
	run -0 berth job list
	says '1 completed, 1 failed'
}

# The guest is emulated, so a pod or a Jupyter server takes minutes to start.
patiently() { # COMMAND...
	local deadline=$((SECONDS + 200))
	while ((SECONDS < deadline)); do
		if "$@"; then return; fi
		sleep 2
	done
	"$@"
}

has_no_job_or_pod() { # PREFIX
	output=$(kubectl get jobs,pods --output name)
	[[ $output != */"$1"-* ]]
}

@test "--interactive: a shell on a terminal in the pod, whose end deletes the Job" {
	at_home
	in_terminal "berth submit --interactive $BASE; echo left with \$?"
	patiently screen_has 'on shell-.*\] |left with [0-9]'
	answers 'echo $(id -u) $FROM_IMAGE $(tty)' '4244 image /dev/console'
	keys 'exit 5' Enter
	patiently screen_has 'left with [0-9]'
	shows 'left with 5'
	patiently has_no_job_or_pod shell
}

@test "--jupyter: the printed tunnel reaches the server, only a Secret has the token, and leaving ends it" {
	at_home
	local server tunnel
	start berth submit --jupyter "${HOSTLIKE[@]}" >"$T/out" 2>"$T/errors"
	server=$PID
	patiently eval 'grep -q token= "$T/out" || is_gone "$server"'
	read_address "$T/out"
	read -ra tunnel < <(grep '^    kubectl' "$T/out")
	start "${tunnel[@]}" >"$T/tunnel"
	patiently grep -q Forwarding "$T/tunnel"
	takes_only_the_token "127.0.0.1:$PORT"
	run -0 kubectl get jobs,pods --output json
	never_says "$TOKEN"
	run -0 kubectl logs "${tunnel[-2]}"
	never_says "$TOKEN"
	kill "$server"
	patiently has_no_job_or_pod jupyter
}
