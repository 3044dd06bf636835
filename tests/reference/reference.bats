#!/usr/bin/env bats
# On the 2 GB reference image, which is too slow for make check.
source "$BATS_TEST_DIRNAME/../e2e/helpers.bash"

TORCH=$REFERENCE:torch

numpy_job_works() { # IMAGE
	mkdir -p "$T/datasets/numbers"
	seq 100 >"$T/datasets/numbers/data.txt"
	printf 'python3 -c "import numpy; print(numpy.loadtxt(\\"/datasets/numbers/data.txt\\").sum())" >sum\r\n' >job.sh
	prints '' berth run -q "$1" job.sh
	equal "$(<sum)" 5050.0
}

@test "a NumPy job on a dataset, from the OCI layout" {
	numpy_job_works "$TORCH"
}

@test "the same from a SIF that Apptainer made of it" {
	need_apptainer
	skopeo copy -q "oci:$TORCH" oci:alone:torch
	apptainer build torch.sif oci:alone
	numpy_job_works torch.sif
	prints false planned .root.runs_env_scripts torch.sif
}

@test "the same from berth's SIF, which Apptainer runs too" {
	need_apptainer
	berth pull -q -o torch.sif "$TORCH"
	numpy_job_works torch.sif
	prints 3 apptainer exec torch.sif python3 -c 'import torch; print(torch.ones(3).sum().int().item())'
}

@test "a PyTorch trainer under a plain shell script saves its checkpoint at the time limit" {
	cp "$HERE/trainer.py" .
	printf '#!/bin/bash\npython3 trainer.py\necho after\n' >job.sh
	run -124 berth run --time 20s "$TORCH" job.sh
	[[ -s checkpoint.pt ]]
}

@test "the merged tree, the SIF and the SIF as it is mounted equal umoci's tree" {
	need_fuse
	umoci --log error raw unpack --rootless --image "$TORCH" expected
	python3 "$HERE/compare_trees.py" expected "$(planned .image.path -q "$TORCH")"
	berth pull -q -o torch.sif "$TORCH"
	unshare -r unsquashfs -q -n -o 32768 -d unpacked torch.sif
	python3 "$HERE/compare_trees.py" expected unpacked
	berth run -q -b "$HERE" torch.sif python3 "$HERE/compare_trees.py" expected/usr /usr
}
