#!/usr/bin/env bats
# The users, owners and device nodes that a job sees under --root.
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"

ACCOUNTS='echo alice:x:1000:1000::/home/alice:/bin/sh >>/etc/passwd; printf "alice:x:1000:\nlab:x:50:alice\n" >>/etc/group'

# busybox is a static program, so no library of the image can take part.
in_busybox() { # SCRIPT [RUN_OPTION...]
	berth run -q --no-keep --root "${@:2}" "$BASE" sh -ec "$ACCOUNTS; $1"
}

in_debian() { # SCRIPT [RUN_OPTION...]
	berth run -q --no-keep --root "${@:2}" "$DEBIAN" sh -ec "$1"
}

in_python() { # PROGRAM
	berth run -q --no-keep --root "${HOSTLIKE[@]}" python3 -c 'import ctypes, errno, os, signal, socket, stat, subprocess, threading
def fails(number, function, *arguments):
    try:
        function(*arguments)
    except OSError as error:
        assert error.errno == number, error
    else:
        raise AssertionError(f"{function} succeeded")
def owner(file, **options):
    status = os.stat(file, **options)
    return status.st_uid, status.st_gid
'"$1"
}

need_debian() {
	need 'root, to make a Debian image' test -n "$DEBIAN"
}

emulator_of() { # PID_OF_BERTH
	pgrep -x -P "$1" root-emulator
}

@test "each process has its own user and groups, which its children inherit" {
	prints $'uid=1000(alice) gid=1000(alice) groups=50(lab),1000(alice)\n1000\nuid=0(root) gid=0(root) groups=0(root)' \
		in_busybox 'su alice -c "id; sh -c \"id -u\"; true"; id'
}

@test "ids change by the kernel's rules, in all threads, and a user cannot become root again" {
	prints '' in_python '
stop = threading.Event(); thread = threading.Thread(target=stop.wait, daemon=True); thread.start()
os.setgroups([9, 3]); os.setresgid(4, 5, 6); os.seteuid(7)
assert (os.getgroups(), os.getresgid(), os.getresuid()) == ([3, 9], (4, 5, 6), (0, 7, 0))
fails(errno.EPERM, os.setgroups, []); fails(errno.EPERM, os.setgid, 8); fails(errno.EPERM, os.setuid, 8)
os.seteuid(0); os.setreuid(7, 8)
assert os.getresuid() == (7, 8, 8)
fails(errno.EPERM, os.setuid, 0); fails(errno.EPERM, os.setresuid, -1, 0, -1)
import resource; resource.setrlimit(10, (-1, -1))
assert os.geteuid() == 8
header, data = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)(*[1] * 6)
assert ctypes.CDLL(None).capget(header, data) == 0 and not any(data)'
}

@test "Debian's su, runuser and setpriv change the user, and useradd makes a home of theirs" {
	need_debian
	prints 'bob bob bob bob:bob bob:bob bob' in_debian 'useradd -m bob
		echo $(su bob -c "id -un"; runuser -u bob -- id -un; setpriv --reuid bob --regid bob --init-groups id -un
			stat -c %U:%G /home/bob /home/bob/.profile; su - bob -c "touch new; stat -c %U new")'
}

@test "a setuid or setgid program runs as its owner, but a script does not" {
	prints '1000 0 50 1000' berth run -q --no-keep --root "${HOSTLIKE[@]}" sh -ec 'cp /usr/bin/id /id; chown 0:50 /id; chmod 6755 /id
		printf "#!/bin/sh -p\nid -u\n" >/script; chmod 4755 /script
		echo $(setpriv --reuid 1000 sh -c "/id -ru; /id -u; /id -g; /script")'
}

@test "a server sees the user of its client, and /proc the user of a process" {
	python3 -c 'import os; os.pidfd_open(os.getpid())' || skip 'needs pidfd_open'
	prints '' in_python '
server = socket.socket(socket.AF_UNIX); server.bind("/tmp/socket"); server.listen()
child = os.fork()
if not child:
    os.setgid(6); os.setuid(5); client = socket.socket(socket.AF_UNIX); client.connect("/tmp/socket"); client.recv(1); os._exit(0)
connection = server.accept()[0]
assert list(memoryview(connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)).cast("i")) == [child, 5, 6]
assert owner(f"/proc/{child}") == (5, 6)'
}

