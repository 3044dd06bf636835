#!/bin/bash
# guest.sh DIR v1|v2 COMMAND...: runs COMMAND as root on Debian's own kernel, with that version of
# cgroups, in a throw-away QEMU guest with software emulation and no network. It needs root.
# GUEST_KERNEL may name a directory with another unpacked kernel, and GUEST_MODULE_OPTION
# an option for overlayfs.
#
# The guest's / is the host's, read-only, under an overlay. /mnt/scratch is an empty ext4 disk.
# /mnt/nfs4 and /mnt/nfs3 are one export with root_squash, over loopback, and /mnt/auto is its
# directory "auto" by way of the automounter. The user is "tester", with the home /mnt/nfs4/tester.
set -euo pipefail
export PATH=/usr/sbin:/usr/bin:/sbin:/bin

fetch_kernel() {
	local package
	[[ -z ${GUEST_KERNEL:-} ]] || { ln -s "$GUEST_KERNEL" kernel && depmod -b kernel "$(ls kernel/lib/modules)" && return; }
	package=$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ { print $2 }')
	mkdir -p kernel
	(cd kernel && apt-get -qq -o APT::Sandbox::User=root download "$package" && dpkg-deb -x ./*.deb .)
	[[ -d kernel/lib ]] || ln -s usr/lib kernel/lib
	depmod -b kernel "$(ls kernel/lib/modules)"
}

make_initramfs() {
	local module
	mkdir -p initramfs/{bin,modules,lower,rw,new}
	cp /bin/busybox initramfs/bin
	modprobe -d kernel -S "$release" -a --show-depends virtio_pci 9pnet_virtio 9p overlay |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | while read -r module; do
		xz -dcf "$module" >"initramfs/modules/$(basename "${module%.xz}")"
		basename "${module%.xz}" >>initramfs/modules/order
	done
	cat >initramfs/init <<-'END'
		#!/bin/busybox sh
		set -e
		/bin/busybox --install -s /bin
		for module in $(cat /modules/order); do insmod /modules/$module $module_option; done
		options=trans=virtio,version=9p2000.L,msize=512000
		mount -t 9p -o $options,ro,cache=loose host /lower
		mount -t tmpfs -o mode=755 tmpfs /rw
		mkdir /rw/upper /rw/work
		mount -t overlay -o lowerdir=/lower,upperdir=/rw/upper,workdir=/rw/work overlay /new
		mount -t tmpfs -o mode=755 tmpfs /new/mnt
		mkdir -p /new/mnt/share /new/usr/lib/modules
		mount -t 9p -o $options share /new/mnt/share
		mount -t 9p -o $options,ro,cache=loose modules /new/usr/lib/modules
		mount -t devtmpfs dev /new/dev
		# Not chroot: a chrooted process may not create a user namespace.
		exec switch_root /new /bin/bash /mnt/share/guest.sh
	END
	chmod +x initramfs/init
	(cd initramfs && find . | cpio -o -H newc --quiet) >initrd
}

boot() {
	local sharing=security_model=none,multidevs=remap
	truncate -s 4G disk
	mkfs.ext4 -q -O ^has_journal disk
	timeout --foreground 3000 qemu-system-x86_64 -accel tcg -cpu max -m 3072 -smp 2 -nodefaults \
		-nic none -display none -no-reboot -serial file:console.log \
		-kernel "kernel/boot/vmlinuz-$release" -initrd initrd \
		-append "console=ttyS0 quiet panic=-1 mitigations=off throwaway_guest cgroups=$cgroups module_option=${GUEST_MODULE_OPTION:-}" \
		-device virtio-rng-pci -drive file=disk,format=raw,if=virtio,cache=unsafe \
		-virtfs "local,path=/,mount_tag=host,readonly=on,$sharing" \
		-virtfs "local,path=kernel/lib/modules,mount_tag=modules,readonly=on,$sharing" \
		-virtfs "local,path=share,mount_tag=share,$sharing" </dev/null
}

guest_serve_nfs() {
	local exported=/mnt/scratch/export
	mount -t tmpfs tmpfs /var/lib/nfs
	mkdir -p /var/lib/nfs/{v4recovery,sm,sm.bak} $exported/auto/{one,two} /run/rpcbind /mnt/nfs{3,4}
	touch /var/lib/nfs/{etab,rmtab}
	echo automounted | tee $exported/auto/{one,two}/data >/dev/null
	install -d -m 700 -o tester -g tester $exported/tester
	mount -t nfsd nfsd /proc/fs/nfsd
	rpcbind
	rpc.statd --no-notify
	exportfs -i -o rw,root_squash,no_subtree_check,fsid=0 127.0.0.1:$exported
	rpc.mountd
	rpc.nfsd --grace-time 10 --lease-time 10 2
	mount -t nfs -o vers=4.2 127.0.0.1:/ /mnt/nfs4
	mount -t nfs -o vers=3 127.0.0.1:$exported /mnt/nfs3
	echo '/mnt/auto /run/auto.map --ghost' >/run/auto.master
	printf '%s -vers=4.2,nobind 127.0.0.1:/auto/&\n' one two >/run/auto.map
	setsid automount /run/auto.master
}

guest_mount_cgroups() {
	local controller top=/sys/fs/cgroup
	if grep -qw cgroups=v2 /proc/cmdline; then
		mount -t cgroup2 -o nsdelegate cgroup2 $top
		echo '+cpu +cpuset +memory +pids +io' >$top/cgroup.subtree_control
		return
	fi
	mount -t tmpfs -o mode=755 tmpfs $top
	for controller in memory cpuset cpu,cpuacct freezer devices pids; do
		mkdir $top/$controller
		mount -t cgroup -o $controller cgroup $top/$controller
	done
	ln -s cpu,cpuacct $top/cpu
	ln -s cpu,cpuacct $top/cpuacct
}

guest_init() {
	local command status=0
	mount -t proc proc /proc
	grep -qw throwaway_guest /proc/cmdline
	trap 'sync; busybox poweroff -f' EXIT
	mount -t sysfs sys /sys
	mkdir -p /dev/pts /dev/shm /mnt/scratch
	mount -t devpts -o ptmxmode=666 devpts /dev/pts
	mount -t tmpfs tmpfs /dev/shm
	mount -t tmpfs -o mode=755 tmpfs /run
	ln -s /proc/self/fd /dev/fd
	ln -s fd/0 /dev/stdin
	modprobe -a virtio_blk virtio_rng crc32c_generic ext4 fuse nfsd nfsv3 nfsv4 autofs4
	chmod 666 /dev/fuse
	mount -t ext4 /dev/vda /mnt/scratch
	chmod 1777 /mnt/scratch
	hostname guest
	ip link set lo up
	echo '127.0.0.1 localhost guest' >/etc/hosts
	echo 'tester:x:4244:4244::/mnt/nfs4/tester:/bin/bash' >>/etc/passwd
	echo 'tester:x:4244:' >>/etc/group
	guest_mount_cgroups
	guest_serve_nfs
	mapfile -d '' command </mnt/share/command
	"${command[@]}" </dev/null &>/mnt/share/output || status=$?
	echo $status >/mnt/share/status
}

if [[ $$ == 1 ]]; then
	guest_init
	exit
fi
cgroups=$2
rm -rf "$1"/{share,disk}
mkdir -p "$1/share"
cp "$0" "$1/share/guest.sh"
printf '%s\0' "${@:3}" >"$1/share/command"
cd "$1"
[[ -e initrd ]] || fetch_kernel
release=$(ls kernel/lib/modules)
[[ -e initrd ]] || make_initramfs
boot || true
cat share/output || true
[[ -s share/status ]] || { tail -n 20 console.log && exit 125; } >&2
exit "$(<share/status)"
