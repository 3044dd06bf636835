"""A user's directories, the things that they do with berth, and what must hold afterwards."""
import ctypes
import glob
import json
import os
import random
import shutil
import subprocess
import time

import layouts

TOP = os.getcwd()
HANG_SECONDS = 120
SUM = "cat /data/*/* | md5sum"
PR_SET_CHILD_SUBREAPER = 36
# As a subreaper, this process adopts and so notices whatever a berth leaves running.
ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)


def shell(command, **options):
    return subprocess.run(command, shell=True, check=True, stdout=subprocess.PIPE, text=True,
                          timeout=HANG_SECONDS, **options).stdout


def make_images():
    """Two images of 8 MB and 900 files, with other contents under the same names."""
    shell(f"{os.path.dirname(layouts.__file__)}/busybox-root.sh root && tar -cf root.tar -C root .")
    sums = {}
    for name in ("old", "new"):
        rolls = random.Random(name)
        for number in range(500):
            os.makedirs(f"{name}-tree/data/{number % 10}", exist_ok=True)
            with open(f"{name}-tree/data/{number % 10}/{number}", "wb") as file:
                file.write(rolls.randbytes(2_000_000 if number < 3 else 2000))
        shell(f"tar -cf {name}.tar -C {name}-tree data")
        layouts.main(name, "root.tar", f"{name}.tar")
        Site("making").berth(f"pull -o {TOP}/{name}.sif {TOP}/{name}")
        sums[name] = shell(SUM.replace("/data", f"{name}-tree/data"))
    return sums


def children():
    return [int(pid) for path in glob.glob("/proc/self/task/*/children")
            for pid in open(path).read().split()]


def reap(but=()):
    """Waits for every orphan to end. Descriptors and mounts go with the last process."""
    deadline = time.monotonic() + 10
    while left := [pid for pid in children()
                   if pid not in but and not os.waitpid(pid, os.WNOHANG)[0]]:
        assert time.monotonic() < deadline, "left running: " + shell(f"ps -fp {left[0]}")
        time.sleep(0.002)


class Site:
    """A site that starts empty. The places named in small are on the disk that can be filled."""

    def __init__(self, name, small=()):
        self.roots = [f"{TOP}/{name}", f"{TOP}/small/{name}"]
        self.remove()
        self.places = {place: f"{self.roots[place in small]}/{place}"
                       for place in ("job", "cache", "scratch", "library", "datasets")}
        for path in [self.roots[0], *self.places.values()]:
            os.makedirs(path, 0o700, exist_ok=True)
        self.job, config = self.places["job"], f"{self.roots[0]}/berth.json"
        with open(config, "w") as file:
            json.dump({"default_registry": "127.0.0.1:1", "make_cgroups": False, "stall_time": "1s",
                       **{key: path for key, path in self.places.items() if key != "job"}}, file)
        self.variables = {**os.environ, "HOME": self.roots[0], "BERTH_CONFIG": config}

    def remove(self):
        shell("chmod -Rf u+rwX {0}; rm -rf {0}".format(" ".join(self.roots)))

    def start(self, line, **options):
        return subprocess.Popen(["sh", "-c", f"exec berth {line}"], cwd=self.job, text=True,
                                env=self.variables, start_new_session=True, **{
                                    "stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE,
                                    "stderr": subprocess.PIPE, **options})

    def attempt(self, line):
        process = self.start(line)
        output, errors = process.communicate(timeout=HANG_SECONDS)
        return process.returncode, output, errors

    def berth(self, line):
        status, output, errors = self.attempt(line)
        assert status == 0, f"berth {line}: status {status}: {errors}"
        return output

    def check_tidy(self):
        """No temporary file may be left; only some empty directories may wait for a sweep."""
        roots = " ".join(self.places.values())
        left = shell(f"find {roots} ! -type d \\( -path '*/tmp-*' -o -path '*/lock-*' -o -name "
                     "'.berth-partial*' -o -path '*/.draft-*' -o -path '*/berth-scratch-*' \\) "
                     "-print -o -type d ! -readable -prune")
        assert not left, f"left behind: {left[:500]}"


class Deed:
    """A command line, and a job that sees the old result before it and the new result after it."""

    def __init__(self, name, line, places, view=f"out.sif sh -c '{SUM}'", before=None):
        self.name, self.line, self.places, self.view, self.before = name, line, places, view, before

    def prepare(self, small=()):
        site = Site("site", small)
        shutil.copy(f"{TOP}/old.sif", f"{site.job}/out.sif")
        with open(f"{site.job}/lab.def", "w") as file:
            file.write(f"Bootstrap: oci\nFrom: {TOP}/old\n%files\n{TOP}/new-tree/data /fresh\n"
                       "%post\nrm -r /data; mv /fresh /data\n%test\ntest -d /data\n")
        if self.before:
            site.berth(self.before)
        return site

    def result(self, site):
        return site.berth(f"run -q {self.view}")


def deeds(registry):
    in_dataset = f"{TOP}/root sh -c '{SUM.replace('/data', '/datasets/set/data')}'"
    first_version = f"dataset publish set {TOP}/old-tree"
    return [
        Deed("import", f"run {TOP}/new true", ["cache"], f"{TOP}/new sh -c '{SUM}'"),
        Deed("pull", f"pull {registry}/lab", ["cache", "library"], f"{registry}/lab sh -c '{SUM}'"),
        Deed("pull -o", f"pull -o out.sif {registry}/lab", ["job"]),
        Deed("build", "build out.sif lab.def", ["cache", "scratch", "job"]),
        Deed("save", f"run --save out.sif -b {TOP}/new-tree:/in {TOP}/old.sif cp -r /in/data /",
             ["cache", "scratch", "job"]),
        Deed("publish", f"dataset publish set {TOP}/new-tree", ["datasets"], in_dataset,
             first_version),
        Deed("publish --pack", f"dataset publish --pack set {TOP}/new-tree", ["datasets"],
             in_dataset, first_version),
        Deed("run", f"run {TOP}/new.sif cp -r /data /tmp", ["scratch"],
             f"{TOP}/new.sif sh -c '{SUM}'"),
    ]
