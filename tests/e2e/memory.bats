#!/usr/bin/env bats
# The memory limit, where berth's own watchdog enforces it.
source "$BATS_TEST_DIRNAME/helpers.bash"

# Each job below would go on for this long and end with 0, were it not killed.
HOLD=20
FILL='dd if=/dev/zero bs=1M count=100 status=none of'

with_own_shm() {
	on_host 'mount -t tmpfs none /dev/shm' "$@"
}

@test "over its memory, summed over its processes, the job is killed with 137" {
	run -137 berth run --memory 100m --report report "${HOSTLIKE[@]}" sh -c "$(hog 70) & $(hog 70); wait"
	says 'killed at 100.0 MiB, the limit from --memory'
	prints 'memory-limit true' jq -r '"\(.ended_by) \(.peak_memory_bytes > 104857600)"' report
}

@test "shared pages count once, and the page cache not at all" {
	prints '' berth run --memory 100M "${HOSTLIKE[@]}" python3 -c 'import mmap, os, time
shared = b"x" * (50 << 20)
with open("/tmp/big", "w+b") as file:
    file.truncate(200 << 20)
    mapped = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
sum(mapped[i] for i in range(0, len(mapped), 4096))
os.fork(), os.fork()
time.sleep(1)'
}

@test "forked workers that outgrow the limit after a quiet start are killed, even by copy-on-write" {
	local growth
	for growth in 'more = b"x" * (10 << 20)' 'data[:10 << 20:4096] = bytes(2560)'; do
		run -137 berth run --memory 300M "${HOSTLIKE[@]}" python3 -c "import os, time
data = bytearray(b'x') * (150 << 20)
for _ in range(5): os.fork()
time.sleep(1.5)
$growth
time.sleep($HOLD)"
	done
}

@test "files in berth's own tmpfs, in a memfd, held in /dev/shm, or in a scratch in memory count" {
	run -137 berth run --memory 64M "$BASE" sh -c "$FILL=/dev/x; sleep $HOLD"
	run -137 berth run --memory 64M --unshare ipc "$BASE" sh -c "$FILL=/dev/shm/x; sleep $HOLD"
	run -137 berth run --memory 64M "${HOSTLIKE[@]}" python3 -c "import os, time
fd = os.memfd_create('x')
for _ in range(100): os.write(fd, bytes(1 << 20))
time.sleep($HOLD)"
	run -137 with_own_shm berth run --memory 64M "$BASE" sh -c "exec 3>/dev/shm/x; $FILL=/dev/shm/x; sleep $HOLD"
	BERTH_SCRATCH=/dev/shm run -137 with_own_shm berth run --memory 64M "$BASE" sh -c "$FILL=/tmp/x; sleep $HOLD"
}

@test "a file in memory that is both open and mapped counts once, and one from before the job not at all" {
	prints '' berth run --memory 100M "${HOSTLIKE[@]}" python3 -c 'import mmap, os, time
fd = os.memfd_create("x")
for _ in range(60): os.write(fd, bytes(1 << 20))
mapped = mmap.mmap(fd, 0)
sum(mapped[i] for i in range(0, len(mapped), 4096))
os.fork()
time.sleep(1)'
	prints '' on_host "mount -t tmpfs none /dev/shm; $FILL=/dev/shm/old; touch -d yesterday /dev/shm/old" \
		berth run --memory 64M "$BASE" sh -c 'exec 3</dev/shm/old; sleep 1'
}

@test "the limit holds where the kernel lists no children" {
	mkdir "$T/empty"
	run -137 on_host "mount --bind $T/empty /proc/\$\$/task/\$\$" \
		berth run --memory 100M "${HOSTLIKE[@]}" sh -c "$(hog 70 $HOLD) & $(hog 70 $HOLD); wait"
}
