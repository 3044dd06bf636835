"""The benchmarks of shared storage. slow-server stands for the file server."""
import os
import shlex
import shutil
import statistics
import sys
import time

from measure import shell, table

SERVERS = {"slow link": "500 110", "busy server": "2000 500"}  # microseconds, and MB/s
PROFILES = os.path.expanduser("~/.local/share/berth/profiles")
EPOCH = "sh -c 'find /datasets/{}/ -type f | shuf | xargs -P 4 -n 250 cat >/dev/null'"
PEAK = "; grep -lx berth-mount /proc/[0-9]*/comm | sed s/comm/status/ | xargs grep -h VmHWM"
WHOLE_FILE = """import concurrent.futures, mmap, os, sys
fd = os.open(sys.argv[1], os.O_RDONLY | os.O_DIRECT)
buffers = [mmap.mmap(-1, 1 << 20) for _ in range(16)]
def read(lane):
    for at in range(lane << 20, os.fstat(fd).st_size, 16 << 20):
        os.preadv(fd, [buffers[lane]], at)
import time; start = time.perf_counter()
list(concurrent.futures.ThreadPoolExecutor(16).map(read, range(16)))
print(time.perf_counter() - start)"""


def served(server, command):
    """Runs a command with the server newly mounted. Returns its output, and the server's counts."""
    program = os.path.dirname(shutil.which("berth")) + "/../tests/slow-server"
    output = shell(f"{program} store served {SERVERS[server]} counts sh -c {shlex.quote(command)}")
    requests, size, seconds = map(float, shell("cat counts").split())
    return output, (seconds, requests, size)


def timed(server, command):
    if server:
        return served(server, command)[1]
    start = time.perf_counter()
    shell(command)
    return time.perf_counter() - start, 0, 0


def cold(command, forget_profile=False):
    """Returns a contender that runs the command on a node with an empty cache."""
    def prepare():
        shell("[ ! -e cold ] || chmod -R u+w cold; rm -rf cold" + f" {PROFILES}" * forget_profile)
        return f"export BERTH_CACHE=$PWD/cold; {command}"
    return prepare


def compare(title, server, contenders, turns, local=()):
    """Prints a table, and returns the median seconds, requests and bytes of each contender."""
    results = {name: [] for name in contenders}
    for _ in range(turns):
        for name, command in contenders.items():
            # The server's own disk is not what is measured.
            shell("find store -type f -size +1M -exec cat {} + >/dev/null")
            command = command() if callable(command) else command
            results[name].append(timed(None if name in local else server, command))
    medians = {name: [statistics.median(column) for column in zip(*rows)]
               for name, rows in results.items()}
    table(title, {name: [row[0] for row in rows] for name, rows in results.items()},
          next(iter(contenders)),
          notes={name: f"{requests:,.0f} requests, {size / 1e6:.0f} MB"
                 for name, (_, requests, size) in medians.items() if requests})
    return medians


