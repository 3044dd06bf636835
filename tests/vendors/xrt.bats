#!/usr/bin/env bats
# Files that the real xclbinutil wrote, XRT's Python module, and an image with an older XRT.
source "$BATS_TEST_DIRNAME/../e2e/node.bash"

U55C=0000:21:00.1 VCK=0000:c1:00.1

xclbin() { # FILE PLATFORM INTERFACE_UUID MODE
	head -c 4096 /dev/zero >bitstream
	printf '{"partition_metadata": {"schema_version": {"major": "0x1", "minor": "0x0"},
		"interfaces": [{"interface_uuid": "%s"}]}}' "$3" >metadata.json
	xclbinutil --quiet --force --add-section BITSTREAM:RAW:bitstream --add-section PARTITION_METADATA:JSON:metadata.json \
		--key-value "SYS:PlatformVBNV:$2" --key-value "SYS:mode:$4" --output "$1"
}

@test "a real xclbin chooses its card by interface UUID, and asks the scheduler for its board" {
	xclbin vck.xclbin xilinx_vck5000_gen4x8_qdma_2_202220_1 eaae3fb8b262b65b21fec0676792ebfc hw_pr
	xclbin stale.xclbin xilinx_u55c_gen3x16_xdma_2_202110_1 00112233445566778899aabbccddeeff hw_pr
	prints $VCK node_berth run --xclbin vck.xclbin "$VENDORS" xrt-list
	refused 'interface 00112233445566778899aabbccddeeff' node_berth run --fpgas u55c:1 "$VENDORS" true stale.xclbin
	configure '"device_names": {"fpga:vck5000": "versal"}'
	run -0 berth submit --dry-run --scheduler slurm "$VENDORS" true vck.xclbin
	says --gres=versal:1 --fpgas=vck5000:1
}

@test "a real xclbin for either emulation takes no card, and gets the emulators" {
	local mode
	for mode in sw_emu hw_emu; do
		xclbin emulated.xclbin xilinx_u55c_gen3x16_xdma_3_202210_1 b7ac1abe1e3e1cb686d5a81232452676 $mode
		# shellcheck disable=SC2016 # for the shell in the job
		run -0 on_node berth run --xclbin emulated.xclbin "$GLIBC" sh -c 'echo $XCL_EMULATION_MODE; ls -R $XILINX_XRT; [ ! -e /dev/dri ]'
		says $mode "libxrt_${mode/_/}.so.2"
	done
}

@test "the stand-in for xclbinutil writes what the real one reads" {
	python3 "$HERE/../node/xclbin.py" made.xclbin xilinx_u55c_gen3x16_xdma_3_202210_1 mode=5
	xclbin real.xclbin xilinx_u55c_gen3x16_xdma_3_202210_1 b7ac1abe1e3e1cb686d5a81232452676 sw_emu
	cmp -i 332 -n 2 made.xclbin real.xclbin
	run -0 xclbinutil --info --input made.xclbin
	says 'Platform VBNV: *xilinx_u55c_gen3x16_xdma_3_202210_1' 'Sections: *BITSTREAM'
}

@test "an image with XRT 2.13 gets the host's in its place" {
	cp -a "$GLIBC" image
	cp -a "$OLD_XRT"/usr/lib/*/libxrt_core*.so.2* "image/usr/$XRT_LIB"
	unshare -r ldconfig -r image
	run -0 node_berth run -v --fpgas 1 image xrt-list
	says "XRT $XRT: the host's" $U55C
}

@test "the host's pyxrt opens the job's card" {
	local libraries
	libraries=/usr/$XRT_LIB
	cp -a "$GLIBC" image
	cp -a --parents /usr/bin/python3* /usr/lib/python3.* "$libraries"/lib{z,expat}.so.1* image
	run -0 node_berth run --fpgas vck5000:1 image python3 -c 'import pyxrt
print(pyxrt.__file__, pyxrt.device(0).get_info(pyxrt.xrt_info_device.bdf))'
	says "/opt/xilinx/xrt/python/pyxrt* $VCK"
}
