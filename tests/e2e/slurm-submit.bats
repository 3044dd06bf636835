#!/usr/bin/env bats
# berth submit to a real Slurm, through sbatch and through Slurm's qsub.
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"

@test "prune spares the image of a job in the queue" {
	need_slurm
	run -0 --separate-stderr berth submit -q --native=--hold --array 1-3 "$BASE" true
	local job=$output
	SQUEUE_PARTITION=other refused "needed by job $job;" berth image remove "$BASE"
	scancel "$job"
	await berth image remove -q "$BASE"
}

@test "it prints the id; the script's lines count, and berth's options come before them" {
	need_slurm
	printf '%s\r\n' '#!/bin/sh' '#SBATCH --mem=300 -p other' '' '#SBATCH -c 2 --output=log' \
		'echo $SLURM_JOB_ID $SLURM_JOB_NAME $SLURM_JOB_PARTITION $SLURM_MEM_PER_NODE $SLURM_CPUS_PER_TASK' \
		'#SBATCH -p ignored' >job.sh
	run -0 --separate-stderr env SBATCH_MEM_PER_NODE=50 berth submit --wait --memory 200M "$BASE" job.sh
	equal "$(<log)" "$output job.sh other 200 2"
}

@test "arguments, paths and variables arrive byte for byte, also under --export=NONE and srun" {
	need_slurm
	local directory=$'a b\'$(c)"%j\nd'
	mkdir "$directory"
	cd "$directory"
	printf '#SBATCH --export=NONE\nprintf "%%s|" "$PWD" "$V" "$@" >seen$SLURM_PROCID\n' >'my $job.sh'
	V=$'x\n$y\xff' berth submit -q --wait --tasks 2 --name 'a "b" $(c) #d' -e V "$BASE" 'my $job.sh' "${AWKWARD[@]}"
	cmp seen1 <(printf '%s|' "$PWD" $'x\n$y\xff' "${AWKWARD[@]}")
	cmp seen0 seen1
	V=s3cret run -0 --separate-stderr berth submit -q --native=--hold -e V "$BASE" true
	scontrol write batch_script "$output" queued
	scancel "$output"
	run -1 grep s3cret queued
	squeue -h -t all -o %j | grep -qxF 'a "b" $(c) #d'
	refused 'a lone :' berth submit --tasks 2 "$BASE" echo :
	refused 'control character' berth submit --name $'a\nb' "$BASE" true
}

@test "the image is pinned: the job gets what was submitted, from the library" {
	need_slurm
	cp -r "$FIXTURES/oci" moving
	start_stand_in moving
	run -0 berth submit -q --native=--hold "$REGISTRY/ok:app" sh -c 'cat /opt/app/data >result'
	kill "$SERVER"
	rm -r moving "$BERTH_CACHE" ~/.local/share/berth/names
	scontrol release "$output"
	await grep -qs 'second layer' result
}

@test "an array's elements know their index, and --wait gives the worst status" {
	need_slurm
	run -5 berth submit --wait --array 1-5:2 --report 'report{index}' "$BASE" sh -c 'exit $BERTH_ARRAY_INDEX'
	says 'ended with status 5'
	equal "$(jq .allocation.array_index report? | xargs)" '1 3 5'
}

@test "ranks on two nodes get their CPUs, a native option, and the deadline" {
	need_slurm
	cp "$PREFIX/tests/pmi2-exchange" .
	berth submit -q --wait --nodes 2 --cpus 2 --time 10 --mpi pmi2 --native '--comment a "b" #c' --report 'report{rank}' \
		--bind /usr:/usr:ro --bind /etc/ld.so.cache:/etc/ld.so.cache:ro "$FIXTURES/hostlike" ./pmi2-exchange
	grep -q '1 heard rank0' slurm-*.out
	prints '2 600 1' jq -r '"\(.limits.cpus.value) \(.limits.time_seconds.value) \(.allocation.rank)"' report1
	squeue -h -t all -o %k | grep -qxF 'a "b" #c'
}

@test "--dry-run's script does the same when handed to sbatch, and honours --chdir" {
	need_slurm
	mkdir elsewhere
	printf '#SBATCH --chdir=elsewhere\necho $SLURMD_NODENAME $SLURM_JOB_NAME >result\n' >job.sh
	berth submit -q --dry-run --native=--constraint=fast --name 'x\y "z"' "$BASE" job.sh >script.sh
	sbatch -Q script.sh
	await test -s elsewhere/result
	equal "$(<elsewhere/result)" 'n2 x\y "z"'
}

@test "a time that is no whole minute is kept, and a job without its GPU fails at once" {
	need_slurm
	run -124 berth submit -q --wait --time 1s "$BASE" sleep 600
	run -125 berth submit -q --wait --gpus 1 --native=--output=log "$BASE" true
	grep -q 'no hook finds any on this node' log
}

