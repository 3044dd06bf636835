#!/bin/bash
# aarch64.sh DIR: cross-builds berth, and runs jobs on Debian's AArch64 kernel, under emulation. It needs root.
# The guest is an initramfs alone, as on a diskless node. It prints TAP.
set -euo pipefail
source tests/sandbox.bash

mapfile -t libraries < <(tests/prerequisites.sh --list-libraries)
system=$(find_debian_packages arm64 bookworm arm64 linux-image-arm64 busybox-static "${libraries[@]}")
root=$1/initramfs lib=lib/aarch64-linux-gnu release=$(ls "$system/lib/modules")

find "$system/usr/$lib" -maxdepth 1 -lname '/lib/*' -printf "$system%l %p\n" | xargs -r -n 2 ln -sfr
PKG_CONFIG_SYSROOT_DIR=$system PKG_CONFIG_LIBDIR=$system/usr/$lib/pkgconfig make -s -j"$(nproc)" install WERROR=-Werror \
	BUILD=build/aarch64 PREFIX="$root/opt" RPATH=/$lib CC="aarch64-linux-gnu-gcc --sysroot=$system" AR=aarch64-linux-gnu-ar \
	PKG_CONFIG_FOR_BUILD='env -u PKG_CONFIG_SYSROOT_DIR -u PKG_CONFIG_LIBDIR pkg-config' \
	LDFLAGS="-L$system/usr/$lib -Wl,-rpath-link,$system/$lib:$system/usr/$lib" >&2

mkdir -p "$root"/{$lib,bin,etc,proc,sys,dev,tmp,var/tmp,home/tester,nfs/datasets/weather}
cp -a "$system"/{,usr/}$lib/*.so.* "$root/$lib"
cp -a "$system/lib/ld-linux-aarch64.so.1" "$root/lib"
cp "$system/bin/busybox" "$root/bin"
cp "$system/lib/modules/$release"/kernel/fs/{fuse/fuse,overlayfs/overlay}.ko tests/demo/job.sh tests/cluster/aarch64-jobs.sh "$root/opt"
printf '%s\n' oslo,2 oslo,6 >"$root/nfs/datasets/weather/readings.csv"
echo "tester:x:$TESTER_ID:$TESTER_ID::/home/tester:/bin/sh" >"$root/etc/passwd"
cat >"$root/init" <<-'END'
	#!/bin/busybox sh
	/bin/busybox --install -s /bin
	mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t devtmpfs dev /dev
	ln -s /proc/self/fd /dev/fd
	insmod /opt/fuse.ko; insmod /opt/overlay.ko
	chmod 666 /dev/fuse; chmod 1777 /tmp /var/tmp; chown tester /home/tester
	su - tester -c 'sh /opt/aarch64-jobs.sh'
	poweroff -f
END
chmod -R a+rX "$root" && chmod +x "$root/init"
(cd "$root" && find . | cpio -o -H newc --quiet) >"$1/initrd"
timeout 600 qemu-system-aarch64 -M virt -accel tcg -cpu cortex-a72 -m 2048 -smp 2 -nodefaults -nic none -display none -no-reboot \
	-serial stdio -kernel "$system/boot/vmlinuz-$release" -initrd "$1/initrd" -append 'console=ttyAMA0 quiet panic=-1' </dev/null |
	tr -d '\r' | tee "$1/console"
grep -qx '1\.\.[0-9]*' "$1/console"
