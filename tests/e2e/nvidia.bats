#!/usr/bin/env bats
# The driver's libraries are stand-ins here; the loader that has to find them is glibc's own.
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/node.bash"

NODE=$NODES/nvidia DRIVER=550.54.15
LOOK=(sh -c 'echo $(env -u LD_LIBRARY_PATH cuda-list) $(cd /dev; ls -d nvidia[0-9] nvidia-caps/* 2>/dev/null)')

# A copy of the image, with a libcuda of its own.
with_compat() { # VERSION [JSON OF ITS NOTE]
	local directory=image/usr/local/cuda-12/compat
	rm -rf image
	cp -a "$GLIBC" image
	mkdir -p $directory
	ln -s cuda-12 image/usr/local/cuda
	cc -shared -fPIC -DVERSION="\"$1\"" -Wl,-soname,libcuda.so.1 -o "$directory/libcuda.so.$1" "$HERE/../node/nvidia.c"
	ln -s "libcuda.so.$1" $directory/libcuda.so.1
	ln -s libcuda.so.1 $directory/libcuda.so
	[[ -n ${2:-} ]] || return 0
	python3 -c 'import struct, sys; text = sys.argv[1].encode()
sys.stdout.buffer.write(struct.pack("<III20s", 19, len(text), 1, b"NVIDIA Corporation") + text)' "$2" >note
	objcopy --add-section .note.cuda.fwd_compatibility=note "$directory/libcuda.so.$1"
}

@test "GPUs are chosen by model, address or UUID, and CUDA is found without LD_LIBRARY_PATH" {
	prints "$DRIVER GPU-1111 nvidia2" on_node berth run --gpus L40:1 "$GLIBC" "${LOOK[@]}"
	prints "$DRIVER GPU-aaaa nvidia0" on_node berth run --gpus geforce:1 --read-only "$GLIBC" "${LOOK[@]}"
	prints "$DRIVER GPU-aaaa nvidia0" on_node berth run --gpus rtx_3080_ti:1 "$GLIBC" "${LOOK[@]}"
	prints "$DRIVER GPU-aaaa nvidia0" on_node berth run --device nvidia.com/gpu=0000:65:00.0 "$GLIBC" "${LOOK[@]}"
	prints "$DRIVER GPU-1111 nvidia2" on_node berth run --device nvidia.com/gpu=GPU-11111111-2222-3333-4444-555555555555 "$GLIBC" "${LOOK[@]}"
	refused 'this node has l40 nvidia.com/gpu=0000:17:00.0, rtx3080ti' on_node berth run --gpus l40s:1 "$GLIBC" true
}

@test "under Slurm the host's indices are rewritten, and the image's variables widen nothing" {
	prints "$DRIVER GPU-aaaa nvidia0" on_node env SLURM_JOB_ID=1 CUDA_VISIBLE_DEVICES=1 berth run --clean-env "$GLIBC" "${LOOK[@]}"
	prints "$DRIVER GPU-aaaa nvidia0" on_node env SLURM_JOB_ID=1 CUDA_VISIBLE_DEVICES=0 FAKE_NODE_DENY=nvidia2 LD_PRELOAD="$NODE/shim.so" berth run "$GLIBC" "${LOOK[@]}"
	run -0 on_node env SLURM_JOB_ID=1 CUDA_VISIBLE_DEVICES=0 NVIDIA_VISIBLE_DEVICES=all berth run "$GLIBC" env
	says NVIDIA_VISIBLE_DEVICES=GPU-1111
	prints '' on_node env SLURM_JOB_ID=1 CUDA_VISIBLE_DEVICES= berth run "$GLIBC" find /dev -name 'nvidia*'
	prints '' on_node env SLURM_JOB_ID=1 berth run "$GLIBC" find /dev -name 'nvidia*'
}

@test "CUDA_VISIBLE_DEVICES holds indices in PCI order, and UUIDs only for MIG" {
	local look=("$GLIBC" sh -c 'echo $CUDA_VISIBLE_DEVICES $CUDA_DEVICE_ORDER $ROCR_VISIBLE_DEVICES')
	prints '0 PCI_BUS_ID' on_node env SLURM_JOB_ID=1 {CUDA,ROCR}_VISIBLE_DEVICES=1 berth run "${look[@]}"
	prints '0,1 PCI_BUS_ID' on_node berth run --gpus 2 "${look[@]}"
	prints '1,0 PCI_BUS_ID' on_node env CUDA_VISIBLE_DEVICES=GPU-aaaa,0 berth run --gpus all "${look[@]}"
	prints 'MIG-06060606-0707-0808-0909-0a0a0a0a0a0a PCI_BUS_ID' on_node berth run --gpus 1g.5gb:1 "${look[@]}"
}

