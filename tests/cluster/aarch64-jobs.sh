# shellcheck shell=sh
# What the ordinary user of aarch64.sh's guest tries.
export PATH=/opt/bin:/bin
count=0

prints() { # TITLE TEXT COMMAND...
	title=$1 wanted=$2 count=$((count + 1))
	shift 2
	got=$("$@" 2>&1)
	if [ "$got" = "$wanted" ]; then echo "ok $count $title"; else echo "not ok $count $title: $got"; fi
}

mkdir -p root/bin root/etc job
cp /bin/busybox root/bin
for name in $(busybox --list); do ln -s busybox "root/bin/$name" 2>/dev/null; done
echo NAME=busybox >root/etc/os-release
tar -czf root.tar.gz -C root .
cd job && cp /opt/job.sh . || exit

prints 'a job from a tarball' aarch64 berth run -q ../root.tar.gz uname -m
prints 'a SIF is written' '' berth pull -q -o ../image.sif ../root.tar.gz
prints 'the main job from that SIF' "I am tester, in NAME=busybox, in $PWD" berth run --report report ../image.sif job.sh
prints 'it was mounted, and read its dataset' 'mounted oslo 4' echo "$(grep -o mounted report) $(cat means.txt)"
prints 'the filter is on' "$(printf 'Seccomp:\t2')" berth run ../image.sif grep Seccomp: /proc/self/status
# This guest has no file system that can record owners, and berth warns of that.
as_other_user() {
	berth run -q --root ../image.sif sh -c "echo user:x:7:7::/:/bin/sh >>/etc/passwd; su user -c '$1'" 2>/dev/null
}
prints 'root is emulated' '7 7' as_other_user '(id -u; stat -c %u .) | xargs'
prints 'the time limit' 124 sh -c 'berth run --time 1s ../image.sif sleep 600 2>/dev/null; echo $?'
echo "1..$count"