@test "Slurm's refusal comes in its own words" {
	need_slurm
	refused 'sbatch refused the job: sbatch: error: invalid partition specified: nowhere' berth submit -q --queue nowhere "$BASE" true
	refused 'Memory specification can not be satisfied' berth submit -q --memory 1T "$BASE" true
}

@test "behind Slurm's qsub, the PBS script runs and its limits are read" {
	need_slurm
	printf '#PBS -q other\nprintf "%%s|" $SLURM_JOB_PARTITION "$@" >seen\nexit 3\n' >job.sh
	run -3 berth submit --scheduler pbs --wait --memory 200M --time 5 --report report "$BASE" job.sh "${AWKWARD[@]}"
	cmp seen <(printf '%s|' other "${AWKWARD[@]}")
	prints '209715200 300' jq -r '"\(.limits.memory_bytes.value) \(.limits.time_seconds.value)"' report
}

@test "a log's directory is made, and one that the node cannot write is named" {
	need_slurm
	printf '#SBATCH -e errors/deep/x\n#SBATCH -o logs/out\necho done\n' >job.sh
	berth submit -q --wait "$BASE" job.sh
	equal "$(<logs/out)" 'done'
	run -125 berth submit --wait --native=--output=/absent/x "$BASE" true
	says 'cannot write its log, /absent/x'
}

@test "a job gets the board that Slurm gave it, however it asked" {
	need_slurm
	local look=("$FIXTURES/vendors" sh -c 'echo $XILINX_VISIBLE_DEVICES $(ls /dev/dri) >>seen')
	local u55c='0000:21:00.1 renderD128' vck='0000:c1:00.1 renderD131'
	python3 "$HERE/../node/xclbin.py" u55c.xclbin xilinx_u55c_gen3x16_xdma_3_202210_1
	python3 "$HERE/../node/xclbin.py" vck.xclbin xilinx_vck5000_gen4x8_qdma_2_202220_1
	printf '#SBATCH --gres=fpga:1,gpu:1\n%s\n' "${look[-1]}" >job.sh
	berth submit -q --wait --queue cards --fpgas vck5000:1 "${look[@]}"
	berth submit -q --wait --queue cards "${look[@]}" u55c.xclbin
	berth submit -q --wait --queue cards "$FIXTURES/vendors" job.sh vck.xclbin
	srun -p cards --gres=fpga:vck5000:1 berth run "${look[@]}"
	srun -p cards --gres=fpga:alveo_u55c:1 berth run "${look[@]}"
	prints "$(printf '%s\n' "$vck" "$u55c" '0000:c1:00.1 renderD129 renderD131' "$vck" "$u55c")" cat seen
	run -1 srun -p cards berth run "$BASE" test -e /dev/dri
	refused 'the job asks for a vck5000 because of vck.xclbin' berth submit -q --queue cards --fpgas 2 "$BASE" true vck.xclbin
}

@test "two elements of an array, each with --gres=fpga:1, get one card each" {
	need_slurm
	cat >job.sh <<-END
		#!/bin/sh
		#SBATCH -p cards --gres=fpga:1 --array=1-2
		berth run "$FIXTURES/vendors" sh -c 'echo \$XILINX_VISIBLE_DEVICES >>seen; until [ \$(wc -l <seen) = 2 ]; do sleep 0.1; done'
	END
	sbatch -Q --wait job.sh
	equal "$(sort seen | xargs)" '0000:21:00.1 0000:c1:00.1'
}

@test "steps that each ask for one of the job's two FPGAs get one each" {
	need_slurm
	cat >job.sh <<-END
		#!/bin/sh
		#SBATCH -p cards -n 2 --mem 400 --gres=fpga:2
		for step in 1 2; do
			srun --exact -n 1 --mem 200 --gres=fpga:1 berth run "$FIXTURES/vendors" \\
				sh -c 'echo \$XILINX_VISIBLE_DEVICES >>seen; until [ \$(wc -l <seen) = 2 ]; do sleep 0.1; done' &
		done
		wait
		srun -n 1 berth run "$FIXTURES/vendors" sh -c 'echo \$XILINX_VISIBLE_DEVICES >>seen'
	END
	sbatch -Q --wait job.sh
	equal "$(sort seen | xargs)" '0000:21:00.1 0000:21:00.1,0000:c1:00.1 0000:c1:00.1'
}

@test "a job takes no FPGA that Slurm counts and has not given it, and a refusal names the partitions" {
	need_slurm
	run -125 srun -Q -p cards berth run --fpgas 1 "$FIXTURES/vendors" true
	says 'the scheduler gave the job none; ask it for one'
	refused 'cards has gpu:2,fpga:alveo_u55c:1*choose one with --queue' berth submit -q --fpgas u55c:1 "$BASE" true
	berth submit -q --wait --queue cards --fpgas U55C:1 "$FIXTURES/vendors" sh -c 'echo $XILINX_VISIBLE_DEVICES >seen'
	prints 0000:21:00.1 cat seen
}
