#!/usr/bin/env bats
# How a job's GPUs were used. The simulated node's figures are files that the tests write.
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/node.bash"

GPU=0000:63:00.0
FIGURES='.devices[] | "\(.id) \(.mean_load_percent) \(.peak_load_percent) \(.peak_memory_bytes)"'

use_gpu() { # PERCENT BYTES
	printf '%-15s\n' "$1" 1<>"$T/load"
	printf '%-15s\n' "$2" 1<>"$T/memory"
	CHANGE="mount --bind $T/load /sys/bus/pci/devices/$GPU/gpu_busy_percent
		mount --bind $T/memory /sys/bus/pci/devices/$GPU/mem_info_vram_used"
}

ps_shows() { # PATTERN
	# shellcheck disable=SC2053 # it is a pattern
	[[ $(berth ps | grep "^$ID") == *$1* ]]
}

@test "ps has the present load and memory, and the report their mean and peaks" {
	share_node
	use_gpu 80 $((3 << 30))
	hold -- --gpus all --report report
	await ps_shows '80% 3.0 GiB, 0% 0 '
	use_gpu 20 $((1 << 30))
	await ps_shows '20% 1.0 GiB'
	berth ps --json >listed
	prints "amd.com/gpu=$GPU 20 1073741824" jq -r --arg id "$ID" '.[] | select(.id == $id).device_usage[0] | "\(.device) \(.load_percent) \(.memory_bytes)"' listed
	kill -KILL "$PID"
	await test -s report
	prints true jq '.devices | (.[0] | .mean_load_percent > 20 and .mean_load_percent < 80 and
		.peak_load_percent == 80 and .peak_memory_bytes == 3221225472) and .[1].peak_load_percent == 0' report
}

@test "berth job show draws a GPU's load and memory" {
	use_gpu 80 $((3 << 30))
	configure "$PATIENT"
	on_node berth run --name drawn --device "amd.com/gpu=$GPU" "$BASE" sleep 6
	prints 80 sh -c 'berth job show --json | jq ".run.usage.gpu_percent | max"'
	run -0 berth job show
	says 'GPU load*100% │' 'GPU memory*3.0 GiB │*█'
}

@test "NVIDIA's figures come from NVML, which knows no load of a slice" {
	NODE=$NODES/nvidia
	configure '"idle_gpu_time": "1s"'
	prints '' on_node berth run --gpus l40:1 --device nvidia.com/gpu=MIG-06060606-0707-0808-0909-0a0a0a0a0a0a \
		--device rdma/hca=none --report report "$GLIBC" sleep 4
	run -0 jq -r "$FIGURES" report
	says "0000:17:00.0 73* 73 $((9 << 30))" "0a0a0a0a0a0a null null $((1 << 30))"
}

@test "a job that held a GPU for long and never used it is told so, in one line" {
	use_gpu 1 0
	prints '' on_node berth run --gpus all "$BASE" sleep 2
	configure '"idle_gpu_time": "2s"'
	run -0 on_node berth run --gpus all "$BASE" sleep 4
	equal "${#lines[@]}" 1
	says 'the job held the mi210 0000:43:00.0 for *, and never used it;'
	prints '' on_node berth run --gpus 1 "$BASE" sleep 2
}

site_gpu() { # ANSWER_TO_USAGE, as a line of shell
	mkdir -p "$T/hooks"
	cat >"$T/hooks/card" <<-END
		#!/bin/sh
		[ \$1 != usage ] || { echo \$\$ >>'$T/started'; $1; exit; }
		echo '{"devices": [{"id": "$$", "allotted": true}], "containerEdits": {}}'
	END
	chmod +x "$T/hooks/card"
	echo '{"version": 1, "kind": "lab.test/card", "class": "gpu", "verbs": ["usage"], "program": "card"}' >"$T/hooks/card.json"
	configure "\"hook_directories\": [\"$T/hooks\"], \"idle_gpu_time\": \"0.1s\""
}

@test "a site's hook may answer once, and one that hangs or talks nonsense harms no job" {
	local job=(berth run --gpus 1 --report report -b "$T" "$BASE" sh -c "until [ -s $T/started ]; do sleep 0.1; done; sleep 1.5") answer
	site_gpu "printf '{\"devices\":\n [{\"id\": \"$$\", \"load_percent\": 0.2, \"memory_bytes\": 5}]}'"
	prints '' "${job[@]}"
	prints true jq '.devices[0] | .peak_load_percent == 1 and .peak_memory_bytes == 5' report
	for answer in 'sleep 600' 'yes nonsense' 'echo failed >&2; exit 1'; do
		rm "$T/started"
		site_gpu "$answer"
		prints '' "${job[@]}"
		prints "$$ null null null" jq -r "$FIGURES" report
		await is_gone "$(head -n 1 "$T/started")"
	done
}