@test "stat shows what chown has set, on every kind of file, and after a rename" {
	prints '1:2 1:2 3:4 5:6 7:9 0:0 8:8' in_busybox 'mkdir /d; cd /d; touch file /tmp/file; ln file hard; ln -s file link; mkfifo fifo
		chown 1:2 link; chown -h 3:4 link; chown 5:6 fifo; chown 7:8 /bin/busybox; chgrp 9 /bin/busybox; chown 8:8 /tmp/file
		mv link /moved; ln -s file link; echo $(stat -c %u:%g file hard /moved fifo /bin/busybox link /tmp/file)'
}

@test "a chown shows at once, even on a file that has been examined before" {
	prints '' in_python '
import time
open("/f", "w"); time.sleep(3)
for uid in range(1, 200):
    assert owner("/f") == (uid - 1, 0); os.chown("/f", uid, 0)'
}

@test "a file has the same owner by any path, by descriptor, and in a chroot" {
	prints '' in_python '
os.makedirs("/a/b"); open("/a/b/f", "w"); os.symlink("/a/b", "/a/absolute"); os.symlink("../a/b/f", "/a/relative"); os.symlink("loop", "/a/loop")
fd = os.open("/a/b/f", os.O_RDONLY); os.fchown(fd, 5, 6); os.chdir("/a/b")
for path in fd, "f", "../b/./f", "/a/absolute/f", "/../a/relative", f"/proc/self/fd/{fd}", f"/dev/fd/{fd}", "/proc/self/cwd/f":
    assert owner(path) == (5, 6), path
assert owner("b/f", dir_fd=os.open("/a", os.O_PATH)) == (5, 6) and owner("/a/relative", follow_symlinks=False) == (0, 0)
for number, path in (errno.ENOENT, "none"), (errno.ENOTDIR, "f/"), (errno.ENOTDIR, "f/x"), (errno.ELOOP, "/a/loop"), (errno.ENAMETOOLONG, "x" * 300):
    fails(number, os.stat, path); fails(number, os.chown, path, 1, 1)
os.mkfifo("fifo"); os.fchown(os.open("fifo", os.O_RDWR), 7, 7); os.unlink("f")
assert owner("fifo") == (7, 7) and owner(fd) == (5, 6)
os.chown("/a", 8, 8); os.chroot("/a")
assert owner("/b/fifo") == (7, 7) and owner("../..") == owner("/") == (8, 8)'
}

@test "what a user creates is that user's, with the group of a setgid directory" {
	prints '' in_python '
os.mkdir("/shared"); os.chown("/shared", 0, 50); os.chmod("/shared", 0o2777); os.chdir("/shared"); open("roots", "w")
os.setgid(6); os.setuid(5); os.umask(0o027)
for place, group in ("/tmp", 6), ("/shared", 50):
    os.chdir(place); os.mkdir("directory"); os.mkfifo("fifo"); os.symlink("target", "link"); open("link", "w")
    fd = os.open("exclusive", os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o666); os.write(fd, b"text")
    assert open("exclusive").read() == "text" and stat.S_IMODE(os.stat(fd).st_mode) == 0o640 and not os.get_inheritable(fd)
    fails(errno.EEXIST, os.open, "exclusive", os.O_CREAT | os.O_EXCL)
    for name in "directory", "fifo", "link", "target", "exclusive":
        assert owner(name, follow_symlinks=False) == (5, group), name
    assert owner(os.open(".", os.O_TMPFILE | os.O_WRONLY)) == (5, group)
open("roots", "w"); os.chown("target", 5, 6)
assert owner("roots") == (0, 50) and owner("target") == (5, 6)
fails(errno.EPERM, os.chown, "target", 0, 0); fails(errno.EPERM, os.chown, "roots", 5, 6); fails(errno.EPERM, os.mknod, "node", stat.S_IFCHR)'
}