@test "a GPU comes with its own DRM nodes for EGL, and CUDA does without one that is forbidden" {
	local look=("$GLIBC" sh -c 'echo $(cd /dev; find dri ! -type d 2>/dev/null | sort)') path=dri/by-path/pci-0000:17:00.0
	prints "$path-card $path-render dri/card5 dri/renderD132" on_node berth run --gpus l40:1 "${look[@]}"
	prints '' on_node berth run --gpus geforce:1 "${look[@]}"
	CHANGE=$(forbid /dev/dri/card5) prints "$path-render dri/renderD132" on_node berth run --gpus l40:1 "${look[@]}"
}

@test "the driver's libraries are all found in Debian's layout of a Tesla driver" {
	mkdir -p lib/nvidia/tesla-470
	cp -a "$NODE"/lib/lib{cuda,nvidia-ml}.* lib/nvidia/tesla-470
	cp -a "$NODE"/lib/lib{GLX_,}nvidia[-.][ns]* lib
	ldconfig -X -C cache "$PWD/lib/nvidia/tesla-470"
	CHANGE='mount --bind cache /etc/ld.so.cache' run -0 on_node berth run --gpus 1 "$GLIBC" ls /.berth/lib
	says "libcuda.so.$DRIVER" "libGLX_nvidia.so.$DRIVER" libnvidia-nvvm70.so.4
}

@test "a MIG slice comes with its parent and its own two capabilities" {
	local slice="$DRIVER MIG-0606 nvidia-caps/nvidia-cap201 nvidia-caps/nvidia-cap202 nvidia1"
	prints "$slice" on_node berth run --gpus 1g.5gb:1 "$GLIBC" "${LOOK[@]}"
	prints "$slice" on_node env SLURM_JOB_ID=1 CUDA_VISIBLE_DEVICES=MIG-06060606-0707-0808-0909-0a0a0a0a0a0a berth run "$GLIBC" "${LOOK[@]}"
	run -0 on_node berth device list
	says "l40 *45.0 GiB *$DRIVER" '3g.20gb *20.0 GiB'
}

@test "only the loaded driver's libraries come, and glibc reads the cache that names them" {
	run -0 on_node berth run --gpus 1 "$VENDORS" sh -c 'ls /.berth/lib; ldconfig -p; ldconfig; ldconfig -p | grep -c libcuda.so.1'
	says "libnvidia-ml.so.$DRIVER" 'libcuda.so.1 (libc6,*) => /.berth/lib/libcuda.so.1' 'libibverbs.so.1 (libc6' 'libnvidia-nvvm70.so.4 (libc6'
	never_says 535.1
	never_says libGL.so
	equal "${lines[-2]}" 1
	# Each name has to be where the loader's binary search looks for it.
	run -0 on_node berth run --gpus 1 "$VENDORS" sh -c 'ldconfig -p | grep -o "^.lib[^ ]*" >ours
		ldconfig -X -C /tmp/cache; ldconfig -p -C /tmp/cache | grep -o "^.lib[^ ]*" >theirs'
	diff <(grep -v -e 'libcuda.so$' -e GLX_indirect ours) <(grep -v -e 'libcuda.so$' -e GLX_indirect theirs)
}

@test "a library whose needs the image cannot meet is named" {
	prints '' on_node berth run --gpus 1 "$GLIBC" true
	run -0 on_node berth run -v --gpus 1 "$GLIBC" true
	says 'libGLX_nvidia.so.0 needs libGL.so.1, which the image lacks'
	run -0 on_node berth run --gpus 1 "$BASE" true
	says 'libcuda.so.1 needs libc.so.6, which the image lacks'
}

