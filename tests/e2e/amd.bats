#!/usr/bin/env bats
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/node.bash"

A=GPU-0a1b2c3d4e5f6071 B=GPU-f1e2d3c4b5a69788

# The UUIDs that the real rocminfo finds in the job, and then what is in /dev/dri.
gpus() { # [VARIABLE=VALUE...] -- OPTION...
	local variables=()
	while [[ $1 != -- ]]; do variables+=("$1"); shift; done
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
	prints "$A $B renderD129 renderD130" gpus SLURM_JOB_ID=1 ROCR_VISIBLE_DEVICES=1,0 -- --clean-env
	prints "$B renderD130" gpus SLURM_JOB_ID=1 ROCR_VISIBLE_DEVICES=0 FAKE_NODE_DENY=renderD129 LD_PRELOAD="$NODE/shim.so" --
	prints '' gpus SLURM_JOB_ID=1 --
	prints '' gpus SLURM_JOB_ID=1 ROCR_VISIBLE_DEVICES=0 -- --gpus none
}

@test "only HIP's variable is set, as Ray demands, and it keeps the order that the user gave" {
	local look=("$BASE" sh -c 'env | grep -e VISIBLE_DEVICES -e ORDINAL')
	prints HIP_VISIBLE_DEVICES=0 on_node env SLURM_JOB_ID=1 {ROCR,CUDA}_VISIBLE_DEVICES=1 GPU_DEVICE_ORDINAL=1 berth run "${look[@]}"
	prints HIP_VISIBLE_DEVICES=0,1 on_node berth run --gpus 2 "${look[@]}"
	prints HIP_VISIBLE_DEVICES=1,0 on_node env ROCR_VISIBLE_DEVICES=1,0 berth run --gpus all "${look[@]}"
}

@test "what the job cannot have is refused, with what there is" {
	refused 'this node has mi210 amd.com/gpu=0000:63:00.0, mi210' gpus -- --gpus 3
	refused 'may use 0' gpus -- --gpus a100:1
	refused '63:00.0 (not allotted' gpus SLURM_JOB_ID=1 ROCR_VISIBLE_DEVICES=1 -- --device amd.com/gpu=$A
	refused "'7' is none of the 2" gpus ROCR_VISIBLE_DEVICES=7 -- --gpus all
	refused 'no hook finds any' berth run --fpgas u55c:1 "$BASE" true
}

# The rows are those of ROCm's own behaviour in which a bare process gets the wrong GPU, or none.
@test "every way of writing ROCR_VISIBLE_DEVICES gives the GPUs that it means, or is refused" {
	local both='renderD129 renderD130' value
	local denied=(FAKE_NODE_DENY=renderD129 LD_PRELOAD="$NODE/shim.so")
	prints "$A $B $both" gpus ROCR_VISIBLE_DEVICES=1,0 -- --gpus all
	prints "$A $B $both" gpus ROCR_VISIBLE_DEVICES=0,0,1 -- --gpus all
	prints "$A $B $both" gpus ROCR_VISIBLE_DEVICES=$A,$B -- --gpus all
	prints "$B renderD130" gpus ROCR_VISIBLE_DEVICES=gpu-F1E2 -- --gpus all
	prints "$B renderD130" gpus ROCR_VISIBLE_DEVICES=1 -- --gpus all
	prints "$B renderD130" gpus ROCR_VISIBLE_DEVICES=$A,$B -- --device amd.com/gpu=$B
	prints "$A renderD129" gpus ROCR_VISIBLE_DEVICES=1,0 HIP_VISIBLE_DEVICES=1 -- --gpus all
	prints '' gpus SLURM_JOB_ID=1 ROCR_VISIBLE_DEVICES= --
	for value in all 7,0 ,0; do
		refused "ROCR_VISIBLE_DEVICES=$value: " gpus ROCR_VISIBLE_DEVICES=$value -- --gpus all
	done
	prints "$B renderD130" gpus "${denied[@]}" ROCR_VISIBLE_DEVICES=0 -- --gpus all
	refused "'1' is none of the 1" gpus "${denied[@]}" ROCR_VISIBLE_DEVICES=1 -- --gpus all
	CHANGE=$(remove /dev/dri/renderD129)
	for value in -uX ROCR_VISIBLE_DEVICES=0 ROCR_VISIBLE_DEVICES=$B; do
		prints "$B renderD130" gpus "$value" -- --gpus all
	done
	refused "'1' is none of the 1" gpus ROCR_VISIBLE_DEVICES=1 -- --gpus all
	refused "'$A' is none of the 1" gpus ROCR_VISIBLE_DEVICES=$A,$B -- --gpus all
}

@test "a GPU that the user may not open is passed over for a count, and named otherwise" {
	CHANGE=$(forbid /dev/dri/renderD129)
	prints "$B renderD130" gpus -- --gpus gfx90a:1
	refused 'renderD129 has mode 000, which keeps you out; ask an administrator' gpus -- --gpus all
}

@test "an RX 6900 XT is told from an RX 6800 by its revision" {
	sed 's/^device_id .*/device_id 29631/; s/90010/100300/' "$NODE/sys/class/kfd/kfd/topology/nodes/1/properties" >properties
	CHANGE='mount --bind properties /sys/class/kfd/kfd/topology/nodes/1/properties'
	run -0 on_node berth device list
	says '63:00.0 *gfx1030'
	echo 0xc0 >revision
	CHANGE+='; mount --bind revision /sys/bus/pci/devices/0000:63:00.0/revision'
	prints renderD129 on_node berth run --gpus 'RX 6900 XT:1' "$BASE" ls /dev/dri
}

@test "device test: the real ROCm sees each GPU alone, and a copy that cannot work does not pass" {
	run -0 step_results --gpus 1 --time 20s "$VENDORS"
	equal "$output" 'present:passed opens:passed isolated:passed driver:passed runtime:passed data:failed'
	run -2 node_berth device test --device amd.com/gpu=$B "$GLIBC"
	says '43:00.0 (mi210): incomplete' 'runtime *not-run *the image has no ROCm'
	run -2 node_berth device test --gpus 1 "$BASE"
	says 'the image has no glibc'
}
