#!/bin/bash
# run.sh BUILD SECONDS [TARGET...]: each fuzzer for that much CPU time, as an ordinary user.
# Its corpus is kept in BUILD/fuzz/corpus, and an input that it fails on goes to BUILD/fuzz/findings.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tests/sandbox.bash

build=$1 seconds=$2 targets=("${@:3}")
((${#targets[@]})) || mapfile -t targets < <(basename -s .c tests/fuzz/targets/*.c)
make_work_directory
copy_build "$build" "$WORK/build"
mkdir -p "$build"/fuzz/{corpus,findings}
cp -r tests "$build"/fuzz/{fuzzers,corpus} "$WORK"
tests/node/node.sh build "$WORK/node" amd xilinx nvidia rdma nec
make_testers_directory "$WORK"/{fixtures,seeding,findings,stage}
chmod -R a+rX "$WORK"
chmod -R a+w "$WORK/corpus"
settings=(PATH="$WORK/build/bin:/usr/bin:/bin" HOME="$WORK/seeding" BERTH_CACHE="$WORK/seeding/cache"
	PYTHONPATH="$WORK/tests/fixtures" ASAN_OPTIONS=detect_leaks=0:quarantine_size_mb=32)
as_tester env -i "${settings[@]}" "$WORK/tests/fixtures/build.sh" "$WORK/fixtures"
as_tester env -i -C "$WORK/seeding" "${settings[@]}" python3 -B "$WORK/tests/fuzz/seeds.py" "$WORK"/{corpus,fixtures,node}

cpu_seconds_of_children() { # PID
	awk -v hertz="$(getconf CLK_TCK)" '{ print int(($16 + $17) / hertz) }' "/proc/$1/stat"
}

# Runs a fuzzer on the simulated node, without a network, in a directory in memory.
one_round() { # TARGET SECONDS
	# shellcheck disable=SC2016 # the inner shell expands them
	as_tester env -i "${settings[@]}" unshare --map-root-user --mount --net sh -ec '
		"$0/tests/node/node.sh" mount "$0/node" "$0/stage"
		mount -t tmpfs -o size=256m fuzzing "$0/stage" && cd "$0/stage" && exec "$@"' "$WORK" \
		"$WORK/fuzzers/$1" "$WORK/corpus/$1" -artifact_prefix="$WORK/findings/$1-" -max_total_time="$2" \
		-timeout=20 -rss_limit_mb=2048 -malloc_limit_mb=512 -print_final_stats=1
}

fuzz() { # TARGET
	local self=$BASHPID log=$WORK/$1.log used=0 verdict=ok
	while ((used < seconds)) && [[ $verdict == ok ]]; do
		one_round "$1" $((seconds - used)) &>>"$log" || verdict='not ok'
		used=$(cpu_seconds_of_children "$self")
	done
	echo "$verdict - $1: $used s, $(awk '/^stat::number_of_executed_units/ { sum += $2 } END { print sum + 0 }' "$log") inputs," \
		"$(grep -o 'cov: [0-9]*' "$log" | cut -d ' ' -f 2 | sort -n | tail -n 1) edges"
	[[ $verdict == ok ]] || tail -n 70 "$log" | grep -E 'rror|ERROR|Assert|^ +#[0-9] |Test unit' | sed 's/^/# /'
}

for target in "${targets[@]}"; do
	(($(jobs -rp | wc -l) < $(nproc))) || wait -n || true
	fuzz "$target" &
done | tee "$WORK/results"
cp -r "$WORK"/{corpus,findings} "$build/fuzz"
summarise "$WORK/results"
