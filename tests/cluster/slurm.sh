#!/bin/bash
# slurm.sh DIR PREFIX COMMAND...: runs COMMAND as an ordinary user in a real Slurm cluster of two
# or three nodes, with the SPANK plugin of the berth in PREFIX. It needs root. The cluster lives in namespaces
# of its own and ends with the command. Only in the guest does Slurm enforce limits, by cgroups.
set -euo pipefail

if [[ $$ != 1 ]]; then
	exec unshare --net --mount --pid --uts --ipc --fork --kill-child --mount-proc "$0" "$@"
fi
dir=$1 prefix=$2 uid=4244 here=$(dirname "$(realpath "$0")")
shift 2
umask 022
rm -rf "$dir"
mkdir -p "$dir"/{state,spool/n1,spool/n2,spool/n3,stage}
cd "$dir"

{ cat /etc/passwd && echo "tester:*:$uid:$uid::/nonexistent:/bin/bash"; } >passwd
{ cat /etc/group && echo "tester:x:$uid:"; } >group
printf '127.0.0.1 localhost\n127.0.0.2 head n1 n2\n' >hosts
for file in passwd group hosts; do mount --bind $file /etc/$file; done
mount -t tmpfs -o mode=755 tmpfs /run
mount -t tmpfs -o mode=755 tmpfs /etc/slurm
mount -t tmpfs tmpfs /dev/shm
mount -t tmpfs tmpfs /tmp
[[ ! -e ../fuse || ! -e /dev/fuse ]] || mount --bind ../fuse /dev/fuse
# No driver has this major number: open gives ENXIO, or EPERM where a cgroup denies it.
mknod -m 666 /run/gpu0 c 60 0
mknod -m 666 /run/gpu1 c 60 1
mknod -m 666 /run/fpga0 c 60 2
mknod -m 666 /run/fpga1 c 60 3
hostname head
ip link set lo up
ip addr add 192.0.2.1/32 dev lo # getaddrinfo(AI_ADDRCONFIG) ignores 127.0.0.1

tracking=linuxproc tasks=task/none constrain=no plugin=cgroup/v1
if grep -qw throwaway_guest /proc/cmdline; then
	tracking=cgroup tasks=task/cgroup,task/affinity constrain=yes
	if [[ -e /sys/fs/cgroup/cgroup.controllers ]]; then
		plugin=cgroup/v2
		mkdir -p /sys/fs/cgroup/system.slice
		# With memory last in the list, Slurm 22.05 does not find it.
		echo '+cpu +cpuset +memory +pids' >/sys/fs/cgroup/system.slice/cgroup.subtree_control
	fi
else
	# Later releases want a cgroup even when they are to constrain nothing.
	[[ $(slurmd -V) == *' 2'[0-3].* ]] || plugin=disabled
	findmnt -rn -t cgroup,cgroup2 -o TARGET | xargs -r -n 1 mount -o remount,bind,ro
fi

cat >/etc/slurm/slurm.conf <<END
ClusterName=test
SlurmctldHost=head(127.0.0.1)
SlurmUser=root
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool/%n
SlurmdPidFile=/run/slurmd-%n.pid
MailProg=/bin/true
ProctrackType=proctrack/$tracking
TaskPlugin=$tasks
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
GresTypes=gpu,fpga
DefMemPerCPU=400
MpiDefault=none
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
MessageTimeout=60
NodeName=DEFAULT CPUs=2 CoresPerSocket=2 RealMemory=2000 Gres=gpu:2
NodeName=n1 NodeHostname=head NodeAddr=127.0.0.1 Port=17001
NodeName=n2 NodeHostname=head NodeAddr=127.0.0.1 Port=17002 Features=fast
PartitionName=main Nodes=n1,n2 Default=YES MaxTime=INFINITE State=UP
PartitionName=urgent Nodes=n1 MaxTime=INFINITE State=UP PriorityTier=2
PartitionName=other Nodes=n2 MaxTime=INFINITE State=UP
END
# A third node is the simulated one, with its FPGAs.
simulated=$(realpath -m ../nodes/main)
[[ ! -e $simulated ]] || cat >>/etc/slurm/slurm.conf <<END
NodeName=n3 NodeHostname=head NodeAddr=127.0.0.1 Port=17003 Gres=gpu:2,fpga:alveo_u55c:1,fpga:vck5000:1
PartitionName=cards Nodes=n3 MaxTime=INFINITE State=UP
END
cat >/etc/slurm/cgroup.conf <<END
CgroupPlugin=$plugin
IgnoreSystemd=yes
ConstrainCores=$constrain
ConstrainRAMSpace=$constrain
ConstrainSwapSpace=$constrain
ConstrainDevices=$constrain
END
cat >/etc/slurm/gres.conf <<END
NodeName=n[1-3] Name=gpu File=/run/gpu[0-1]
NodeName=n3 Name=fpga Type=alveo_u55c File=/run/fpga0
NodeName=n3 Name=fpga Type=vck5000 File=/run/fpga1
END
echo "required $prefix/lib/berth/spank_berth.so" >/etc/slurm/plugstack.conf

await() {
	for _ in $(seq 900); do
		if eval "$1" &>/dev/null; then return; fi
		kill -0 $! || break
		sleep 0.1
	done
	tail ./*.log >&2
	return 1
}

mkdir /run/munge
(umask 077 && head -c 128 /dev/urandom >munge.key)
munged -F -f --key-file=munge.key --seed-file=/run/munge/seed --pid-file=/run/munge/pid &>munged.log &
await 'munge -n'
slurmctld -D -c &>slurmctld.log &
await 'scontrol ping | grep UP'
# A shell makes its background commands ignore INT and QUIT, and Slurm 26.05 passes that on to jobs.
slurmd=(env --default-signal slurmd -D -N)
"${slurmd[@]}" n1 &>n1.log &
"${slurmd[@]}" n2 &>n2.log &
if [[ -e $simulated ]]; then
	# shellcheck disable=SC2016 # the inner shell expands them
	unshare --mount sh -ec '"$1" mount "$2" stage; shift 2; exec "$@"' - "$here/../node/node.sh" "$simulated" "${slurmd[@]}" n3 &>n3.log &
fi
await '! sinfo -h -o %T | grep -vx idle && scontrol ping | grep UP'
setpriv --reuid "$uid" --regid "$uid" --clear-groups "$@"
