#!/usr/bin/env bats
# CDI files, and OCI hooks.
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/node.bash"

site() {
	mkdir -p "$T"/{cdi,later,hooks.d}
	configure "\"cdi_directories\": [\"$T/cdi\", \"$T/later\"], \"hook_directories\": [\"$T/hooks.d\"]"
}

program() { # NAME, with its body on standard input
	{ echo '#!/bin/sh' && cat; } >"$T/$1" && chmod +x "$T/$1"
}

oci_hook() { # NAME WHEN STAGES [MEMBERS OF THE HOOK]
	echo "{\"version\": \"1.0.0\", \"when\": $2, \"stages\": $3,
		\"hook\": {\"path\": \"$T/hook\", \"args\": [\"hook\", \"$1\"]${4:+, $4}}}" >"$T/hooks.d/$1.json"
}

card_yaml() { # VALUE
	cat <<-END
		---
		cdiVersion: 0.5.0
		containerEdits:
		  env:
		  - SHARED=$1
		  mounts:
		  - {hostPath: $HOME, containerPath: /opt/vendor, options: [ro, nosuid, rbind]}
		devices:
		    - name: 0
		      containerEdits:
		        deviceNodes:
		            - path: /dev/card0
		              hostPath: /dev/zero
		    - name: "1:0"
		      containerEdits:
		        env: [SLICE=a:b=c]
		kind: lab.test/card
	END
}

@test "a CDI file in YAML gives the named devices and what they share, also as Windows saves it" {
	site
	{ printf '\xef\xbb\xbf'; card_yaml yes | sed 's/$/\r/'; } >"$T/cdi/card.yaml"
	local look=("$BASE" sh -c 'echo $(stat -c %t:%T /dev/card0 2>/dev/null) $SHARED $SLICE $(ls /opt)')
	prints '1:5 yes vendor' berth run --device lab.test/card=0 "${look[@]}"
	prints 'yes a:b=c vendor' berth run --device lab.test/card=1:0 "${look[@]}"
	prints '1:5 yes a:b=c vendor' berth run --device lab.test/card=all "${look[@]}"
	refused "this node has CDI's lab.test/card=0, CDI's lab.test/card=1:0" berth run --device lab.test/card=2 "$BASE" true
	run -0 berth device list
	says 'lab.test/card=0 *cdi */dev/card0 *yes'
	run -2 berth device test --device lab.test/card=0
	says 'opens *passed' 'a CDI file describes no test'
}

@test "a node that is given by its numbers is found on the host" {
	site
	card_yaml yes | sed 's|\( *\)hostPath: /dev/zero|\1type: c\n\1major: 1\n\1minor: 5|' >"$T/cdi/card.yaml"
	prints 1:5 berth run --device lab.test/card=0 "$BASE" stat -c %t:%T /dev/card0
	sed -i 's/minor: 5/minor: 250/' "$T/cdi/card.yaml"
	refused '/dev/card0' berth run --device lab.test/card=0 "$BASE" true
}

@test "the later directory wins, and a device described twice in one is refused" {
	site
	card_yaml first >"$T/cdi/card.yaml"
	card_yaml later >"$T/later/card.yaml"
	prints later berth run --device lab.test/card=0 "$BASE" sh -c 'echo $SHARED'
	card_yaml again >"$T/later/copy.yaml"
	refused 'later/card.yaml and */later/copy.yaml describe it' berth run --device lab.test/card=0 "$BASE" true
}

@test "a broken CDI file fails only the jobs that ask for its kind" {
	site
	card_yaml yes >"$T/cdi/card.yaml"
	printf 'kind: lab.test/other\ndevices: [\n' >"$T/cdi/other.yaml"
	printf '{"cdiVersion": "0.6.0", "kind": "lab.test/third", "devices": [{' >"$T/cdi/third.json"
	printf 'a: &a [*a]\n' >"$T/cdi/endless.yaml"
	prints '' berth run --device lab.test/card=0 "$BASE" true
	SLURM_JOB_ID=1 prints '' berth run "$BASE" true
	refused 'other.yaml: not valid YAML at line 3' berth run --device lab.test/other=0 "$BASE" true
	refused 'third.json: not valid JSON' berth run --device lab.test/third=0 "$BASE" true
	refused 'this may be why: *endless.yaml: *past the limit of 32 levels' berth run --device lab.test/fourth=0 "$BASE" true
	sed -i 's|/dev/zero|/dev/gone|' "$T/cdi/card.yaml"
	refused 'card.yaml: deviceNodes: /dev/gone: No such file' berth run --device lab.test/card=0 "$BASE" true
}

