#!/usr/bin/env bats
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/node.bash"

U55C=0000:21:00.1 VCK=0000:c1:00.1
U55C_INTERFACE=b7ac1abe1e3e1cb686d5a81232452676 VCK_INTERFACE=eaae3fb8b262b65b21fec0676792ebfc
U55C_PLATFORM=xilinx_u55c_gen3x16_xdma_3_202210_1 VCK_PLATFORM=xilinx_vck5000_gen4x8_qdma_2_202220_1

# What the real XRT finds, what the job is told, and every node that is not a basic one.
LOOK=(sh -c 'echo $(xrt-list) $XILINX_VISIBLE_DEVICES $(cd /dev; find dri xfpga xclmgmt* -type c 2>/dev/null | sort)')

xclbin() {
	python3 "$HERE/../node/xclbin.py" "$@"
}

# An installation as Xilinx lays it out, which calls itself RELEASE.
install_xrt() { # PREFIX RELEASE [LIBRARY_DIRECTORY]
	local name lib=$1/${3:-$XRT_LIB}
	mkdir -p "$lib" "$1/bin"
	for name in xrt_core xrt_coreutil; do
		cp "$(find "$VENDORS/usr/lib" -type f -name "lib$name.so.2.*")" "$lib/lib$name.so.$2.0"
		ln -s "lib$name.so.$2.0" "$lib/lib$name.so.2"
	done
	printf '#!/bin/sh\necho xbutil %s\n' "$2" >"$1/bin/xbutil" && chmod +x "$1/bin/xbutil"
}

@test "the real XRT finds exactly the chosen cards, and no management node is there" {
	prints "$U55C $U55C dri/renderD128" node_berth run --fpgas u55c:1 "$VENDORS" "${LOOK[@]}"
	prints "$VCK $VCK dri/renderD131 xfpga/dma.qdma.u49409.0" node_berth run --device xilinx.com/fpga=$VCK "$VENDORS" "${LOOK[@]}"
	run -0 node_berth run --fpgas all "$VENDORS" "${LOOK[@]}"
	says "$U55C $VCK $U55C,$VCK dri/renderD128 dri/renderD131 xfpga/dma.qdma.u49409.0"
	refused 'this node has u55c xilinx.com/fpga=0000:21:00.1, vck5000' node_berth run --fpgas u280:1 "$VENDORS" true
}

@test "under Slurm a card is given unasked only if something says that it is the job's" {
	prints "$VCK" node_berth SLURM_JOB_ID=1 FAKE_NODE_DENY=renderD128 LD_PRELOAD="$NODE/shim.so" run "$VENDORS" xrt-list
	prints "$VCK" node_berth SLURM_JOB_ID=1 XILINX_VISIBLE_DEVICES=1 run "$VENDORS" xrt-list
	refused '21:00.1 (not allotted' node_berth SLURM_JOB_ID=1 XILINX_VISIBLE_DEVICES=$VCK run --fpgas u55c:1 "$VENDORS" true
	run -1 node_berth SLURM_JOB_ID=1 run "$VENDORS" test -e /dev/dri
	says 'unless you ask: --fpgas all'
}

@test "an image without XRT gets the host's, with what that needs and the image lacks" {
	prints "$U55C" node_berth run --fpgas 1 "$GLIBC" env -u LD_LIBRARY_PATH xrt-list
	run -0 node_berth run --fpgas 1 "$GLIBC" ls /.berth/lib
	says libuuid
	never_says libstdc++
	install_xrt "$T/xrt" "$XRT"
	prints "$U55C xbutil $XRT /opt/xilinx/xrt" node_berth XILINX_XRT="$T/xrt" run --fpgas 1 "$GLIBC" sh -c 'echo $(xrt-list; xbutil) $XILINX_XRT'
}

@test "XRT loads from lib64 and from a multiarch directory, the host's or the image's" {
	local directory
	for directory in lib64 "lib/$(cc -print-multiarch)"; do
		# A later release works only in the directory that it was built for.
		[[ $XRT_LIB == lib || $XRT_LIB == "$directory" ]] || continue
		rm -rf "$T/xrt" image
		install_xrt "$T/xrt" "$XRT" "$directory"
		run -0 node_berth XILINX_XRT="$T/xrt" run -v --fpgas 1 "$GLIBC" xrt-list
		says "the host's, from $T/xrt/$directory" "$U55C"
		cp -a "$VENDORS" image
		install_xrt image/opt/xilinx/xrt "$XRT" "$directory"
		run -0 node_berth run -v --fpgas 1 image xrt-list
		says "the image's, in /opt/xilinx/xrt/$directory" "$U55C"
	done
}