@test "files on the host seem the caller's own, and never get berth's attribute" {
	touch old
	prints '0 1000 1000' in_busybox 'chown 5:5 old; mknod node c 1 3; echo $(stat -c %u old; su alice -c "touch new; stat -c %u old new")'
	berth run -q --no-keep --root "${HOSTLIKE[@]}" sh -ec 'mkdir /d; touch /d/f; ln -s f /d/l; chown -h 5:5 /d/*
		setfattr -n user.mine -v 1 /d/f; cp -a /d copy; tar --xattrs -cf copy.tar -C / d'
	equal "$(getfattr -R -h . | grep ^user)" user.mine
	run -1 grep -a user.berth copy.tar
}

@test "a device node can be made, examined, changed and removed" {
	prints $'character special file 1,3 600 0\nblock special file 8,1 660 6' in_busybox 'mknod -m 600 /null c 1 3; mknod /disk b 8 1
		chmod 660 /disk; chown 6 /disk; stat -c "%F %t,%T %a %u" /null /disk; rm /null /disk; test ! -e /null'
}

@test "tar restores foreign owners and devices, and packs them again" {
	python3 -c 'import tarfile
with tarfile.open("in.tar", "w") as archive:
    for number, kind in enumerate([tarfile.DIRTYPE, tarfile.REGTYPE, tarfile.SYMTYPE, tarfile.FIFOTYPE, tarfile.CHRTYPE]):
        entry = tarfile.TarInfo(f"top/{number}" if number else "top"); entry.type, entry.uid, entry.gid = kind, 100 + number, 70000
        entry.linkname, entry.devmajor, entry.devminor = "/etc" * entry.issym(), 4, 300; entry.mode = 0o777; archive.addfile(entry)'
	berth run -q --no-keep --root "${HOSTLIKE[@]}" sh -ec 'tar -xf in.tar -C /; tar --sort name -cf out.tar -C / top'
	equal "$(tar --numeric-owner -tvf out.tar)" "$(tar --numeric-owner -tvf in.tar)"
}

@test "a directory of the image can be renamed, but not to another mount" {
	cp -a "$FIXTURES/hostlike" image
	mkdir -p image/old/inner image/other image/holder/mounted
	echo text >image/old/inner/file
	ln -s inner image/old/link
	chmod 750 image/old/inner
	touch -d @1000 image/old/inner
	local HOSTLIKE=("${HOSTLIKE[@]:0:6}" --bind "$T/home:/holder/mounted" ./image)
	prints '' in_python '
os.chown("/old/inner", 5, 6); os.chown("/old/inner/file", 7, 8); os.chown("/old/link", 9, 9, follow_symlinks=False)
fails(errno.EXDEV, os.rename, "/old", "/tmp/new"); fails(errno.EXDEV, os.rename, "/holder", "/new"); fails(errno.ENOTEMPTY, os.rename, "/other", "/old")
os.rename("/old", "/other")
assert not os.path.exists("/old") and open("/other/link/file").read() == "text\n" and not [name for name in os.listdir("/") if "berth-rename" in name]
assert (owner("/other/inner"), owner("/other/inner/file"), owner("/other/link", follow_symlinks=False)) == ((5, 6), (7, 8), (9, 9))
assert (os.stat("/other/inner").st_mode & 0o777, os.stat("/other/inner").st_mtime) == (0o750, 1000)'
	[[ -e image/old/inner/file ]]
	ln image/old/inner/file image/old/twin
	prints '' in_python 'os.rename("/old", "/new"); assert os.path.samefile("/new/twin", "/new/inner/file")'
}

@test "dpkg upgrades a package of the image in which a directory becomes a file" {
	need_debian
	local version
	umask 022
	for version in 1 2; do
		mkdir -p "p$version"/{DEBIAN,opt/p}
		printf 'Package: p\nVersion: %s\nArchitecture: all\nMaintainer: x\nDescription: x\n' $version >"p$version/DEBIAN/control"
	done
	mkdir p1/opt/p/data
	echo 1 >p1/opt/p/data/f
	echo 2 >p2/opt/p/data
	dpkg-deb -b p1
	dpkg-deb -b p2
	in_debian 'dpkg -i p1.deb' --save first.sif
	prints 2 berth run -q --no-keep --root first.sif sh -ec 'dpkg -i p2.deb >/dev/null; cat /opt/p/data'
}

