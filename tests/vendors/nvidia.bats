#!/usr/bin/env bats
# NVIDIA's own libraries on the simulated node. They load, and find no driver to speak to.
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/../e2e/node.bash"

NODE=$NODES/nvidia
# The release of CUDA that the job's libcuda supports. EGL's library has to load too.
LOOK=(python3 -c 'import ctypes, glob
for path in glob.glob("/.berth/lib/libEGL_nvidia.so.0"): ctypes.CDLL(path)
ctypes.CDLL("libnvidia-ml.so.1"); number = ctypes.c_int()
ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(number)); print(number.value)')

with_driver() { # DIRECTORY: the node's driver is the one that is unpacked there
	local cuda
	cuda=$(find "$1/usr" -type f -name 'libcuda.so.*')
	sed "s/550.54.15/${cuda##*.so.}/" "$NODE/driver/nvidia/version" >"$T/version"
	ldconfig -X -C "$T/cache.ld" "${cuda%/*}"
	CHANGE="mount --bind $T/version /proc/driver/nvidia/version; mount --bind $T/cache.ld /etc/ld.so.cache"
}

in_job() {
	on_node berth run --gpus l40:1 "$T/image" "${LOOK[@]}"
}

make_image() {
	cp -a "$GLIBC" "$T/image"
	cp -a --parents /usr/bin/python3* /usr/lib/python3.* "/usr/lib/$(cc -print-multiarch)"/lib{z,expat,ffi}.so.* "$T/image"
}

@test "the libraries of drivers 470, 535 and 550 load in the job, EGL's among them" {
	local pair
	make_image
	for pair in "$NVIDIA_470:11040" "$NVIDIA_535:12020" "$NVIDIA_550:12040"; do
		with_driver "${pair%:*}"
		prints "${pair#*:}" in_job
		run -0 on_node berth run --gpus l40:1 "$GLIBC" ls /.berth/lib
		says libEGL_nvidia.so.0 libnvidia-eglcore libnvidia-ptxjitcompiler.so.1
	done
}

@test "the real compat library 595 is used on driver 535, and not on 550 or 470" {
	local pair
	make_image
	mkdir -p "$T/image/usr/local/cuda"
	cp -a "$CONDA_BIN/../cuda-compat" "$T/image/usr/local/cuda/compat"
	for pair in "$NVIDIA_535:13020" "$NVIDIA_550:12040" "$NVIDIA_470:11040"; do
		with_driver "${pair%:*}"
		prints "${pair#*:}" in_job
	done
}

@test "every release of NVML has the functions that its stand-in has, but for one that 470 lacks" {
	local driver
	nm -D --defined-only "$NODE"/lib/libnvidia-ml.so.550.* | grep -o 'nvml.*' | sort >used
	[[ $(wc -l <used) -ge 10 ]]
	for driver in "$NVIDIA_470" "$NVIDIA_535" "$NVIDIA_550"; do
		nm -D --defined-only "$(find "$driver/usr" -type f -name 'libnvidia-ml.so.*')" | grep -o 'nvml[^@]*' | sort >real
		prints "$([[ $driver != "$NVIDIA_470" ]] || echo nvmlDeviceGetMemoryInfo_v2)" comm -23 used real
	done
}

@test "a real NVML that finds no driver gives no figures, and no word of an idle GPU" {
	with_driver "$NVIDIA_550"
	configure '"idle_gpu_time": "1s"'
	prints '' on_node berth run --gpus l40:1 --report report "$VENDORS" sleep 3
	prints null jq '.devices[0].peak_load_percent' report
}