@test "the image's compat library is used only where it suits the driver and the GPU" {
	with_compat 570.1.1
	prints '570.1.1 GPU-1111' on_node berth run --gpus l40:1 image cuda-list
	prints "$DRIVER GPU-aaaa" on_node berth run --gpus geforce:1 image cuda-list
	with_compat 595.45.04 '{"driver":[535,570,580,590,595]}'
	prints "$DRIVER GPU-1111" on_node berth run --gpus l40:1 image cuda-list
	with_compat 550.90.7 '{"Driver": [535, 550]}'
	prints '550.90.7 GPU-1111' on_node berth run --gpus l40:1 image cuda-list
	with_compat 530.1.1
	prints "$DRIVER GPU-1111" on_node berth run --gpus l40:1 -e LD_LIBRARY_PATH=/usr/local/cuda/compat image cuda-list
}

@test "a SIF gets the libraries too, mounted or where FUSE is refused" {
	need_fuse
	berth pull -q -o image.sif "$GLIBC"
	prints "$DRIVER GPU-1111" on_node berth run --gpus 1 --report report image.sif cuda-list
	prints mounted jq -r .image.access report
	CHANGE='mount --bind /dev/null /dev/fuse' prints "$DRIVER GPU-1111" on_node berth run -q --gpus 1 image.sif cuda-list
}

@test "a driver that is not ready for CUDA is named" {
	CHANGE=$(remove /dev/nvidia-uvm) refused 'nvidia-uvm is missing' on_node berth run --gpus 1 "$GLIBC" true
	echo 'NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  560.35.03  Release Build' >version
	CHANGE='mount --bind version /proc/driver/nvidia/version' refused 'no libcuda.so.560.35.03' on_node berth run --gpus 1 "$GLIBC" true
}

@test "beside AMD's GPUs, each vendor's variable counts its own" {
	NODE=$NODES/mixed
	local look=("$GLIBC" sh -c 'echo $(ls /dev/dri 2>/dev/null | grep render) HIP=$HIP_VISIBLE_DEVICES CUDA=$CUDA_VISIBLE_DEVICES')
	prints 'renderD132 HIP= CUDA=0' on_node env SLURM_JOB_ID=1 CUDA_VISIBLE_DEVICES=0 berth run "${look[@]}"
	prints 'renderD130 renderD132 HIP=0 CUDA=0' on_node env SLURM_JOB_ID=1 CUDA_VISIBLE_DEVICES=0 ROCR_VISIBLE_DEVICES=1 berth run "${look[@]}"
}

@test "device test moves data and compares it" {
	prints 'present:passed opens:passed isolated:passed driver:passed runtime:passed toolkit:not-run data:passed' step_results --gpus 1g.5gb:1 "$GLIBC"
	run -1 node_berth device test --gpus l40:1 -e FAKE_NODE_CORRUPT=1 "$GLIBC"
	says 'CUDA sees GPU-11111111-2222-3333-4444-555555555555 alone' 'data *failed *differs, first at byte 1048575'
}

@test "a SIF is mounted for the hook only once, and what is remembered of it changes no result" {
	need_fuse
	local file
	mounts() { # RUN_OPTION...: what CUDA sees, and how often the image was mounted
		on_node env ASAN_OPTIONS=detect_leaks=0 strace -f -qq -e trace=execve -e signal=none -o calls \
			berth run --gpus l40:1 "$@" image.sif cuda-list | tr '\n' ' '
		grep -c 'execve(".*berth-mount"' calls
	}
	with_compat 595.45.04 '{"driver":[550]}'
	berth pull -q -o image.sif image
	prints '595.45.04 GPU-1111 2' mounts
	prints '595.45.04 GPU-1111 1' mounts
	prints '595.45.04 GPU-1111 2' mounts -e LD_LIBRARY_PATH=/not/looked/at/yet
	for file in "$BERTH_CACHE"/image-facts/*; do sed -i 's/550\]/551]/' "$file"; done
	prints '595.45.04 GPU-1111 2' mounts
	with_compat 595.45.04 '{"driver":[570]}'
	berth pull -q -o other.sif image
	cat other.sif >image.sif
	prints "$DRIVER GPU-1111 2" mounts
}

@test "a command that names one of the driver's libraries gets no advice to bind it" {
	prints /.berth/lib/libcuda.so.1 on_node berth run --gpus l40:1 "$GLIBC" ls /.berth/lib/libcuda.so.1
}
