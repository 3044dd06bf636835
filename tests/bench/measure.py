"""Timing for the benchmarks. Contenders take turns, so that drift hits them all alike."""
import os
import shlex
import shutil
import statistics
import subprocess
import time

MEDIANS = {}  # the medians of every table so far, by its title and the contender


def shell(command):
    result = subprocess.run(command, shell=True, capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(f"{command}: {result.stderr[-500:]}")
    return result.stdout


def starts(commands, count, batch):
    """Runs each command count times, and returns the seconds from start to exit."""
    times = {name: [] for name in commands}
    for turn in range(1 + count // batch):
        for name, command in commands.items():
            words = shlex.split(command)
            program = shutil.which(words[0])
            quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
            for _ in range(batch):
                start = time.perf_counter()
                child = os.posix_spawn(program, words, os.environ, file_actions=quiet)
                if os.waitpid(child, 0)[1]:
                    raise RuntimeError(f"{command} failed")
                if turn:  # the first turn only warms the caches
                    times[name].append(time.perf_counter() - start)
    return times


def crowds(commands, variables_of_turn, count):
    """Starts one process for each set of variables at once, and times how long all take to exit."""
    times = {name: [] for name in commands}
    for turn in range(1 + count):
        environments = [{**os.environ, **variables} for variables in variables_of_turn(turn)]
        for name, command in commands.items():
            words = shlex.split(command)
            program = shutil.which(words[0])
            start = time.perf_counter()
            children = [os.posix_spawn(program, words, each) for each in environments]
            if any([os.waitpid(child, 0)[1] for child in children]):
                raise RuntimeError(f"{command} failed")
            if turn:
                times[name].append(time.perf_counter() - start)
    return times


def cpu_seconds(pid):
    with open(f"/proc/{pid}/schedstat") as file:
        return int(file.read().split()[0]) / 1e9


def once(command, warm=""):
    """Returns the seconds, and the peak memory of the largest process in MB. It syncs first."""
    shell(f"sync; find {warm or os.devnull} -type f -exec cat {{}} + >/dev/null")
    start = time.perf_counter()
    shell(f"/usr/bin/time -f %M -o peak sh -c {shlex.quote(command)}")
    return time.perf_counter() - start, int(shell("tail -n 1 peak")) * 1024 / 1e6


def table(title, times, baseline, unit="s", notes=None):
    scale = {"s": 1, "ms": 1e3, "us": 1e6}[unit]
    print(f"\n{title}\n{'':42}{'runs':>5}{'median':>12}{'mean':>12}  ratios to {baseline}")
    base_median, base_mean = statistics.median(times[baseline]), statistics.mean(times[baseline])
    for name, values in times.items():
        median, mean = statistics.median(values), statistics.mean(values)
        MEDIANS[title, name] = median
        print(f"  {name:40}{len(values):5}{median * scale:9.2f} {unit:2}{mean * scale:9.2f} "
              f"{unit:2}{median / base_median:7.2f}x{mean / base_mean:7.2f}x  "
              f"{(notes or {}).get(name, '')}", flush=True)
