#!/bin/bash
# slurm.sh DIR COMMAND...: runs COMMAND as an ordinary user in a real Slurm cluster of one node.
# It needs root. The cluster lives in namespaces of its own and ends with the command. It touches
# no cgroup, so Slurm hands limits over but does not enforce them.
set -euo pipefail

if [[ $$ != 1 ]]; then
	exec unshare --net --mount --pid --uts --ipc --fork --kill-child --mount-proc "$0" "$@"
fi
dir=$1 uid=${CLUSTER_UID:-4244}
shift
umask 022
rm -rf "$dir"
mkdir -p "$dir"/{state,spool}
cd "$dir"

{ cat /etc/passwd && echo "tester:*:$uid:$uid::/nonexistent:/bin/bash"; } >passwd
{ cat /etc/group && echo "tester:x:$uid:"; } >group
printf '127.0.0.1 localhost\n127.0.0.2 head n1\n' >hosts
for file in passwd group hosts; do mount --bind $file /etc/$file; done
mount -t tmpfs -o mode=755 tmpfs /run
mount -t tmpfs -o mode=755 tmpfs /etc/slurm
findmnt -rn -t cgroup,cgroup2 -o TARGET | xargs -r -n 1 mount -o remount,bind,ro
hostname head
ip link set lo up
ip addr add 192.0.2.1/32 dev lo # getaddrinfo(AI_ADDRCONFIG) ignores 127.0.0.1

cat >/etc/slurm/slurm.conf <<END
ClusterName=test
SlurmctldHost=head(127.0.0.1)
SlurmUser=root
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
DefMemPerCPU=400
MpiDefault=none
NodeName=n1 NodeHostname=head NodeAddr=127.0.0.1 CPUs=2 CoresPerSocket=2 RealMemory=2000
PartitionName=main Nodes=n1 Default=YES MaxTime=INFINITE State=UP
END
echo CgroupPlugin=cgroup/v1 >/etc/slurm/cgroup.conf

await() {
	for _ in $(seq 300); do
		if eval "$1" &>/dev/null; then return; fi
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
slurmd -D -N n1 &>slurmd.log &
await 'sinfo -h -t idle -o %D | grep 1'
setpriv --reuid "$uid" --regid "$uid" --clear-groups "$@"
