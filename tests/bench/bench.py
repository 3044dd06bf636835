"""bench.py REFERENCE_LAYOUT [SECTION...]: see berth-performance(7)."""
import atexit
import functools
import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
import time

import builds
import history
import layouts
import peers
import storage
from measure import cpu_seconds, crowds, once, shell, starts, table

LAYOUT = sys.argv[1]
IMAGE = f"{LAYOUT}:torch"
IMPORT = "python3 -c 'import torch,pandas,sklearn,scipy.stats'"
HAS_APPTAINER = shutil.which("apptainer")
os.environ.update(BERTH_CACHE=os.path.abspath("cache"), APPTAINER_TMPDIR=os.getcwd(),
                  APPTAINER_SILENT="1", APPTAINER_DISABLE_CACHE="1",
                  XDG_RUNTIME_DIR=os.getcwd())


def tar_command(directory):
    layers = json.loads(shell(f"skopeo inspect --raw oci:{IMAGE}"))["layers"]
    return f"mkdir {directory}" + "".join(
        f" && tar -xzf {LAYOUT}/blobs/sha256/{layer['digest'][7:]} -C {directory} --exclude ./dev/*"
        for layer in layers)


@functools.cache
def registry():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    with open("registry.yml", "w") as file:
        json.dump({"version": 0.1, "http": {"addr": address},
                   "storage": {"filesystem": {"rootdirectory": os.path.abspath("registry")}}}, file)
    server = subprocess.Popen(["docker-registry", "serve", "registry.yml"],
                              stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    atexit.register(server.kill)
    shell(f"curl -s --retry 20 --retry-connrefused http://{address}/v2/")
    shell(f"skopeo copy --dest-tls-verify=false oci:{IMAGE} docker://{address}/torch:latest")
    return f"{address}/torch:latest"


def apptainer_pull():
    return f"apptainer pull --force --no-https apptainer.sif docker://{registry()}"


def have(path, command):
    if not os.path.exists(path):
        shell(command)
    return path


def directory():
    return have("root", tar_command("root"))


def berth_sif():
    return have("berth.sif", f"berth pull -o berth.sif {IMAGE}")


def on_sifs(command):
    """Apptainer comes first, as the baseline, if it is there."""
    ours = {"berth, its own SIF": f"berth run {berth_sif()} {command}"}
    if not HAS_APPTAINER:
        return ours
    theirs = have("apptainer.sif", apptainer_pull())
    return {"Apptainer, its own SIF": f"apptainer --silent exec {theirs} {command}",
            "berth, Apptainer's SIF": f"berth run {theirs} {command}", **ours}


def megabytes(path):
    return f"SIF of {os.path.getsize(path) / 1e6:.0f} MB"


def fetch():
    """Nothing is deleted in between: ext4 is slow to make files after many have gone."""
    contenders = {
        "tar -xzf of each layer": lambda to: tar_command(to),
        "berth, layout to running job": lambda to: f"BERTH_CACHE={to} berth run {IMAGE} true",
        "berth, registry to running job":
            lambda to: f"BERTH_CACHE={to} berth run {registry()} true",
        "berth, registry to SIF": lambda to: f"berth pull -o berth.sif {registry()}",
    }
    slow = {
        "podman pull": lambda to: f"podman --root $PWD/{to} --runroot $PWD/{to}.run "
        "--storage-driver overlay --storage-opt overlay.ignore_chown_errors=true "
        f"--cgroup-manager cgroupfs pull -q --tls-verify=false {registry()}",
    }
    if HAS_APPTAINER:
        slow["Apptainer, registry to SIF"] = lambda to: apptainer_pull()
    times, peaks = {}, {}
    for turn, group in enumerate([contenders] * 3 + [slow]):
        for index, (name, command) in enumerate(group.items()):
            words = command(f"fetched{turn}.{index}")
            seconds, peak = once(words, "registry" if registry() in words else LAYOUT)
            times.setdefault(name, []).append(seconds)
            peaks[name] = max(peaks.get(name, 0), peak)
    notes = {name: f"{peak:.0f} MB of memory" for name, peak in peaks.items()}
    for name, path in (("berth", "berth.sif"), ("Apptainer", "apptainer.sif")):
        if os.path.exists(path):
            notes[f"{name}, registry to SIF"] += f", {megabytes(path)}"
    table("First use of the reference image", times, "tar -xzf of each layer", notes=notes)
    shell("kill $(cat libpod/tmp/pause.pid) || true")  # podman leaves it running
    shell("chmod -R u+rwX fetched*; rm -rf fetched*")


def bubblewrap():
    here = os.getcwd()
    return (f"bwrap --unshare-user --overlay-src {directory()} --tmp-overlay / --dev /dev "
            f"--bind /proc /proc --bind /sys /sys --bind {here} {here}")


def start():
    shell(f"berth run --detach --name benchmark {IMAGE} sleep 600")
    table("A warm start of true", starts({
        "bubblewrap, overlay root": f"{bubblewrap()} true",
        "Charliecloud, read-only root": "ch-run root -- true",
        "berth": f"berth run -q {IMAGE} true",
        "berth, with a memory limit": f"berth run -q --memory 4G {IMAGE} true",
        "berth exec, in a running job": "berth exec benchmark true",
    }, 1000, 20), "bubblewrap, overlay root", "ms")
    shell("berth stop benchmark")
    commands = on_sifs("true")
    # A job that lasts a moment leaves its files on the node.
    shell(f"cp {berth_sif()} used.sif; berth run used.sif sh -c '/bin/true; sleep 2'")
    commands["berth, its own SIF, with hot files"] = "berth run used.sif true"
    table("true from a SIF", starts(commands, 200, 10), next(iter(commands)), "ms")


def devices():
    node = os.path.join(os.path.dirname(__file__), "../node/node.sh")
    if not os.environ.get("SIMULATED"):
        shell(f"{node} build node amd xilinx rdma && mkdir stage")
        subprocess.run(["unshare", "-rm", "sh", "-ec", f"{node} mount node stage; exec unshare -U "
                        f"--map-user {os.getuid()} --map-group {os.getgid()} \"$@\"", "-", "env",
                        "SIMULATED=1", sys.executable, "-B", __file__, LAYOUT, "devices"],
                       check=True)
        return
    for image in (IMAGE, berth_sif()):
        table(f"true on the simulated node, from {os.path.basename(image)}", starts({
            name: f"berth run -q {options} {image} true" for name, options in (
                ("no hook", "--device rdma/hca=none"),
                ("two GPUs", "--device rdma/hca=none --gpus all"),
                ("and two FPGAs, with the host's XRT",
                 "--device rdma/hca=none --gpus all --fpgas all"),
                ("and InfiniBand", "--gpus all --fpgas all"))
        }, 500, 20), "no hook", "ms")
    print("\nThe share of a core that berth and its hooks take beside a job, over 30 s")
    for title, options in (("no GPU", ""), ("two GPUs, whose usage is sampled", "--gpus all")):
        job = subprocess.Popen(shlex.split(f"berth run -q {options} {IMAGE} sleep 33"))
        time.sleep(2)
        pids = [job.pid, *shell(f"pgrep -P {job.pid}").split()]
        before = sum(map(cpu_seconds, pids))
        time.sleep(30)
        print(f"  {title:60}{(sum(map(cpu_seconds, pids)) - before) / 30:8.3%}")
        if job.wait():
            raise RuntimeError("the job failed")


def ranks():
    """Each rank gets the variables that srun would give it."""
    def step(turn):
        return [{"SLURM_JOB_ID": "1", "SLURM_STEP_ID": str(turn), "SLURM_LOCALID": str(rank),
                 "SLURM_STEP_TASKS_PER_NODE": "64"} for rank in range(64)]

    commands = {"64 bubblewraps": f"{bubblewrap()} true", "berth": f"berth run -q {IMAGE} true",
                "berth, from a SIF": f"berth run -q {berth_sif()} true"}
    table("64 ranks, from the first start to the last exit", crowds(commands, step, 30),
          "64 bubblewraps", "ms")


def mpi():
    os.makedirs("hostlike", exist_ok=True)
    shell("for name in bin lib lib64; do ln -sfn usr/$name hostlike/$name; done")
    shutil.copy(os.path.dirname(shutil.which("berth")) + "/../tests/mpi-exchange", ".")
    mpirun = ("mpirun.openmpi -n 2 --oversubscribe --bind-to hwthread --mca oob_tcp_if_include lo "
              "--mca pml ob1 --mca btl self,vader --mca btl_vader_single_copy_mechanism cma")
    ways = {"bare": "", "berth": "berth run -q -b /usr:/usr:ro -b /etc:/etc:ro ./hostlike"}
    for title, size, rounds in (("8 bytes", 8, 5000), ("4 MiB", 4 << 20, 4)):
        times = {name: [] for name in ways}
        for _ in range(91):
            for name, way in ways.items():
                output = shell(f"{mpirun} {way} ./mpi-exchange {size} {rounds}")
                times[name].append(float(output.split()[1]) / 1e6)
        table(f"One way between two MPI ranks, {title}", times, "bare", "us")


def watchdog():
    print("\nThe watchdog's share of a core, over 30 s")
    for title, script, limit in (
            ("100 small processes", "for i in $(seq 100); do sleep 35 & done; echo; wait", "1G"),
            ("100 that share 100 MB, over the limit if each counted it", "python3 -c '"
             "import os, time; x = bytes([1]) * 100_000_000; all(os.fork() for _ in range(99)) and "
             "print(flush=True); time.sleep(35)'", "1G")):
        with open("watchdog.json", "w") as config:
            config.write('{"make_cgroups": false}')
        job = subprocess.Popen(["berth", "run", "-q", "--memory", limit, "--report", "report",
                                IMAGE, "sh", "-c", script], stdout=subprocess.PIPE,
                               env={**os.environ, "BERTH_CONFIG": "watchdog.json"})
        job.stdout.readline()
        before = cpu_seconds(job.pid)
        time.sleep(30)
        print(f"  {title:60}{(cpu_seconds(job.pid) - before) / 30:7.2%}")
        if job.wait():
            raise RuntimeError("the job failed")


def read():
    """find reads no file, so hot files do not help it."""
    commands = {"a plain directory": f"berth run -q {directory()} find /usr",
                **on_sifs("find /usr")}
    table("find /usr", starts(commands, 7, 1), "a plain directory")


def memory():
    print("\nPrivate memory beside a job that has imported torch and read all of /usr/lib")
    for image in (IMAGE, berth_sif()):
        job = subprocess.Popen(["berth", "run", "-q", image, "sh", "-c",
                                f"{IMPORT}; tar -c /usr/lib 2>/dev/null | wc -c; read x"],
                               stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        job.stdout.readline()
        for pid in [job.pid, *shell(f"pgrep -P {job.pid} berth-mount || true").split()]:
            kilobytes = shell(f"awk '/^Private/ {{ sum += $2 }} END {{ print sum }}' "
                              f"/proc/{pid}/smaps_rollup")
            name = shell(f"cat /proc/{pid}/comm").strip() + ", " + os.path.basename(image)
            print(f"  {name:40}{int(kilobytes) * 1024 / 1e6:7.1f} MB")
        job.communicate(b"\n")


def workflow():
    """Times the same commands with Apptainer's directory, and then berth's, first on PATH."""
    if not HAS_APPTAINER:
        return
    image = os.path.abspath(have("apptainer.sif", apptainer_pull()))
    places = {"Apptainer": os.path.dirname(HAS_APPTAINER),
              "berth": os.path.dirname(shutil.which("berth")) + "/../libexec/berth/compat"}
    table("apptainer exec IMAGE.sif true", starts({
        name: f"{place}/apptainer --silent exec {image} true" for name, place in places.items()
    }, 200, 10), "Apptainer", "ms")
    with open("Snakefile", "w") as file:
        file.write('rule all:\n  input: expand("task/{n}", n=range(100))\nrule task:\n'
                   f'  output: "task/{{n}}"\n  container: "{image}"\n  shell: "date >{{output}}"\n')
    command = "snakemake --quiet all --cores 2 --forceall"
    table("Snakemake, 100 short tasks", starts({
        **{name: f"env PATH={place}:{os.environ['PATH']} {command} --use-singularity"
           for name, place in places.items()}, "no container": command,
    }, 3, 1), "Apptainer")


def build():
    """Builds from the registry, with nothing cached. The memory is that of the largest process."""
    shell(f"{os.path.dirname(__file__)}/../fixtures/apt-repository.sh repository 1")
    with open("one.def", "w") as file:
        file.write(f"Bootstrap: docker\nFrom: {registry()}\n%files\nrepository /opt\n%post\n"
                   "echo 'deb [trusted=yes] file:/opt/repository ./' >/etc/apt/sources.list\n"
                   "apt-get update && apt-get install -y service\n")
    commands = {"berth": "BERTH_CACHE=building berth build built.sif one.def"}
    if HAS_APPTAINER:
        commands = {"Apptainer": "apptainer build --force --no-https --ignore-subuid "
                    "apptainer-built.sif one.def", **commands}
    results = {name: once(command, "registry") for name, command in commands.items()}
    table("Building the reference image with one more package",
          {name: [seconds] for name, (seconds, _) in results.items()}, next(iter(results)),
          notes={name: f"{peak:.0f} MB of memory" for name, (_, peak) in results.items()})
    shell("berth run built.sif service-version; rm -rf building *built.sif")


def dockerfile():
    builds.run(IMAGE)


def make_files(top, count, size):
    for number in range(count):
        os.makedirs(f"{top}/{number // 1000}", exist_ok=True)
        with open(f"{top}/{number // 1000}/sample-{number:08}.jpeg", "wb") as file:
            file.write(os.urandom(size))


def publish():
    """Only berth's time includes waiting for the data to reach the disk."""
    os.makedirs("published")
    command = "BERTH_DATASETS=published berth dataset publish -q"
    for title, count, size in (("100,000 files of 4 kB", 100_000, 4000),
                               ("8 files of 250 MB", 8, 250_000_000)):
        source, times = f"files{count}", {}
        make_files(source, count, size)
        for turn in range(3):
            copy = f"{source}.{turn}"
            for name, words in (
                    ("cp -r, then sha256sum", f"cp -r {source} {copy} && "
                     f"find {copy} -type f -exec sha256sum {{}} + >{copy}.sums"),
                    ("berth", f"{command} {copy} {source}"),
                    ("berth, packed", f"{command} --pack {copy}.packed {source}")):
                times.setdefault(name, []).append(once(words, source)[0])
            if count < 1000:
                shell(f"chmod -R u+w published; rm -r {copy} published/.berth/{copy}*")
        table(f"Publishing {title}", times, "cp -r, then sha256sum")
    make_files("files", 1_000_000, 0)
    print("\nPublishing a million empty files")
    for name, option in (("first version", ""), ("second version", ""), ("packed", "--pack")):
        seconds, peak = once(f"{command} {option} million files")
        print(f"  {name:40}{seconds:9.2f} s  {peak:.0f} MB of memory")
    shell("chmod -R u+w published; rm -rf published files*")


def datasets():
    make_files("tiny", 1, 10)
    commands = {}
    for name, count, packed in (("no dataset", 0, 0), ("10 published", 10, 0),
                                ("10, one of them packed", 10, 1), ("1,000 published", 1000, 0),
                                ("1,000, 100 of them packed", 1000, 100)):
        root = os.path.abspath(f"datasets{count}.{packed}")
        os.makedirs(root)
        for number in range(count):
            shell(f"BERTH_DATASETS={root} berth dataset publish {'--pack' * (number < packed)} "
                  f"dataset-{number} tiny")
        commands[name] = f"env BERTH_DATASETS={root} berth run -q {IMAGE} true"
    table("A warm start of true, through env", starts(commands, 500, 20), "no dataset", "ms")


def jobs():
    history.run(IMAGE)


def cold_images():
    storage.images(directory(), berth_sif(),
                   have("apptainer.sif", apptainer_pull()) if HAS_APPTAINER else None, IMPORT)


def hot_files():
    storage.hot_files(directory(), berth_sif(), IMPORT)


def cold_datasets():
    make_files("samples", 10_000, 30_000)
    storage.datasets(directory(), "samples", HAS_APPTAINER)


def growth():
    times, notes = {}, {}
    for files, layers in ((50_000, 5), (500_000, 5), (50_000, 50)):
        name = f"grown{files}.{layers}"
        tars = [layouts.tar(layouts.entry("f", f"usr/share/p{layer}.{i // 100}/file{i}", str(i))
                            for i in range(files // layers)) for layer in range(layers)]
        layouts.finish(name, layouts.manifest(name, tars, layouts.host_platform()))
        for verb, command in (("run", f"BERTH_CACHE={name}.cache berth run --dry-run {name} true"),
                              ("pull", f"berth pull -o {name}.sif {name}")):
            label = f"{verb}: {files:,} files, {layers} layers"
            seconds, peak = once(command, name)
            times[label], notes[label] = [seconds], f"{peak:.0f} MB of memory"
    for verb in ("run", "pull"):
        rows = {label: values for label, values in times.items() if label.startswith(verb)}
        table(f"Growth of a first {verb}", rows, next(iter(rows)), notes=notes)


if __name__ == "__main__":
    print(time.strftime("%Y-%m-%d"), shell("uname -r").strip(), os.cpu_count(), "CPUs")
    for section in (growth, fetch, start, devices, ranks, mpi, watchdog, read, memory, datasets,
                    publish, workflow, jobs, build, dockerfile, cold_images, hot_files,
                    cold_datasets):
        if len(sys.argv) == 2 or section.__name__ in sys.argv[2:]:
            section()
    peers.summarise("peers.svg")
