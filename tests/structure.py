#!/usr/bin/env python3
"""Checks the structure that berth-internals(7) describes. Run it in the top directory."""
import graphlib
import pathlib
import re
import sys

# In each program's folder, a layer may include only the layers before it. Folders that share a
# layer may not include each other.
LAYERS = {
    "runtime": "base plan host emulation state limits supervision command namespaces root job",
    "launcher": "schedulers storage view request code image project datasets devices planning "
                "proxy reporting history jobs run recipes build submit wrapping retention "
                "tracking doctor commands apptainer main.c,spank",
    "images": "index io layers squashfs sif ext3 registry signing sources store build export "
              "datasets caching mount,overlay commands main.c",
    "hooks": "shared,probe amdgpu,nec,nvidia,rdma,xilinx,cdi devices",
}
FROM_OUTSIDE = {
    "runtime": (),
    "launcher": ("runtime/", "images/index/"),
    "images": ("runtime/base/",),
    "hooks": ("runtime/base/",),
}
MAP = "man/berth-internals.7.md"
PLAN = "runtime/plan/plan.h"
PLAN_PRINTER = "launcher/reporting/plan_document.c"
# These are descriptors or processes, or are printed by way of the image or of a function.
NOT_PRINTED = {"started_server", "job_state", "file", "path", "is_file", "command"}
COMMENT = re.compile(r"/\*.*?\*/", re.S)
STRING_OR_COMMENT = re.compile(r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])+'|/\*.*?\*/""", re.S)


def layer_of(path):
    top, folder = path.split("/")[:2]
    for number, layer in enumerate(LAYERS[top].split()):
        if folder in layer.split(","):
            return number
    return None


def may_include(path, header):
    (top, folder), (other_top, other_folder) = path.split("/")[:2], header.split("/")[:2]
    if top != other_top:
        return header.startswith(FROM_OUTSIDE[top])
    return folder == other_folder or layer_of(header) < layer_of(path)


def check_includes(sources):
    unplaced = [path for path in sources if layer_of(path) is None]
    yield from (f"{path} is in no layer; add its folder to {__file__}" for path in unplaced)
    modules = graphlib.TopologicalSorter()
    for path, text in {} if unplaced else sources.items():
        for header in re.findall(r'^#include "(.*)"', text, re.M):
            if not may_include(path, header):
                yield f"{path} includes {header}, which is not in a layer below it"
            if path[:-2] != header[:-2]:
                modules.add(path[:-2], header[:-2])
    try:
        modules.prepare()
    except graphlib.CycleError as error:
        yield f"these modules include each other: {', '.join(error.args[1])}"


def check_comments(sources):
    for path, text in sources.items():
        for found in STRING_OR_COMMENT.finditer(text):
            if re.fullmatch(r"/\*[^\n].*\n\s*\*/", found[0], re.S):
                line = text.count("\n", 0, found.end()) + 1
                yield f"{path}:{line}: a comment ends in a lone */; shorten it, or make it a block"


def check_plan_is_printed(sources):
    plan = COMMENT.sub("", sources[PLAN])
    for body in re.findall(r"^struct (?:plan|plan_root|limits) \{(.*?)^\}", plan, re.M | re.S):
        for member in sorted(set(re.findall(r"(\w+)[,;]", body)) - NOT_PRINTED):
            printers = sources[PLAN_PRINTER] + sources["launcher/reporting/job_json.c"]
            if not re.search(rf"(plan|root|limits)->{member}\b", printers):
                yield f"{PLAN_PRINTER} does not print the plan's {member}"


def check_paths_in_manual():
    text = pathlib.Path(MAP).read_text()
    for path in re.findall(r"`((?:runtime|launcher|images|hooks|tests)/[a-z0-9_/.]+)`", text):
        if not pathlib.Path(path).exists():
            yield f"{MAP} names {path}, which does not exist"


def main():
    sources = {str(path): path.read_text()
               for top in LAYERS for path in sorted(pathlib.Path(top).rglob("*.[ch]"))}
    problems = [*check_includes(sources), *check_comments(sources), *check_plan_is_printed(sources),
                *check_paths_in_manual()]
    sys.exit("\n".join(problems) or 0)


main()
