#!/usr/bin/env bats
# Who gets which card where no scheduler names it.
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/node.bash"

GPU_A=0000:63:00.0 GPU_B=0000:43:00.0 U55C=0000:21:00.1 VCK=0000:c1:00.1

cards() { # [VARIABLE=VALUE...] -- RUN_OPTION...: the ids that a job would get now
	local variables=()
	while [[ $1 != -- ]]; do variables+=("$1"); shift; done
	on_node env "${variables[@]}" berth run --dry-run "${@:2}" "$VENDORS" true >plan || return
	jq -r '[.devices[].id] | join(" ")' plan
}

answering() { # PROGRAM, with what it prints on standard input
	mkdir -p "$T/bin"
	cat >"$T/bin/$1.answer"
	printf '#!/bin/sh\ncat "$0.answer"\n' >"$T/bin/$1"
	chmod +x "$T/bin/$1"
	PATH=$T/bin:$PATH
}

@test "two users' jobs get different cards, and the list says whose they are" {
	share_node
	AS_UID=4321 BERTH_CACHE=$T/other hold -- --gpus 1 --fpgas 1
	prints "$GPU_B $VCK" sorted cards -- --gpus 1 --fpgas 1
	run -0 on_node berth device list
	says "renderD129 *uid 4321's job $ID *yes" "renderD128 *uid 4321's job $ID"
	on_node berth device list --json >listed
	prints "$U55C $GPU_A" sorted jq -r --arg id "$ID" '.[] | select(.used_by == [{user: "uid 4321", id: $id, scheduler_job_id: null}]).id' listed
}

@test "jobs that start at the same moment never get one FPGA" {
	share_node
	local n
	for n in 1 2 3 4 5 6; do
		start on_node berth run --time 2m --fpgas 1 "$VENDORS" sh -c "echo \$XILINX_VISIBLE_DEVICES >got$n; until [ -e enough ]; do sleep 0.05; done" 2>"refused$n"
	done
	await eval '[[ $(cat got? refused? 2>/dev/null | wc -l) == 6 ]]'
	prints "$U55C $VCK" sorted cat got?
	touch enough
}

@test "with no card free, a GPU is shared evenly and with a word, and an FPGA is refused" {
	share_node
	hold -- --gpus all --fpgas u55c:1
	local first=$ID
	hold -- --gpus 1
	run -0 cards -- --gpus 1
	says "the mi210 $GPU_B is in use by your job $first" 'this job shares a GPU'
	equal "${lines[-1]}" $GPU_B
	refused "the u55c $U55C is in use by your job $first; two jobs cannot share" cards -- --fpgas u55c:1
	refused 'cannot share' cards -- --fpgas all
	refused 'cannot share' cards -- --device xilinx.com/fpga=$U55C
	python3 "$HERE/../node/xclbin.py" vadd.xclbin xilinx_u55c_gen3x16_xdma_3_202210_1
	refused 'cannot share' cards -- --xclbin vadd.xclbin
	run -2 node_berth device test --device xilinx.com/fpga=$U55C
	says "not-run *it is in use by your job $first"
}

@test "a killed job leaves its cards free" {
	share_node
	hold -- --fpgas all
	refused 'cannot share' cards -- --fpgas 1
	kill -KILL "$PID"
	await cards -- --fpgas all
}

@test "the ranks of a step share their cards, and an allocation's berths spread over its own" {
	share_node
	local rank=(SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_STEP_TASKS_PER_NODE=2 'ROCR_VISIBLE_DEVICES=0,1')
	hold "${rank[@]}" SLURM_LOCALID=0 -- --gpus 1 --fpgas 1
	prints "$U55C $GPU_A" sorted cards "${rank[@]}" SLURM_LOCALID=1 -- --gpus 1 --fpgas 1
	prints "$GPU_B $VCK" sorted cards SLURM_JOB_ID=7 ROCR_VISIBLE_DEVICES=0,1 -- --gpus 1 --fpgas 1
	prints $U55C cards SLURM_JOB_ID=7 -- --fpgas u55c:1
	refused 'in use by your job 7' cards SLURM_JOB_ID=8 -- --fpgas u55c:1
	prints $GPU_A cards SLURM_JOB_ID=8 ROCR_VISIBLE_DEVICES=0 --
	run -0 cards SLURM_JOB_ID=8 XILINX_VISIBLE_DEVICES=all -- -q
	says "starts without xilinx.com/fpga=$U55C"
	equal "${lines[-1]}" $VCK
}

@test "under OpenPBS a job gets as many free GPUs as it asked for on this node" {
	share_node
	answering qstat <<-END
		Job Id: 1.server
		    exec_vnode = (elsewhere:ncpus=1:ngpus=2)+($(hostname)[0]:ncpus=1:mem=1048576kb:ng
		$(printf '\t')pus=1)
		    Resource_List.ngpus = 3
		    Resource_List.nodect = 2
	END
	prints $GPU_A cards PBS_JOBID=1.server --
	prints $GPU_A cards PBS_JOBID=1.server CUDA_VISIBLE_DEVICES= -- --gpus all
	refused '--gpus 2: this job may use 1' cards PBS_JOBID=1.server -- --gpus 2
	hold PBS_JOBID=1.server --
	prints $GPU_A cards PBS_JOBID=1.server --
	prints $GPU_B cards PBS_JOBID=2.server --
	printf 'Job Id: 3.server\n    exec_vnode = (alias:ngpus=1)\n    Resource_List.ngpus = 1\n' | answering qstat
	NODE=$NODES/nvidia prints 0000:17:00.0 cards PBS_JOBID=3.server -- --device rdma/hca=none
	printf 'Job Id: 4.server\n    Resource_List.ncpus = 1\n' | answering qstat
	prints '' cards PBS_JOBID=4.server --
}

@test "a card whose node is given by its path is in use too" {
	share_node
	hold -- --device /dev/dri/renderD128
	refused "u55c 0000:21:00.1 is in use by your job $ID" on_node berth run --fpgas u55c:1 "$VENDORS" true
	refused "u55c 0000:21:00.1 is in use by your job $ID" on_node berth run --device /dev/dri/renderD128 "$BASE" true
	prints '' on_node berth run --device /dev/dri/renderD131 "$BASE" true
}

@test "Slurm's answer about one job does not serve a later job with the same id" {
	mkdir "$T/bin"
	cat >"$T/bin/scontrol" <<-'END'
		#!/bin/sh
		case $* in
		*'show job 1') printf 'JobId=1 JobName=x\n     Nodes=n3 CPU_IDs=0 Mem=400 GRES=fpga:%s:1(IDX:0)\n' "$BOARD" ;;
		'show hostnames n3') echo n3 ;;
		esac
	END
	chmod +x "$T/bin/scontrol"
	local job=(PATH="$T/bin:$PATH" SLURM_JOB_ID=1 SLURMD_NODENAME=n3 setsid -w berth run "$VENDORS" sh -c 'echo $XILINX_VISIBLE_DEVICES')
	prints 0000:21:00.1 on_node env BOARD=u55c "${job[@]}"
	prints 0000:c1:00.1 on_node env BOARD=vck5000 "${job[@]}"
}
