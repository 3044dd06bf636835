"""The benchmarks of building a Dockerfile, until the image can run on another node."""
import os
import shlex
import shutil

from measure import once, shell, starts, table

# With one uid, buildah needs a user namespace in which it may ignore the files' owners.
BUILDAH = ("unshare --user --map-root-user --mount --net sh -ec "
           "'for d in /run /var/lib /root; do mount -t tmpfs tmpfs $d; done; exec \"$@\"' "
           "- buildah "
           "--storage-driver overlay --storage-opt overlay.ignore_chown_errors=true "
           "--root $PWD/buildah --runroot $PWD/buildah.run")
BUILDAH_BUILD = (f"{BUILDAH} build -q --layers --isolation rootless --network host --pull-never "
                 "--ulimit nofile=1024:1024 --ulimit nproc=1024:1024 -t localhost/lab")
TO_SIF = (f"{BUILDAH} push -q --disable-compression localhost/lab docker-archive:lab.tar && "
          "apptainer build --force lab.sif docker-archive:lab.tar && rm lab.tar")
FOUR_STEPS = """FROM localhost/torch
COPY tool /opt/tool
RUN python3 -m compileall -q /opt/tool
RUN mkdir /results && python3 -c "import numpy; numpy.save('/results/table', numpy.arange(10**6))"
COPY data /opt/data
"""


def write(path, contents):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(contents)


def library_bytes():
    return int(shell('du -sb "$BERTH_LIBRARY"').split()[0])


def compare(title, contenders, turns, prepare=lambda: None, slow=None):
    """slow runs only once, after the others."""
    times, notes = {name: [] for name in contenders}, {}
    for _ in range(turns):
        prepare()
        for name, command in contenders.items():
            before = library_bytes()
            seconds, peak = once(command)
            times[name].append(seconds)
            notes[name] = f"{peak:.0f} MB of memory"
            if name == "berth":
                notes[name] += f", {(library_bytes() - before) / 1e6:.2f} MB more in the library"
    for name, command in (slow or {}).items():
        prepare()
        times[name] = [once(command)[0]]
    table(title, times, next(iter(times)), notes=notes)


def rebuilds(image):
    def contenders(option=""):
        ours = {"berth": f"berth build {option} -t localhost/lab context"}
        theirs = {"buildah alone": f"{BUILDAH_BUILD} {option} context"}
        return {**theirs, **ours} if shutil.which("buildah") else ours

    def change_data():
        write("context/data", os.urandom(1_000_000))

    write("context/Dockerfile", FOUR_STEPS.encode())
    for number in range(100):
        write(f"context/tool/module{number}.py", f"VALUES = {list(range(number * 10))}\n".encode())
    change_data()
    if shutil.which("buildah"):
        shell(f"{BUILDAH} tag $({BUILDAH} pull -q oci:{image}) localhost/torch")
    compare("Four steps, with nothing cached", contenders("--no-cache"), 5)
    compare("Four steps, with nothing changed", contenders(), 9)
    peer = {"buildah, then Apptainer": f"{BUILDAH_BUILD} context && {TO_SIF}"}
    compare("Four steps, with the last COPY changed", contenders(), 9, change_data,
            peer if shutil.which("buildah") and shutil.which("apptainer") else None)


def start_of_derived_image():
    steps = "".join(f"RUN echo {number} >/usr/lib/step{number} >/etc/step{number}\n"
                    for number in range(20))
    write("twenty/Dockerfile", f"FROM localhost/torch\n{steps}".encode())
    shell("berth build -t localhost/twenty twenty")
    commands = {"its base": "berth run localhost/torch true",
                "a derived image of 20 steps": "berth run localhost/twenty true"}
    table("true from the library", starts(commands, 300, 20), "its base", "ms")


def run(image):
    saved = dict(os.environ)
    os.environ.update(BERTH_LIBRARY=os.path.abspath("library"),
                      BERTH_CACHE=os.path.abspath("build-cache"))
    shell(f"berth pull {shlex.quote(image)}")
    shell(f"berth image tag {shlex.quote(image)} localhost/torch")
    rebuilds(image)
    start_of_derived_image()
    os.environ.clear()
    os.environ.update(saved)
