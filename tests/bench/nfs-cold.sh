#!/bin/bash
# nfs-cold.sh ROOT: in the guest, a job that reads 600 scattered files of a SIF on real NFS.
set -euo pipefail
export HOME=/mnt/nfs4/tester
cd /mnt/scratch

cp -a "$1" root
python3 -c 'import os, random
os.mkdir("root/files")
for number in range(1200):
    open(f"root/files/{number}", "wb").write(os.urandom(32768) * 4)
open("order", "w").write("\n".join(f"/files/{n}" for n in random.Random(1).sample(range(1200), 600)))'
BERTH_CACHE=$PWD/first berth pull -q -o export/tester/image.sif ./root

calls() {
	nfsstat --client --rpc | awk '$1 ~ /^[0-9]+$/ { print $1 }'
}

measure() { # TITLE CACHE
	local before
	BERTH_CACHE=$PWD/$2 berth run --dry-run ~/image.sif true >/dev/null
	dd if="$HOME/image.sif" iflag=nocache count=0 status=none
	before=$(calls)
	BERTH_CACHE=$PWD/$2 /usr/bin/time -f %e -o seconds berth run ~/image.sif sh -c 'xargs cat <order >/dev/null'
	printf '  %-40s%8s s%8d calls\n' "$1" "$(<seconds)" $(($(calls) - before))
}

printf '\nA job that reads 600 files of a SIF, on NFS 4.2 with a round trip of 20 ms\n'
measure 'image never run' first
measure 'cold node' second
BERTH_CACHE=$PWD/third berth warm -q ~/image.sif
measure 'node with hot files' third
