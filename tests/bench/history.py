"""What the history costs a job, and how long berth job list takes."""
import os
import pathlib
import re

from measure import shell, starts, table

RECORDS = 10_000


def copy_records(model, directory):
    """Copies the two records of a real job, each time with another key, time and id."""
    directory.mkdir(parents=True)
    for path in model.iterdir():
        fields, text = path.name.split(","), path.read_bytes()
        for number in range(RECORDS):
            fields[1:3] = f"{number:012x}", str(int(path.name.split(",")[2]) - 60_000 * number)
            fields[5] = str(100 + number)
            (directory / ",".join(fields)).write_bytes(text)


def run(image):
    pathlib.Path("off.json").write_text('{"keep_history": false}')
    pathlib.Path("on.json").write_text("{}")
    command = "env XDG_STATE_HOME={} BERTH_CONFIG={}.json berth run -q {} " + f"{image} true"
    state = os.path.abspath("state")
    table("A warm start of true, through env", starts({
        "history off": command.format(state, "off", ""),
        "history on": command.format(state, "on", ""),
        "history on, with --name": command.format(state, "on", "--name n")}, 500, 20),
        "history off", "ms")

    # These clients answer at once, so the time is berth's own.
    os.mkdir("clients")
    for name, text in (("sbatch", "SLURM_JOB_ID=7 sh >/dev/null; echo 7"),
                       ("squeue", "echo >>squeue.calls")):
        pathlib.Path("clients", name).write_text(f"#!/bin/sh\n{text}\n")
        os.chmod(f"clients/{name}", 0o755)
    berth = f"env PATH={os.path.abspath('clients')}:{os.environ['PATH']} XDG_STATE_HOME="
    shell(f"{berth}{state}.model berth submit -q {image} true")
    copy_records(pathlib.Path(f"{state}.model/berth-jobs"),
                 pathlib.Path(f"{state}.full/berth-jobs"))
    listing = f"{berth}{state}.full berth job"
    pathlib.Path("squeue.calls").write_text("")
    listed = len(re.findall("completed", shell(f"{listing} list --all")))
    calls = len(pathlib.Path("squeue.calls").read_text())
    table(f"berth job with {listed:,} submitted jobs; calls to the scheduler for a list: {calls}",
          starts({words: f"{listing} {words}" for words in
                  ("list -q", "list --all", "list --all --json", "show 5000")}, 20, 5),
          "list -q", "ms")