@test "apt's sandbox works, and a package's owners and device are in place" {
	need_debian
	"$HERE/apt-repository.sh" repository 1
	prints $'service:shadow regular empty file\nroot:root character special file' in_debian 'echo "deb [trusted=yes] copy:$PWD/repository ./" >/etc/apt/sources.list
		rm /etc/apt/apt.conf.d/99-berth; apt-get -qq update; apt-get -qq -y install service >/dev/null 2>&1
		stat -c "%U:%G %F" /var/lib/service/secret /var/lib/service/null'
}

@test "rpm installs and verifies a package with owners and a device" {
	need rpm hash rpmbuild
	printf '%s\n' 'Name: p' 'Version: 1' 'Release: 1' 'Summary: x' 'License: MIT' 'BuildArch: noarch' 'AutoReqProv: no' %description x \
		%install 'mkdir -p %{buildroot}/opt/p; touch %{buildroot}/opt/p/file' %files '%attr(0,alice,lab) /opt/p/file' \
		'%attr(660,root,lab) %dev(b,8,1) /opt/p/disk' >p.spec
	rpmbuild --quiet -bb --define "_rpmdir $PWD" --define "_tmppath $T" p.spec
	prints $'0:lab block special file\n1000:lab regular empty file' berth run -q --no-keep --root "${HOSTLIKE[@]}" sh -ec "$ACCOUNTS"'
		rpm --dbpath /rpm -i --nodeps noarch/*.rpm 2>/dev/null; rpm --dbpath /rpm -V --nodeps p; stat -c "%u:%G %F" /opt/p/*'
}

@test "a directory that holds a mount point keeps its owner" {
	need 'attributes on tmpfs' on_host "mount -t tmpfs tmpfs $HOME; setfattr -n user.x $HOME" true
	cp -a "$FIXTURES/root" image
	mkdir image/data
	setfattr -n user.berth.owner -v 0x05000000060000000000000000000000 image/data
	prints 5:6 berth run -q --root --bind "$HOME:/data/cache" ./image stat -c %u:%g /data
}

@test "a blocked open stalls no other process, and SIGCHLD interrupts no call" {
	prints 'through' in_busybox 'mkfifo /fifo; su alice -c ": >/ready; echo through >/fifo" &
		until test -e /ready; do sleep 0.05; done; for _ in $(seq 50); do stat /fifo >/dev/null; done; cat /fifo'
	prints '' in_python '
signal.signal(signal.SIGCHLD, lambda *_: None); parent = os.getpid()
if not os.fork():
    for _ in range(50000): os.kill(parent, signal.SIGCHLD)
    os._exit(0)
while not os.waitpid(-1, os.WNOHANG)[0]:
    assert os.getuid() == 0 and owner("/") == (0, 0)'
}

@test "the emulator is no child of the command, no leftover process, and ends with the job" {
	prints '' in_python 'fails(errno.ECHILD, os.waitpid, -1, 0x40000000)'
	start berth run --root --report report.json "$BASE" sh -c 'sleep 600 & touch ready; until test -e go; do sleep 0.05; done'
	await test -e ready
	local emulator
	emulator=$(emulator_of "$PID")
	touch go
	finish
	equal "$status" 0
	[[ ! -e /proc/$emulator ]]
	run -1 grep root-emulator report.json
}

@test "the emulator outlives signals for the job, but not a berth that is killed" {
	start berth run --root "$BASE" sh -c 'trap "chown 5 /etc; stat -c %u /etc >owner" TERM; touch ready; while :; do sleep 0.05; done'
	await test -e ready
	local emulator
	emulator=$(emulator_of "$PID")
	kill -INT "$emulator"
	kill -TERM "$emulator" "$PID"
	await test -s owner
	equal "$(<owner)" 5
	kill -KILL "$PID"
	await is_gone "$emulator"
}

@test "if the emulator is killed, the job does not hang, and fails with the reason" {
	mkfifo go
	start berth run --root "$BASE" sh -c 'exec 3<>go; touch ready; read -r _ <&3; test -e /etc; true' 2>errors
	await test -e ready
	kill -KILL "$(emulator_of "$PID")"
	echo >go
	finish
	equal "$status" 125
	grep 'root-emulator.*died' errors
}

@test "berth exec sees the job's owners, and emulation works in a PID namespace" {
	need_new_proc
	local options
	for options in '' '--unshare pid'; do
		# shellcheck disable=SC2086 # it is two words, or none
		detach --root $options "$BASE" sh -c "$ACCOUNTS; touch /tmp/f; chown 5 /tmp/f; touch ready; until test -e go; do sleep 0.05; done"
		await test -e ready
		prints $'5\n1000' berth exec "$ID" sh -ec 'stat -c %u /tmp/f; su alice -c "id -u"'
		touch go
		await is_gone "$PID"
		rm ready go
	done
	prints 1000 in_busybox 'su alice -c "id -u"' --unshare pid
}

@test "without user notification, changes of user and owner only seem to succeed" {
	local call
	for call in seccomp process_vm_readv; do
		run -0 refuse $call 1 berth run --no-keep --root "$BASE" sh -ec "$ACCOUNTS"'; chown 5 /etc; mknod /node c 1 3
			echo ids $(su alice -c "id -u"; stat -c %u /etc)'
		says 'ids 0 0' 'root cannot be emulated here'
		run refuse $call 1 berth doctor --json
		prints limited jq -r '.checks[] | select(.subject == "root emulation").result' <<<"$output"
	done
}

without_scratch_attributes() { # COMMAND...
	mkdir -p "$T/scratch"
	BERTH_SCRATCH=$T/scratch on_host "mount -t ramfs ramfs $T/scratch" "$@"
}

@test "owners are shown and stored also from a scratch without attributes" {
	prints '5:6 7:8 5:6' without_scratch_attributes berth run -q --root --save new.sif "$BASE" sh -ec '
		mkdir /lab; touch /lab/roots /tmp/f; ln -s roots /lab/link; chown 5:6 /lab /tmp/f; chown -h 7:8 /lab/link
		cp -p /tmp/f /lab/copy; echo $(stat -c %u:%g /lab /lab/link /lab/copy)'
	prints '5/6 0/0 7/8 5/6' owners_in new.sif /lab /lab/{roots,link,copy}
	prints 5:6 without_scratch_attributes berth run -q --root --save next.sif new.sif sh -ec 'stat -c %u:%g /lab/copy; chown 0 /lab/copy'
	prints '5/6 0/0 7/8 0/6' owners_in next.sif /lab /lab/{roots,link,copy}
	printf 'FROM %s\nRUN mkdir /lab; chown 5:6 /lab\nUSER 7:8\nRUN touch /lab/made\n' "$BASE" >Dockerfile
	without_scratch_attributes berth build -q -o built.sif .
	prints '5/6 7/8' owners_in built.sif /lab /lab/made
	without_scratch_attributes sh -ec 'berth run -q --detach --name job --root --save late.sif "$0" sh -c "until test -e /done; do sleep 0.05; done" >/dev/null
		berth exec job sh -c "mkdir /lab; chown 5:6 /lab; touch /done" || test $? -gt 128
		until test -e late.sif; do sleep 0.05; done' "$BASE"
	prints 5/6 owners_in late.sif /lab
}

build_as() { # USER SCRIPT [WRAPPER...]
	printf 'FROM %s\nRUN %s\nUSER %s\nRUN %s\n' "$BASE" "$ACCOUNTS" "$1" "$2" >Dockerfile
	"${@:3}" berth build -q --no-cache -t image .
}

@test "USER takes names and numbers, with the image's groups and home" {
	local report='echo $(id -u; id -g; id -G) $HOME'
	prints '1000 1000 1000 50 /home/alice' build_as alice "$report"
	prints '1000 50 50 /home/alice' build_as 1000:lab "$report"
	prints '77 0 0 /' build_as 77 "$report"
	prints '77 88 88 /' build_as 77:88 "$report"
	run ! build_as bob true
	says 'USER bob' '/etc/passwd has no user bob'
	run ! build_as alice:staff true
	says '/etc/group has no group staff'
}

@test "without user notification, a USER step still runs as that user" {
	prints '1000 50' build_as alice:lab 'touch /new; echo $(id -u; id -g)' refuse seccomp 38
}

@test "paths are resolved in the same way without openat2" {
	prints '5 5' refuse openat2 38 berth run -q --no-keep --root "$BASE" sh -ec 'mkdir -p /a/b; ln -s /a/b /link; touch /link/f
		chown 5 /a/../link/f; echo $(stat -c %u /a/b/f; stat -L -c %u /dev/stdin </a/b/f)'
}
