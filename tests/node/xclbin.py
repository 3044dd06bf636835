"""xclbin.py FILE PLATFORM [tree=UUID [claims=VERSION]] [header=UUID] [minor=N] [mode=N]"""
import struct
import subprocess
import sys

path, platform = sys.argv[1:3]
options = dict(word.split("=") for word in sys.argv[3:])
sections = [(0, b"\xff" * 4096)]
if "tree" in options:
    source = '/dts-v1/; / { interfaces { i0 { interface_uuid = "%s"; }; }; };' % options["tree"]
    tree = bytearray(subprocess.check_output(["dtc", "-O", "dtb"], input=source.encode()))
    if "claims" in options:
        struct.pack_into(">II", tree, 20, int(options["claims"]), 2)
    sections.append((20, tree))
table, offset = b"", 456 + 40 * len(sections)
for kind, data in sections:
    table += struct.pack("<I16s4xQQ", kind, b"", offset, len(data))
    offset += len(data)
header = struct.pack("<8si292xQQQHBBHH16s64s16s16sI4x", b"xclbin2", -1, offset, 0, 0, 0, 2,
                     int(options.get("minor", 13)), int(options.get("mode", 1)), 0,
                     bytes.fromhex(options.get("header", "")), platform.encode(), b"u" * 16, b"",
                     len(sections))
with open(path, "wb") as file:
    file.write(header + table + b"".join(data for _, data in sections))