@test "the host's XRT comes with its Python module and a setup.sh, and PYTHONPATH keeps the image's" {
	install_xrt "$T/xrt" "$XRT"
	mkdir "$T/xrt/python"
	cp -a "$GLIBC" image
	install -D <(echo export PYTHONPATH=/opt/app) image/.singularity.d/env/90-environment.sh
	prints /opt/app:/opt/xilinx/xrt/python node_berth XILINX_XRT="$T/xrt" run --fpgas 1 image sh -c 'echo $PYTHONPATH'
	prints "$U55C" node_berth run --fpgas 1 "$GLIBC" sh -ec '. /opt/xilinx/xrt/setup.sh; xrt-list'
}

@test "the image's XRT is used if it matches the driver, and covered if not; from a SIF too" {
	need_fuse
	cp -a "$VENDORS" image
	install_xrt image/opt/xilinx/xrt "$XRT"
	run -0 node_berth run -v --fpgas 1 image sh -c 'xrt-list; xbutil'
	says "XRT $XRT: the image's, in /opt/xilinx/xrt/lib" "$U55C" "xbutil $XRT"
	rm -r image/opt/xilinx
	install_xrt image/opt/xilinx/xrt 2.16
	berth pull -q -o image.sif image
	run -0 node_berth run -v --fpgas 1 -e LD_LIBRARY_PATH=/opt/xilinx/xrt/lib image.sif sh -c 'xrt-list; ls -R /opt/xilinx/xrt/lib'
	says 'mounted from' "XRT $XRT: the host's" "$U55C" "libxrt_core.so.$XRT"
	never_says 2.16
}

@test "an XRT that cannot load in the image is named before the job starts" {
	cp -a "$GLIBC" image
	install_xrt image/opt/xilinx/xrt 2.16
	sed -i 's/GLIBC_2\.3[2-9]/GLIBC_2.01/g' "$(find image/usr/lib -type f -name libc.so.6)"
	refused "needs XRT $XRT, the image has 2.16, and the host's XRT $XRT cannot load there: *needs GLIBC_2.3" on_node berth run --fpgas 1 image true
	prints 'xbutil 2.16' on_node env BERTH_XRT=image berth run --fpgas 1 image xbutil
	run -0 on_node berth run --fpgas 1 "$BASE" true
	says 'the image has none' 'needs libstdc++.so.6, which the image lacks'
}

@test "an xclbin for another shell is refused with both names, however it is named" {
	mkdir -p "$T/datasets/kernels" "$T/elsewhere"
	xclbin vck.xclbin $VCK_PLATFORM tree=$VCK_INTERFACE
	cp vck.xclbin "$T/datasets/kernels"
	cp vck.xclbin "$T/elsewhere/kernel.bin"
	cp vck.xclbin 'my kernel.xclbin'
	local ask=(on_node berth run --fpgas u55c:1) both="$VCK_PLATFORM*xilinx_u55c_gen3x16_xdma_base_3"
	refused "$both" "${ask[@]}" --xclbin "$T/elsewhere/kernel.bin" "$VENDORS" touch started
	refused "$both" "${ask[@]}" "$VENDORS" touch started vck.xclbin
	refused "$both" "${ask[@]}" "$VENDORS" touch started 'my kernel.xclbin'
	refused "$both" "${ask[@]}" "$VENDORS" sh -c 'touch started; ./host --binary=/datasets/kernels/vck.xclbin'
	cp -a "$VENDORS" image
	cp vck.xclbin image/inside.xclbin
	refused "$both" "${ask[@]}" image touch started /inside.xclbin
	[[ ! -e started ]]
}

@test "the interface UUID decides and not the platform's name, and the card that fits is chosen" {
	xclbin good.xclbin some_other_name tree=B7AC1ABE-1E3E-1CB6-86D5-A81232452676
	xclbin vck.xclbin $VCK_PLATFORM header=$VCK_INTERFACE minor=15
	xclbin stale.xclbin $U55C_PLATFORM tree=$VCK_INTERFACE header=$U55C_INTERFACE minor=15
	xclbin old.xclbin $U55C_PLATFORM header=$VCK_INTERFACE
	prints "$U55C" node_berth run --xclbin good.xclbin "$VENDORS" xrt-list
	prints "$VCK" node_berth run --fpgas 1 "$VENDORS" xrt-list vck.xclbin
	prints "$U55C" node_berth run --fpgas u55c:1 "$VENDORS" xrt-list old.xclbin output.xclbin
	refused "interface $VCK_INTERFACE" node_berth run --fpgas u55c:1 "$VENDORS" true stale.xclbin
	run -0 node_berth run --fpgas vck5000:1 "$VENDORS" true old.xclbin
	says 'no interface UUID to tell by'
	xclbin emulated.xclbin $U55C_PLATFORM mode=4
	run -0 node_berth run --fpgas 1 "$VENDORS" true emulated.xclbin
	says 'built for emulation'
}

