#!/bin/bash
# nfs-calls.sh IMAGE: in the guest, the NFS calls of a job that reads 20,000 small files in random order.
set -euo pipefail
export BERTH_CACHE=/mnt/scratch/cache
cd /mnt/scratch

calls() {
	nfsstat --client --rpc | awk '$1 ~ /^[0-9]+$/ { print $1 }'
}

python3 -c 'import os, random
names = [f"{number // 1000}/{number}.jpeg" for number in range(20000)]
for name in names:
    os.makedirs("source/" + os.path.dirname(name), exist_ok=True)
    open("source/" + name, "wb").write(os.urandom(4000))
random.Random(1).shuffle(names)
open("order", "w").write("\n".join(names))'
# The files are written on the server's own disk, so that the client has cached none of them.
mkdir export/tester/datasets
BERTH_DATASETS=export/tester/datasets berth dataset publish -q plain source
BERTH_DATASETS=export/tester/datasets berth dataset publish -q --pack packed source

printf '\nNFS 4.2 calls of a job that reads 20,000 files of 4 kB\n'
# Packed first: the client goes on returning delegations after a job that opened many files.
for name in packed plain; do
	before=$(calls)
	bytes=$(BERTH_DATASETS=/mnt/nfs4/tester/datasets berth run --dataset $name "$1" sh -c "(cd /datasets/$name && xargs cat) <order | wc -c")
	((bytes == 80000000))
	printf '  %-40s%d\n' $name $(($(calls) - before))
done
