#!/bin/bash
# demo.sh BUILD: makes a small image and a dataset, and runs job.sh on them. All goes in BUILD/demo.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
build=$(realpath "$1")
demo=$build/demo
export PATH=$build/bin:$PATH BERTH_CACHE=$demo/cache BERTH_DATASETS=$demo/datasets

show() {
	printf '\n$ %s\n' "$*"
	"$@"
}

rm -rf "$demo"
mkdir -p "$demo"/{job,datasets/weather}
"$here/../fixtures/busybox-root.sh" "$demo/root"
printf '%s\n' oslo,2 oslo,6 rome,15 rome,19 >"$demo/datasets/weather/readings.csv"
cp "$here/job.sh" "$demo/job"
cd "$demo/job"

show berth pull -o ../busybox.sif ../root
show cat job.sh
show berth run --time 1m --report report.json ../busybox.sif job.sh
show cat means.txt
show head -n 6 report.json
