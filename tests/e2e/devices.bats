#!/usr/bin/env bats
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"

A=GPU-0a1b2c3d4e5f6071 B=GPU-f1e2d3c4b5a69788

on_node() {
	mkdir -p "$T/stage"
	on_host "'$HERE/simulated-node.sh' mount '$NODE' '$T/stage'" "$@"
}

# The UUIDs that the real rocminfo finds in the job, and then what is in /dev/dri.
gpus() { # [VARIABLE=VALUE...] -- OPTION...
	local variables=()
	while [[ $1 != -- ]]; do variables+=("$1") && shift; done
	on_node env "${variables[@]}" berth run "${@:2}" -b "$NODE" -e LD_PRELOAD="$NODE/shim.so" \
		-e PATH="$NODE/bin:/usr/bin" "${HOSTLIKE[@]}" \
		sh -c 'echo $(rocminfo 2>&1 | grep -oE "GPU-[0-9a-f]{16}") $(ls /dev/dri 2>/dev/null)'
}

@test "--gpus all shows both MI210s to rocminfo, and nothing else of /dev/dri" {
	prints "$A $B renderD129 renderD130" gpus -- --gpus all --report report
	prints 'mi210 0000:63:00.0 mi210 0000:43:00.0' jq -r '[.devices[] | .model, .id] | join(" ")' report
}

@test "GPUs are chosen by count, model, address or UUID; outside a scheduler the default is none" {
	prints "$A renderD129" gpus -- --gpus MI210:1
	prints "$B renderD130" gpus -- --device amd.com/gpu=0000:43:00.0
	prints "$B renderD130" gpus -- --device amd.com/gpu=$B
	prints '' gpus --
}

@test "under Slurm a job gets its own GPUs, and nothing filters them twice" {
	prints "$B renderD130" gpus SLURM_JOB_ID=1 ROCR_VISIBLE_DEVICES=1 CUDA_VISIBLE_DEVICES=1 --
	prints "$B $A renderD129 renderD130" gpus SLURM_JOB_ID=1 ROCR_VISIBLE_DEVICES=1,0 -- --clean-env
	prints "$B renderD130" gpus SLURM_JOB_ID=1 ROCR_VISIBLE_DEVICES=0 FAKE_NODE_DENY=renderD129 LD_PRELOAD="$NODE/shim.so" --
	prints '' gpus SLURM_JOB_ID=1 --
	prints '' gpus SLURM_JOB_ID=1 ROCR_VISIBLE_DEVICES=0 -- --gpus none
	prints '0 unset' on_node env SLURM_JOB_ID=1 ROCR_VISIBLE_DEVICES=1 CUDA_VISIBLE_DEVICES=1 \
		berth run "$BASE" sh -c 'echo $ROCR_VISIBLE_DEVICES ${CUDA_VISIBLE_DEVICES-unset}'
}

@test "what the job cannot have is refused, with what there is" {
	refused 'this node has mi210 amd.com/gpu=0000:63:00.0, mi210' gpus -- --gpus 3
	refused 'may use 0' gpus -- --gpus a100:1
	refused '63:00.0 (not allotted' gpus SLURM_JOB_ID=1 ROCR_VISIBLE_DEVICES=1 -- --device amd.com/gpu=$A
	refused "'7' is none of the 2" gpus ROCR_VISIBLE_DEVICES=7 -- --gpus all
	refused 'no hook finds any' gpus -- --fpgas u55c:1
}

@test "a user at a terminal is told how to ask" {
	SHELL=/bin/bash run -0 script -qec "$(declare -f on_node on_host); T='$T' HERE='$HERE'; on_node berth run $BASE true" /dev/null
	says '--gpus all'
}

@test "--device PATH passes one node" {
	prints c berth run --device /dev/ptmx --device /dev/null "$BASE" sh -c 'stat -Lc %A /dev/ptmx | cut -c1'
	mkdir dev && touch dev/card
	prints 1:5 on_host 'mount --bind /dev/zero dev/card' berth run -w "$HOME" --device dev/card "$BASE" stat -c %t:%T "$PWD/dev/card"
	refused 'No such file' berth run --device /dev/absent "$BASE" true
	refused 'is no device node' berth run --device /etc/passwd "$BASE" true
}

site_hook() { # MEMBERS, with the program on standard input
	mkdir -p "$T/hooks" && cat >"$T/hooks/card" && chmod +x "$T/hooks/card"
	echo "{\"version\": 1, \"kind\": \"lab.test/card\", \"program\": \"card\"${1:+, $1}}" >"$T/hooks/card.json"
	configure "\"hook_directories\": [\"$T/hooks\"]"
}

@test "the hook in the manual works" {
	sed -n '/^#!\/bin\/sh/,/^esac/p' "$BATS_TEST_DIRNAME/../../man/berth-hooks.7.md" | site_hook
	prints '1:5 0' berth run --device lab.test/card=card0 "$BASE" sh -c 'echo $(stat -c %t:%T /dev/card0) $LAB_CARD'
}

@test "a hook's mounts are applied" {
	site_hook '"class": "fpga"' <<-END
		#!/bin/sh
		echo '{"devices": [{"id": "0", "allotted": true}], "containerEdits": {"mounts":
			[{"hostPath": "$HOME", "containerPath": "/opt/vendor", "options": ["ro", "rbind"]}]}}'
	END
	run -1 berth run --fpgas 1 "$BASE" touch /opt/vendor/x
	says 'Read-only file system'
}

@test "a hook that crashes, hangs or talks nonsense is named; one that is not needed is not started" {
	local ask=(berth run --device lab.test/card=0 "$BASE" true)
	printf '#!/bin/sh\nkill -SEGV $$\n' | site_hook
	refused 'hooks/card: it was killed by signal 11' "${ask[@]}"
	prints '' berth run "$BASE" true
	printf '#!/bin/sh\nexec sleep 600\n' | site_hook '"timeout_seconds": 0.3'
	refused 'hooks/card: it did not finish' "${ask[@]}"
	printf '#!/bin/sh\necho hello\n' | site_hook
	refused 'hooks/card: its answer is not a JSON object' "${ask[@]}"
	printf '#!/bin/sh\nexit 1\n' | site_hook '"if_exists": "/dev/absent"'
	SLURM_JOB_ID=1 prints '' berth run "$BASE" true
}
