#!/usr/bin/env bats
# Ray, and conda-forge's ROCr, on the simulated node.
source "$BATS_TEST_DIRNAME/../e2e/node.bash"

CONDA=${CONDA_BIN%/bin}

with_conda() { # [VARIABLE=VALUE...] -- RUN_OPTION...: the rest of a command line follows "${HOSTLIKE[@]}"
	local variables=()
	while [[ $1 != -- ]]; do variables+=("$1"); shift; done
	mkdir -p "$T/rocm/lib"
	ln -sf "$(cc -print-file-name=librocm_smi64.so.1)" "$T/rocm/lib/librocm_smi64.so"
	node_berth "${variables[@]}" run -q -b "$CONDA" -b "$T/rocm:/opt/rocm" "${@:2}"
}

@test "Ray is imported, and counts the job's GPUs and not the node's" {
	local count=("${HOSTLIKE[@]}" "$CONDA/bin/python" -c 'import ray
from ray._private.resource_and_label_spec import ResourceAndLabelSpec as Spec
manager, count = Spec._get_current_node_accelerator(None, {})
print(manager.__name__, count)')
	prints 'AMDGPUAcceleratorManager 1' with_conda -- --gpus 1 "${count[@]}"
	prints 'AMDGPUAcceleratorManager 2' with_conda -- --gpus all "${count[@]}"
	prints 'AMDGPUAcceleratorManager 1' with_conda SLURM_JOB_ID=1 {ROCR,CUDA}_VISIBLE_DEVICES=1 -- "${count[@]}"
}

@test "ROCr 6.3 sees each GPU alone" {
	run node_berth device test --gpus all --time 20s -b "$CONDA" -e LD_LIBRARY_PATH="$CONDA/lib" "$GLIBC"
	says 'runtime *passed*0000:63:00.0' 'runtime *passed*0000:43:00.0'
}
