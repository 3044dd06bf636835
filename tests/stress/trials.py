"""trials.py [TRIAL...]: each prints a line of TAP with its figures. $SEED picks the moments."""
import collections
import itertools
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
import traceback

import layouts
from site_under_test import HANG_SECONDS, SUM, TOP, Site, deeds, make_images, reap, shell

SUMS = make_images()
SERVER = subprocess.Popen([sys.executable, f"{os.path.dirname(layouts.__file__)}/"
                           "stand_in_registry.py", "new", "port", "requests"])
REGISTRY = "127.0.0.1:" + shell("until test -s port; do sleep 0.05; done; cat port").strip()
IMAGES = (f"{TOP}/new", f"{TOP}/new.sif")
SOURCES = "tar --numeric-owner -c old new old-tree new-tree old.sif new.sif | md5sum"


def settle(site):
    reap(but=[SERVER.pid])
    site.check_tidy()


def tally(counts):
    return ", ".join(f"{count} {name}" for name, count in counts.items())


def in_a_row(_):
    """The job's descriptors and mounts are the same every time."""
    site, start = Site("site"), time.monotonic()
    for image in IMAGES:
        seen = {site.berth(f"run -q {image} sh -c 'ls /proc/$$/fd; wc -l </proc/mounts; >/tmp/x'")
                for _ in range(1000)}
        assert len(seen) == 1 and seen.pop().split()[:-1] == ["0", "1", "2"], seen
        settle(site)
    waiting = len(os.listdir(f"{site.places['scratch']}/berth-scratch-{os.getuid()}"))
    assert waiting < 20, f"{waiting} directories in scratch"
    return f"1,000 from the cache and 1,000 from a SIF, in {time.monotonic() - start:.0f} s"


def at_once(_):
    """No job ends before all have started."""
    figures = []
    for name, image in zip(("layout", "SIF", "registry"), (*IMAGES, f"{REGISTRY}/lab")):
        site = Site("site")
        shell(f"sed -i s/1s/60s/ {site.variables['BERTH_CONFIG']}")
        for state in ("cold", "warm"):
            start, (gate, opener) = time.monotonic(), os.pipe()
            jobs = [site.start(f"run -q {image} sh -c 'md5sum </data/9/499; cat'", stdin=gate,
                               stderr=subprocess.STDOUT) for _ in range(256)]
            seen = {job.stdout.readline() for job in jobs}
            figures.append(f"{name} {state} {time.monotonic() - start:.1f} s")
            os.close(gate), os.close(opener)
            ends = {(job.communicate(timeout=HANG_SECONDS)[0], job.returncode) for job in jobs}
            assert seen == {shell("md5sum <new-tree/data/9/499")}, seen
            assert ends == {("", 0)}, ends
            settle(site)
    return "256 jobs running, " + ", ".join(figures)


def recover(deed, site):
    """After a fault the old or the new result is there, and the same command then succeeds."""
    reap(but=[SERVER.pid])
    assert deed.result(site) in SUMS.values(), "neither the old result nor the new"
    site.berth(deed.line)
    assert deed.result(site) == SUMS["new"], "not the new result"
    site.berth("image verify"), site.berth("dataset verify")
    shell(f"rm -rf {site.places['scratch']}/*/kept-*")  # the user has been told of these
    settle(site)


