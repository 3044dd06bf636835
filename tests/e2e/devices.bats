#!/usr/bin/env bats
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/node.bash"

@test "a user at a terminal is told how to ask" {
	SHELL=/bin/bash run -0 script -qec "$(declare -f on_node); T='$T' HERE='$HERE' NODE='$NODE'; on_node berth run $BASE true" /dev/null
	says '--gpus all' '--fpgas all'
}

@test "--device PATH passes one node" {
	prints c berth run --device /dev/ptmx --device /dev/null "$BASE" sh -c 'stat -Lc %A /dev/ptmx | cut -c1'
	mkdir dev
	touch dev/card
	prints 1:5 on_host 'mount --bind /dev/zero dev/card' berth run -w "$HOME" --device dev/card "$BASE" stat -c %t:%T "$PWD/dev/card"
	refused 'No such file' berth run --device /dev/absent "$BASE" true
	refused 'is no device node' berth run --device /etc/passwd "$BASE" true
}

site_hook() { # MEMBERS, with the program on standard input
	mkdir -p "$T/hooks"
	cat >"$T/hooks/card"
	chmod +x "$T/hooks/card"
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

@test "a hook that hangs takes its children with it" {
	printf '#!/bin/sh\nsleep 600 &\necho $! >child\nwait\n' | site_hook '"timeout_seconds": 0.5'
	refused 'did not finish' berth run --device lab.test/card=0 "$BASE" true
	await is_gone "$(<child)"
}

@test "a node without accelerators starts no program but the job" {
	berth run "$BASE" true
	ASAN_OPTIONS=detect_leaks=0 SLURM_JOB_ID=1 strace -f -qq -e trace=execve -e signal=none -o calls berth run "$BASE" true
	equal "$(wc -l <calls)" 2
}

@test "device list says what there is, and why one may not be used" {
	run -0 on_node berth device list
	says 'amd.com/gpu=0000:63:00.0 *mi210 *64.0 GiB *renderD129 *yes' \
		"xilinx.com/fpga=0000:21:00.1 *u55c *xilinx_u55c_gen3x16_xdma_base_3 *$XRT.466 */dev/dri/renderD128 *yes"
	run -0 on_node env SLURM_JOB_ID=1 ROCR_VISIBLE_DEVICES=1 berth device list
	says 'renderD129 *no: ROCR_VISIBLE_DEVICES=1 leaves it out'
	on_node env FAKE_NODE_DENY=renderD129 LD_PRELOAD="$NODE/shim.so" berth device list --json >listed
	prints "mi210 0000:63:00.0 the scheduler's cgroup denies /dev/dri/renderD129" \
		jq -r '.[] | select(.usable | not) | "\(.model) \(.id) \(.problem | split(";")[0])"' listed
	prints '[]' berth device list --json
}

@test "device test without an image tries the nodes and the drivers, and passes nothing else" {
	run -0 node_berth device test
	says 'amd.com/gpu=0000:63:00.0 (mi210): incomplete' 'driver *passed *amdgpu, with KFD 1.6' \
		'xilinx.com/fpga=0000:c1:00.1' 'driver *passed *xocl' 'data *not-run *it needs an image'
	prints '' node_berth device test -q
}

@test "device test names the step that fails, with its remedy" {
	run -1 on_node berth device test --gpus 1
	says 'driver *failed *does not answer' 'remedy *dmesg' 'runtime *not-run *the step driver failed'
	run -1 node_berth device test --fpgas 1 --bind /dev/xclmgmt8448
	says 'isolated *failed */dev/xclmgmt8448 is in the container too'
	CHANGE=$(forbid /dev/dri/renderD129) run -1 node_berth device test -q
	says 'present *passed' 'opens *failed */dev/dri/renderD129 has mode 000' 'remedy *ask an administrator'
	never_says 43:00.0
	CHANGE=$(remove /dev/dri/renderD131) run -1 node_berth device test -q
	says 'c1:00.1 (vck5000): failed' 'present *failed */dev/dri/renderD131: No such file'
	run -1 berth device test
	says 'there is no device here'
	refused 'may use 2' on_node berth device test --gpus 3
}

@test "device test runs a site hook's own steps, and a hook without any is not passed" {
	sed -n '/^#!\/bin\/sh/,/^esac/p' "$BATS_TEST_DIRNAME/../../man/berth-hooks.7.md" | site_hook
	run -0 berth device test "$BASE"
	says 'lab.test/card=card0 (demo): passed' 'reads *passed'
	sed -i 's/^test)/other)/' "$T/hooks/card"
	run -2 berth device test "$BASE"
	says 'driver *not-run'
}

@test "InfiniBand adapters are passed unasked, and the real ibv_devices finds them" {
	NODE=$NODES/nvidia
	local look=("$VENDORS" sh -c 'echo $(ibv_devices | grep -o "mlx5_." | sort) $(ls /dev/infiniband 2>/dev/null)')
	prints 'mlx5_0 mlx5_1 rdma_cm uverbs0 uverbs1' on_node berth run "${look[@]}"
	prints 'mlx5_1 rdma_cm uverbs1' on_node berth run --device rdma/hca=mlx5_1 "${look[@]}"
	prints '' on_node berth run --device rdma/hca=none "${look[@]}"
	CHANGE=$(forbid /dev/infiniband/uverbs0) prints 'mlx5_1 rdma_cm uverbs1' on_node berth run "${look[@]}"
	run -1 on_node berth device test --device rdma/hca=all "$VENDORS"
	says 'mlx5_0 (MT4123): passed' 'libibverbs sees mlx5_0 alone' 'mlx5_1 (MT4123): failed' '1: DOWN'
}

@test "a Vector Engine comes with its slot's link, the daemon's socket and its variables" {
	NODE=$NODES/nvidia
	local look=("$BASE" sh -c 'echo $(ls /dev | grep ^ve) $(readlink /dev/veslot1) $VE_NODE_NUMBER $(ls /var/opt/nec/ve/veos 2>/dev/null)')
	prints 've0 veslot1 ve0 1 veos0.sock veos1.sock' on_node berth run --device nec.com/ve=1 "${look[@]}"
	prints 've0 veslot1 ve0 1 veos0.sock veos1.sock' on_node env SLURM_JOB_ID=1 _VENODELIST=1 berth run "${look[@]}"
	prints '' on_node env SLURM_JOB_ID=1 berth run -q "${look[@]}"
	refused 'nec.com/ve=0 (not allotted' on_node env _VENODELIST=1 berth run --device nec.com/ve=0 "$BASE" true
	run -1 on_node berth device test --device nec.com/ve=all
	says 'nec.com/ve=0 (ve1): failed' 'VEOS is not online' 'nec.com/ve=1 (ve1): passed'
}

@test "hooks that serve share one process, and a kind that crashes it does not hide the others" {
	site_hook '"verbs": ["serve"]' <<-END
		#!/bin/sh
		echo \$1 >>'$T/started'
		while read -r request; do
			case \$request in *lab.test/broken*) kill -SEGV \$\$ ;; esac
			echo '{"devices": [{"id": "0", "allotted": true}], "containerEdits": {"env": ["SERVED=yes"]}}'
		done
	END
	sed s,/card,/other, "$T/hooks/card.json" >"$T/hooks/other.json"
	prints yes berth run --device lab.test/card=0 --device lab.test/other=0 "$BASE" sh -c 'echo $SERVED'
	equal "$(<"$T/started")" serve
	sed s,/card,/broken, "$T/hooks/card.json" >"$T/hooks/broken.json"
	run -125 berth device list
	says 'killed by signal 11' lab.test/card=0 lab.test/other=0
	printf '#!/bin/sh\nexec sleep 600\n' | site_hook '"verbs": ["serve"], "timeout_seconds": 0.3'
	refused 'did not answer within 0.3 seconds' berth run --device lab.test/card=0 "$BASE" true
}

@test "a descriptor's class has any letter case, and its mistakes and a hook from Windows are named" {
	site_hook '"class": "GPU", "verbs": "usage"' <<-'END'
		#!/bin/sh
		echo '{"devices": [{"id": "0", "allotted": true}], "containerEdits": {}}'
	END
	prints '' berth run --gpus 1 "$BASE" true
	run -125 berth device list
	says '"verbs" is no list'
	sed -i 's/$/\r/' "$T/hooks/card"
	refused 'ends as on Windows' berth run --gpus 1 "$BASE" true
}