def images(directory, ours, theirs, job):
    """theirs is None without Apptainer."""
    os.makedirs("store", exist_ok=True)
    os.makedirs("served", exist_ok=True)
    shell(f"cp {ours} store/ours.sif" + (f"; cp {theirs} store/theirs.sif" if theirs else ""))
    local = f"berth run -q {directory} {job}"
    run = f"berth run served/ours.sif {job}"
    hot = f"export BERTH_CACHE=$PWD/hot; {run}"
    apptainer = f"apptainer --silent exec served/theirs.sif {job}"
    shell(f"{local}; rm -rf {PROFILES}")
    served("busy server", "BERTH_CACHE=$PWD/hot berth run served/ours.sif sh -c "
           + shlex.quote(f"sleep 15 & {job}; wait"))
    contenders = {"a local directory": local, "berth, image never run": cold(run, True),
                  "berth, cold node": cold(run), "berth, node with hot files": hot}
    if theirs:
        of_theirs = run.replace("ours.sif", "theirs.sif")
        contenders.update({"berth, Apptainer's SIF never run": cold(of_theirs),
                           "berth, cold node, Apptainer's SIF": cold(of_theirs),
                           "Apptainer": apptainer})
    for server in SERVERS:
        medians = compare(f"Python's imports, {server}", server, contenders, 5,
                          ["a local directory"])
    print("\n1,000 nodes that start together ask one server for")
    for name, (_, requests, size) in medians.items():
        if requests:
            print(f"  {name:40}{requests * 1000:12,.0f} requests {size / 1e6:6.0f} GB")

    def sixteen(command):
        return f"for i in $(seq 16); do ({command}) & pids=\"$pids $!\"; done; " \
            "for pid in $pids; do wait $pid || exit; done"

    compare("16 jobs of those imports at once, busy server", "busy server", {
        "a local directory": sixteen(local), "berth, cold node": cold(sixteen(run)),
        "berth, node with hot files": sixteen(hot),
        **({"Apptainer": sixteen(apptainer)} if theirs else {})}, 1, ["a local directory"])
    print_peak("imports", cold(f"berth run served/ours.sif sh -c {shlex.quote(job + PEAK)}"))


def hot_files(directory, ours, job):
    os.makedirs("store", exist_ok=True)
    local, hot = f"berth run -q {directory}", f"BERTH_CACHE=$PWD/hot-local berth run {ours}"
    shell(f"{local} {job}; {hot} sh -c " + shlex.quote(f"sleep 15 & {job}; wait"))
    compare("Python's imports, with the SIF in the page cache", None,
            {"a local directory": f"{local} {job}", "berth, node with hot files": f"{hot} {job}"},
            15)


def print_peak(task, contender):
    peaks = [int(line.split()[1]) for line in served("busy server", contender())[0].splitlines()]
    print(f"\nberth-mount's peak memory for {task}, cold node: {sum(peaks) * 1024 / 1e6:.0f} MB")


def datasets(directory, source, has_apptainer):
    os.makedirs("store/datasets")
    os.makedirs("served", exist_ok=True)
    shell("export BERTH_DATASETS=$PWD/store/datasets; "
          f"berth dataset publish plain {source}; berth dataset publish --pack packed {source}; "
          f"cp -r {source} store/datasets/by-hand")
    pack = "served/datasets/packed/packed.squashfs"

    def epoch(name, option="", place="served"):
        return (f"BERTH_DATASETS=$PWD/{place}/datasets berth run -q {option} --dataset {name} "
                f"{directory} {EPOCH.format(name)}")

    for server in SERVERS:
        limit = statistics.median(
            float(served(server, f"{sys.executable} -c {shlex.quote(WHOLE_FILE)} {pack}")[0])
            for _ in range(3))
        contenders = {"plain, on the local disk": epoch("plain", place="store"),
                      "packed, first epoch": cold(epoch("packed")),
                      "packed, a later job": f"export BERTH_CACHE=$PWD/cold; {epoch('packed')}"}
        if has_apptainer:
            contenders["Apptainer, packed"] = (
                f"apptainer --silent exec -B {pack}:/datasets/packed:image-src=/ {directory} "
                + EPOCH.format("packed"))
        medians = compare(f"One epoch of a pack, {server}", server, contenders, 5,
                          ["plain, on the local disk"])
        best = limit + medians["plain, on the local disk"][0]
        print(f"  The link's limit is {limit:.2f} s. The first epoch takes "
              f"{medians['packed, first epoch'][0] / best:.2f}x that and a local epoch.")
        compare(f"One epoch of a plain dataset, {server}", server, {
            "from the server": cold(epoch("plain")),
            "--stage, put there by hand": cold(epoch("by-hand", "--stage")),
            "--stage, published": cold(epoch("plain", "--stage")),
            "--stage, published, a later job":
                f"export BERTH_CACHE=$PWD/cold; {epoch('plain', '--stage')}"}, 3)
    print_peak("a pack", cold(epoch("packed")[:-1] + PEAK + "'"))