def kills(rolls):
    """Kills berth alone, or its process group. A kill after berth has ended does not count."""
    counts = collections.Counter()
    for deed in deeds(REGISTRY):
        site, start = deed.prepare(), time.monotonic()
        site.berth(deed.line)
        seconds = time.monotonic() - start
        while counts[deed.name] < 25:
            site, moment = deed.prepare(), rolls.random() * seconds
            process = site.start(deed.line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            time.sleep(moment)
            rolls.choice((os.kill, os.killpg))(process.pid, signal.SIGKILL)
            counts[deed.name] += process.wait() == -signal.SIGKILL
            print(f"{deed.name} at {moment:.4f} s", file=LOG)
            recover(deed, site)
    return tally(counts)


def fill_disk(unit, left):
    os.mkdir("small/ballast")
    room = os.statvfs("small")
    if unit == "inodes":
        for number in range(room.f_ffree - left):
            os.mknod(f"small/ballast/{number}")
    else:
        shell(f"fallocate -l {room.f_bavail * room.f_bsize - left} small/ballast/file")


def full_disks(rolls):
    """Fills each place that a command writes to, leaving ever more room until that is enough."""
    counts = collections.Counter()
    for deed in deeds(REGISTRY):
        for place, (unit, step) in itertools.product(deed.places, (("bytes", 4096), ("inodes", 1))):
            left = 0
            while True:
                site = deed.prepare(small=[place])
                print(f"{deed.name} with {left} {unit} for {place}", file=LOG)
                fill_disk(unit, left)
                status, _, errors = site.attempt(deed.line)
                shutil.rmtree("small/ballast")
                if status == 0:
                    assert deed.result(site) == SUMS["new"], "it succeeded with a wrong result"
                    break
                assert 0 < status <= 125 and re.search("No space left|is full", errors), errors
                counts[deed.name] += 1
                recover(deed, site)
                left = int(left * rolls.uniform(1.5, 4)) + step
    return tally(counts)


def bad_registries(rolls):
    counts = collections.Counter()
    for fault, line in itertools.product(("cuts", "stalls", "lies"), ("pull {}", "run {} true")):
        for _ in range(5):
            site, image = Site("site"), f"{REGISTRY}/{fault}-at-{rolls.randrange(10**9)}"
            print(line.format(image), file=LOG)
            status, _, errors = site.attempt(line.format(image))
            if fault == "lies":
                assert status == 125 and "digest" in errors, errors
                assert site.berth("image list --json").strip() == "[]"
            else:
                assert status == 0, errors
                assert site.berth(f"run --pull never {image} sh -c '{SUM}'") == SUMS["new"]
            counts[fault] += 1
            settle(site)
    return tally(counts)


def disturb(rolls, image, command, complaint=None):
    """Runs command while a job reads its image. The job reads it right or fails with complaint."""
    counts = collections.Counter()
    script, expected = f"echo; sleep 0.02; {SUM}", SUMS["new"]
    if not complaint:
        # The job must outlast the command, so it waits for the end of its input and reads again.
        script, expected = f"{script}; cat; {SUM}", expected * 2
    for _ in range(10):
        site = Site("site")
        shutil.copy("new.sif", f"{site.job}/image.sif")
        job = site.start(f"run -q {image} sh -eo pipefail -c '{script}'", stdin=subprocess.PIPE)
        job.stdout.readline()
        time.sleep(rolls.random() * 0.04)
        shell(command.format(job.pid), cwd=site.job, env=site.variables)
        output, errors = job.communicate(timeout=HANG_SECONDS)
        if job.returncode:
            assert complaint and re.search(complaint, errors), errors
        else:
            assert output == expected, "it succeeded with a wrong result"
        counts["failed" if job.returncode else "right"] += 1
        site.berth("image list")  # this sweeps up a tree that was removed while a job held it
        settle(site)
    return tally(counts)


def server_killed(rolls):
    return disturb(rolls, "image.sif", "pkill -KILL -P {} berth-mount || :", "died under the job")


def sif_replaced(rolls):
    return disturb(rolls, "image.sif", f"berth pull -q -o image.sif {TOP}/old.sif")


def sif_touched_and_removed(rolls):
    return disturb(rolls, "image.sif", "touch image.sif; sleep 0.02; rm image.sif")


def sif_overwritten(rolls):
    return disturb(rolls, "image.sif", f"cp {TOP}/old.sif image.sif", "changed under the job")


def cache_pruned(rolls):
    return disturb(rolls, IMAGES[0], f"berth image prune -q; berth image remove -q {IMAGES[0]}")


def cache_deleted(rolls):
    """berth can tell only if rm has removed the tree's marker by the time that the job ends."""
    return disturb(rolls, IMAGES[0], "rm -rf ../cache/*", "deleted under the job|No such file")


sources = shell(SOURCES)
for trial in (in_a_row, at_once, kills, full_disks, bad_registries, server_killed, sif_replaced,
              sif_touched_and_removed, sif_overwritten, cache_pruned, cache_deleted):
    if len(sys.argv) > 1 and trial.__name__ not in sys.argv:
        continue
    with open("log", "w", buffering=1) as LOG:
        try:
            figures = trial(random.Random(os.environ["SEED"]))
            assert shell(SOURCES) == sources, "the user's own files have changed"
            print(f"ok - {trial.__name__}: {figures}", flush=True)
        except (AssertionError, subprocess.SubprocessError):
            print(f"not ok - {trial.__name__}:", shell("tail -n 1 log"), traceback.format_exc(),
                  flush=True)
SERVER.kill()