@test "xclbins in the working directory get a warning only if none fits" {
	xclbin vck.xclbin $VCK_PLATFORM tree=$VCK_INTERFACE
	run -0 on_node berth run --fpgas u55c:1 "$VENDORS" true
	says 'no xclbin in the working directory fits' "vck.xclbin (for $VCK_PLATFORM)"
	xclbin u55c.xclbin $U55C_PLATFORM tree=$U55C_INTERFACE
	prints '' on_node berth run --fpgas u55c:1 "$VENDORS" true
}

@test "a truncated, damaged or missing xclbin is named as such" {
	local size
	xclbin whole $U55C_PLATFORM tree=$U55C_INTERFACE
	for size in 0 5 455 4000; do
		head -c $size whole >cut.xclbin
		refused "cut.xclbin: it is truncated, to $size of" on_node berth run --xclbin cut.xclbin "$VENDORS" true
	done
	cp whole tree.xclbin
	flip_byte tree.xclbin $((456 + 80 + 4096))
	refused 'partition metadata is damaged' on_node berth run --xclbin tree.xclbin "$VENDORS" true
	cp whole table.xclbin
	flip_byte table.xclbin 486
	refused 'table of sections is damaged' on_node berth run --xclbin table.xclbin "$VENDORS" true
	refused 'is no xclbin' on_node berth run --xclbin "$BERTH_CONFIG" "$VENDORS" true
	refused 'absent.xclbin: No such file' on_node berth run --xclbin absent.xclbin "$VENDORS" true
	refused '--xclbin needs a card' berth run --xclbin whole "$VENDORS" true
}

@test "device test: the real XRT sees each card alone" {
	run -2 node_berth device test --fpgas all "$GLIBC"
	says "XRT sees $U55C alone" "XRT sees $VCK alone" 'data *not-run *--xclbin'
	xclbin u55c.xclbin $U55C_PLATFORM tree=$U55C_INTERFACE
	run -1 node_berth device test --xclbin u55c.xclbin "$VENDORS"
	says 'runtime *passed' 'data *failed'
}

@test "a device tree that claims an old version is damage, and no crash" {
	python3 "$HERE/../node/xclbin.py" old.xclbin u55c tree=00 claims=3
	refused 'partition metadata is damaged' on_node berth run --xclbin old.xclbin "$BASE" true
}

@test "an emulation xclbin takes no card and gets XRT, also on a node without cards" {
	xclbin emulated.xclbin $U55C_PLATFORM mode=5
	local look=(sh -c 'echo $XCL_EMULATION_MODE $(ls /dev/dri 2>/dev/null) $(ls $XILINX_XRT/lib/libxrt_core.so.2 $XILINX_XRT/lib/*/libxrt_core.so.2 2>/dev/null)')
	run -0 on_node berth run --xclbin emulated.xclbin "$GLIBC" "${look[@]}"
	[[ $output == 'sw_emu /opt/xilinx/xrt/lib/'*libxrt_core.so.2 ]]
	cp -a "$GLIBC" image
	cp emulated.xclbin image
	run -0 berth run image "${look[@]}" /emulated.xclbin
	[[ $output == 'sw_emu /opt/xilinx/xrt/lib/'*libxrt_core.so.2 ]]
	head -c 100 emulated.xclbin >cut.xclbin
	prints '' berth run "$GLIBC" true cut.xclbin
}

@test "an xclbin that a script names chooses the card, and a job that fails without one is told" {
	xclbin vck.xclbin $VCK_PLATFORM tree=$VCK_INTERFACE
	xclbin u55c.xclbin $U55C_PLATFORM tree=$U55C_INTERFACE
	printf '#!/bin/sh\n: vck.xclbin\n[ "$XILINX_VISIBLE_DEVICES" ] && echo $XILINX_VISIBLE_DEVICES\n' >job.sh
	prints $VCK on_node berth run --fpgas 1 "$VENDORS" job.sh
	run -0 on_node berth run --fpgas u55c:1 "$VENDORS" job.sh
	says "the job's script names vck.xclbin, which was built for $VCK_PLATFORM"
	run -1 on_node berth run "$VENDORS" job.sh
	says 'add --xclbin vck.xclbin'
	run -1 on_node berth run "$VENDORS" false u55c.xclbin
	says 'add --xclbin u55c.xclbin'
	prints '' on_node berth run "$VENDORS" true u55c.xclbin
}
