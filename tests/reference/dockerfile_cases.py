#!/usr/bin/env python3
"""Builds the Dockerfiles in dockerfiles/*.txt with buildah or with berth, and compares the images.

    dockerfile_cases.py buildah LAYOUT RESULTS    describe buildah's images in RESULTS; needs root
    dockerfile_cases.py berth LAYOUT RESULTS      describe berth's
    dockerfile_cases.py compare RESULTS RESULTS   print the differences, and fail if there are any

Builds need a network namespace of their own, and an empty working directory.

A case is a line "=== NAME [fails] [OPTION...]", a Dockerfile, and perhaps a line "--- COMMAND" that
changes the context. It can use the image "base" in LAYOUT, and the image of an earlier case.
"""
import collections
import hashlib
import http.server
import json
import os
import pathlib
import re
import shutil
import subprocess
import sys
import tarfile
import threading

CASES = pathlib.Path(__file__).resolve().parent / "dockerfiles"
# Its mount points, and the names of its working container and of that container's image.
LEFT_BY_BUILDAH = {"/dev", "/proc", "/sys", "Hostname", "Image"}
Case = collections.namedtuple("Case", "name fails options dockerfile preparation")


def read_cases():
    for path in sorted(CASES.glob("*.txt")):
        for text in re.split(r"(?m)^=== ", path.read_text())[1:]:
            heading, _, text = text.partition("\n")
            dockerfile, _, preparation = text.partition("--- ")
            name, *options = heading.split()
            fails = options[:1] == ["fails"]
            yield Case(name, fails, options[fails:], dockerfile, preparation)


def describe_entry(layer, entry, tree):
    if entry.islnk():
        return tree[os.path.normpath("/" + entry.linkname)]
    owner = f"{entry.uid}:{entry.gid}"
    if entry.issym():
        return f"link {owner} {entry.linkname}"
    if entry.isreg():
        digest = hashlib.sha256(layer.extractfile(entry).read()).hexdigest()
        return f"file {owner} {entry.mode & 0o7777:o} {entry.size} {digest[:16]}"
    kind = "directory" if entry.isdir() else "pipe" if entry.isfifo() else "device"
    return f"{kind} {owner} {entry.mode & 0o7777:o}"


def remove_below(tree, directory):
    for path in [path for path in tree if path.startswith(directory.rstrip("/") + "/")]:
        del tree[path]


def apply_layer(tree, layer):
    entries = {os.path.normpath("/" + entry.name.lstrip("/")): entry for entry in layer}
    for path, entry in entries.items():
        directory, name = os.path.split(path)
        if name == ".wh..wh..opq":
            remove_below(tree, directory)
        elif name.startswith(".wh.") or not entry.isdir():
            gone = os.path.join(directory, name.removeprefix(".wh."))
            if tree.pop(gone, "").startswith("directory"):
                remove_below(tree, gone)
    for path, entry in entries.items():
        if path != "/" and not os.path.basename(path).startswith(".wh."):
            tree[path] = describe_entry(layer, entry, tree)


def describe_image(manifest, open_blob):
    """Returns one flat dictionary of the paths and the config. Times are left out."""
    tree, document = {}, json.load(open_blob(manifest["config"]))
    for layer in manifest["layers"]:
        apply_layer(tree, tarfile.open(fileobj=open_blob(layer)))
    config = {**document["config"], "author": document.get("author")}
    config["Env"] = sorted(config.get("Env") or [])
    return {**tree, **{key: value for key, value in config.items() if value}}


class Buildah:
    def __init__(self, layout):
        self.command = ["buildah", "--storage-driver=vfs", f"--root={os.getcwd()}/storage",
                        f"--runroot={os.getcwd()}/run"]
        image = subprocess.check_output([*self.command, "pull", "-q", f"oci:{layout}:base"])
        subprocess.check_call([*self.command, "tag", image.strip(), "localhost/base"])

    def build_command(self, name):
        return [*self.command, "build", "--isolation=chroot", "--pull=never", "--format=docker",
                "--identity-label=false", "--timestamp=0", "--ulimit=nofile=1024:1024",
                "--ulimit=nproc=4096:4096", "-t", f"localhost/{name}"]

    def describe(self, name):
        subprocess.check_call([*self.command, "push", "-q", f"localhost/{name}", "dir:pushed"])
        manifest = json.loads(pathlib.Path("pushed/manifest.json").read_text())
        return describe_image(manifest, lambda blob: open(f"pushed/{blob['digest'][7:]}", "rb"))


class Berth:
    def __init__(self, layout):
        os.mkdir("first")
        pathlib.Path("first/Dockerfile").write_text(f"FROM oci:{layout}:base\n")
        subprocess.check_call([*self.build_command("base"), "-q", "first"])

    def build_command(self, name):
        return ["berth", "build", "-t", name]

    def describe(self, name):
        subprocess.check_call(["berth", "image", "export", "-q", name, "exported.tar"])
        with tarfile.open("exported.tar") as archive:
            os.remove("exported.tar")

            def open_blob(blob):
                return archive.extractfile(f"blobs/sha256/{blob['digest'][7:]}")

            index = json.load(archive.extractfile("index.json"))
            return describe_image(json.load(open_blob(index["manifests"][0])), open_blob)


class ContextServer(http.server.SimpleHTTPRequestHandler):
    def __init__(self, *arguments):
        super().__init__(*arguments, directory="context")

    def log_message(self, *_):
        pass


def build(builder, case):
    shutil.rmtree("context", ignore_errors=True)
    os.mkdir("context")
    pathlib.Path("context/Dockerfile").write_text(case.dockerfile)
    subprocess.check_call(["bash", "-ec", f'"$0"\n{case.preparation}', CASES / "context.sh"],
                          cwd="context")
    done = subprocess.run([*builder.build_command(case.name), *case.options, "."], cwd="context",
                          stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if bool(done.returncode) != case.fails:
        return {"unexpected": f"{type(builder).__name__} gave {done.returncode}: {done.stderr}"}
    return {"fails": True} if case.fails else builder.describe(case.name)


def build_all(builder, results):
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 8000), ContextServer)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    descriptions = {case.name: build(builder, case) for case in read_cases()}
    pathlib.Path(results).write_text(json.dumps(descriptions))


def differences(expected, actual):
    expected, actual = ({"WorkingDir": "/", **each} for each in (expected, actual))
    for key in sorted({*expected, *actual} - LEFT_BY_BUILDAH):
        if expected.get(key) != actual.get(key):
            yield f"{key}: {expected.get(key)} != {actual.get(key)}"


def compare(*paths):
    expected, actual = (json.loads(pathlib.Path(path).read_text()) for path in paths)
    found = {name: list(differences(expected[name], actual[name])) for name in expected}
    for name, lines in found.items():
        for line in sorted(lines, key=lambda line: not line.startswith("unexpected"))[:8]:
            print(f"{name}: {line}")
    print(f"{sum(not lines for lines in found.values())} of {len(found)} cases agree")
    return any(found.values())


if __name__ == "__main__":
    verb, first, second = sys.argv[1:]
    os.umask(0o022)
    if verb == "compare":
        sys.exit(compare(first, second))
    build_all({"buildah": Buildah, "berth": Berth}[verb](first), second)
