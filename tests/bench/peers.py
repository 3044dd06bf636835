"""berth beside each peer: the table of berth-performance(7), and the README's chart of it."""
import math

from measure import MEDIANS

FIRST_USE = "First use of the reference image"
IMPORTS = "Python's imports, busy server"
# Each row has the task and the peer as displayed, the title of the table that has the figures,
# and that table's rows for the peer and for berth.
PAIRS = [
    ("registry to SIF", "Apptainer", FIRST_USE, "Apptainer, registry to SIF",
     "berth, registry to SIF"),
    ("build with one more package", "Apptainer",
     "Building the reference image with one more package", "Apptainer", "berth"),
    ("rebuild after an edit", "buildah", "Four steps, with the last COPY changed", "buildah alone",
     "berth"),
    ("start from a SIF", "Apptainer", "true from a SIF", "Apptainer, its own SIF",
     "berth, its own SIF"),
    ("apptainer exec, same SIF", "Apptainer", "apptainer exec IMAGE.sif true", "Apptainer",
     "berth"),
    ("Snakemake, 100 tasks", "Apptainer", "Snakemake, 100 short tasks", "Apptainer", "berth"),
    ("imports, cold node", "Apptainer", IMPORTS, "Apptainer", "berth, cold node"),
    ("imports, next job on it", "Apptainer", IMPORTS, "Apptainer", "berth, node with hot files"),
    ("first epoch of a pack", "Apptainer", "One epoch of a pack, busy server", "Apptainer, packed",
     "packed, first epoch"),
    ("registry to unpacked image", "podman", FIRST_USE, "podman pull",
     "berth, registry to running job"),
    ("layout to unpacked image", "tar", FIRST_USE, "tar -xzf of each layer",
     "berth, layout to running job"),
    ("publish 100,000 files", "cp, sha256sum", "Publishing 100,000 files of 4 kB",
     "cp -r, then sha256sum", "berth"),
    ("start 64 ranks", "bubblewrap", "64 ranks, from the first start to the last exit",
     "64 bubblewraps", "berth"),
    ("start, unpacked", "bubblewrap", "A warm start of true", "bubblewrap, overlay root", "berth"),
    ("start, unpacked", "Charliecloud", "A warm start of true", "Charliecloud, read-only root",
     "berth"),
]


def for_people(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def chart(rows):
    """Bars start at 1x on a log scale, so that slower reaches as far left as faster does right."""
    axis, per_tenfold, pitch, top = 400, 220, 24, 44
    bottom = top + pitch * len(rows)
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="860" height="{bottom + 12}" '
             'font-family="sans-serif" font-size="13" fill="#222">',
             '<rect width="100%" height="100%" fill="#fff"/>',
             '<text x="12" y="22" font-weight="bold">How many times faster berth is than each peer '
             '(logarithmic scale)</text>']
    for number, (task, peer, theirs, ours) in enumerate(rows):
        y, length = top + pitch * number, per_tenfold * math.log10(theirs / ours)
        parts += [f'<text x="12" y="{y + 13}">{task}</text>',
                  f'<text x="215" y="{y + 13}" fill="#666">{peer}</text>',
                  f'<rect x="{axis + min(length, 0):.0f}" y="{y}" width="{abs(length):.0f}" '
                  f'height="17" fill="{"#2a6fb0" if length > 0 else "#c8641e"}"/>',
                  f'<text x="{axis + max(length, 0) + 6:.0f}" y="{y + 13}">{theirs / ours:.1f}x '
                  f'<tspan fill="#666">({for_people(ours)} vs {for_people(theirs)})</tspan></text>']
    return "\n".join([*parts, f'<path d="M{axis} {top - 5}V{bottom}" stroke="#222"/>', "</svg>\n"])


def summarise(chart_path):
    rows = [(task, peer, MEDIANS[title, theirs], MEDIANS[title, ours])
            for task, peer, title, theirs, ours in PAIRS if (title, theirs) in MEDIANS]
    if not rows:
        return
    print("\n| Task | Peer | The peer | berth | Times faster |\n|---|---|---|---|---|")
    for task, peer, theirs, ours in rows:
        print(f"| {task} | {peer} | {for_people(theirs)} | {for_people(ours)} | "
              f"{theirs / ours:.1f} |")
    with open(chart_path, "w") as file:
        file.write(chart(rows))