@test "a file as amd-ctk writes it is held to the allocation, and nothing is filtered twice" {
	site
	jq -n '{cdiVersion: "0.6.0", kind: "amd.com/gpu", devices: [["0", 130], ["1", 129], ["all", 129, 130]] | map({name: .[0],
		containerEdits: {deviceNodes: [(.[1:][] | "/dev/dri/renderD\(.)"), "/dev/kfd"] |
		map({path: ., type: "c", major: 226, fileMode: 432, permissions: "rwm", uid: 0, gid: 44})}})}' >"$T/cdi/amd.json"
	local job=(on_node env SLURM_JOB_ID=1 ROCR_VISIBLE_DEVICES=1 berth run)
	prints 'renderD130 0' "${job[@]}" --device amd.com/gpu=0 "$BASE" sh -c 'echo $(ls /dev/dri) $HIP_VISIBLE_DEVICES'
	refused 'includes amd.com/gpu=0000:63:00.0, which is not allotted' "${job[@]}" --device amd.com/gpu=all "$BASE" true
}

@test "a CDI file's hook finds the root through the bundle, may write and mount there, and loses nothing" {
	site
	program hook <<-'END'
		set -e
		root=$(jq -r .root.path "$(jq -r .bundle)/config.json")
		echo "$1 $GREETING $HOME" >"$root/etc/from-hook"
		ln -s card0 "$root/dev/dri/by-path"
		mkdir "$root/mounted" && python3 -c "import ctypes
		exit(ctypes.CDLL(None).mount(b'x', b'$root/mounted', b'tmpfs', 0, None))"
	END
	jq -n --arg hook "$T/hook" '{cdiVersion: "1.1.0", kind: "lab.test/card", devices: [{name: "0", containerEdits: {
		deviceNodes: [{path: "/dev/dri/card0", hostPath: "/dev/zero"}],
		hooks: [{hookName: "createContainer", path: $hook, args: ["hook", "word"], env: ["GREETING=hello"]},
			{hookName: "startContainer", path: "/bin/sh", args: ["sh", "-c", "grep CapEff /proc/self/status >>/etc/from-hook"]}]}}]}' >"$T/cdi/card.json"
	local look=("$BASE" sh -c 'echo $(cat /etc/from-hook; stat -f -c %T /mounted; grep CapAmb /proc/self/status)')
	prints 'word hello CapEff: 0000000000000000 tmpfs CapAmb: 0000000000000000' berth run --device lab.test/card=0 "${look[@]}"
	run -0 berth run --unshare pid --device lab.test/card=0 "$BASE" touch /mine
	says 'kept 1 file' /mine
	refused 'createContainer hook */hook, from a CDI file: it exited with status 2; it said: *Read-only' berth run --read-only --device lab.test/card=0 "$BASE" true
}

@test "OCI hooks run by stage and then by name, each with the container's state" {
	site
	program hook <<<"echo \$1 \$(jq -r .status) >>$PWD/log"
	oci_hook B '{"always": true}' '["poststop", "createContainer", "prestart"]'
	oci_hook a '{"always": true}' '["poststart", "createRuntime", "createContainer"]'
	prints '' berth run "$BASE" true
	prints 'B creating,a creating,a creating,B creating,a running,B stopped' paste -sd, log
}

@test "an OCI hook runs only if all its conditions hold" {
	site
	program hook <<<"echo \$1 >>$PWD/log"
	oci_hook never '{"always": false}' '["prestart"]'
	oci_hook annotated '{"annotations": {"^com\\.lab\\.mpi$": "^true$"}}' '["prestart"]'
	oci_hook both '{"commands": ["nothing", "^tr"], "hasBindMounts": true}' '["prestart"]'
	berth run --annotation com.lab.mpi=false "$BASE" true
	berth run -b "$HOME" "$BASE" echo
	[[ ! -e log ]]
	berth run --annotation com.lab.mpi=true -b "$HOME" "$BASE" true
	prints annotated,both paste -sd, log
}

@test "an OCI hook that fails or hangs stops the start and is named; after the job it is only told" {
	site
	program hook <<<'echo no licence >&2; exit 3'
	oci_hook one '{"always": true}' '["prestart"]'
	refused 'prestart hook */hook, from */one.json: it exited with status 3; it said: no licence' berth run "$BASE" true
	oci_hook one '{"always": true}' '["poststop"]'
	run -0 berth run "$BASE" true
	says 'poststop hook'
	program hook <<<'sleep 600'
	oci_hook one '{"always": true}' '["createContainer"]' '"timeout": 1'
	refused 'did not finish within 1 seconds' berth run "$BASE" true
	oci_hook one '{"commands": ["("]}' '["prestart"]'
	refused "one.json: '(' is no regular expression" berth run "$BASE" true
}

@test "a YAML merge key, a bind with a dummy type, and a poststop hook after one that failed" {
	site
	cat >"$T/cdi/card.yaml" <<-END
		cdiVersion: 0.5.0
		kind: lab.test/card
		annotations: &common
		  env: [MERGED=yes]
		devices:
		- name: a
		  containerEdits:
		    <<: *common
		    mounts: [{hostPath: $HOME, containerPath: /in, type: ext4, options: [rbind]}]
		    hooks:
		    - {hookName: poststop, path: /bin/false}
		    - {hookName: poststop, path: /bin/touch, args: [touch, $PWD/ran]}
	END
	run -0 berth run --device lab.test/card=a "$BASE" sh -c 'test -d /in && echo $MERGED'
	says yes 'poststop hook /bin/false'
	[[ -e ran ]]
}
