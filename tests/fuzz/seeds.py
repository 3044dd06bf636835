"""seeds.py DIR FIXTURES NODE: a first corpus for each fuzzer, from what the other tests use."""
import base64
import glob
import json
import os
import re
import shlex
import struct
import subprocess
import sys

import layouts

TOP, FIXTURES, NODE = sys.argv[1:]
TESTS = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def seed(target, *pieces):
    data = b"\0".join(p if isinstance(p, bytes) else p.encode() for p in pieces)
    os.makedirs(f"{TOP}/{target}", exist_ok=True)
    with open(f"{TOP}/{target}/{layouts.digest(data)[7:23]}", "wb") as file:
        file.write(data)


def read(path):
    with open(path, "rb") as file:
        return file.read()


def shell(command):
    subprocess.run(command, shell=True, check=True, stdout=subprocess.DEVNULL)


def from_tests():
    """Sorts the tests' command lines, here-documents and quoted texts by what they look like."""
    text = "".join(read(path).decode() for path in glob.glob(f"{TESTS}/*/*.bats"))
    for line in [*re.findall(r"\bberth (\w.*)", text),
                 *read(f"{TESTS}/fixtures/apptainer-lines.txt").decode().splitlines()]:
        try:
            seed("options", *shlex.split(line))
        except ValueError:
            pass  # the command continues on the next line
    documents = [re.sub("(?m)^\t+", "", body)
                 for body in re.findall(r"(?s)<<-?'?END'?[^\n]*\n(.*?)\t*END\n", text)]
    documents += [quoted.replace("\\n", "\n").replace("\\r", "\r")
                  for quoted in re.findall(r"'([^'\n]{12,})'", text)]
    for document in documents:
        for target, sign in (("definitions", "(?i)bootstrap|^%"), ("cdi", "containerEdits"),
                             ("scripts", "#!|export |#SBATCH|#PBS"), ("config", r"(?m)^\w+=")):
            if re.search(sign, document):
                seed(target, document)
    for members in re.findall(r"configure '([^']*)'", text):
        seed("config", "{" + members + "}")
    for line in re.findall(r"(?:\b[A-Z][A-Z_]+=\S+ )+", text):
        for job in ("SLURM_JOB_ID=7", "PBS_JOBID=7.head", "KUBERNETES_SERVICE_HOST=x"):
            seed("schedulers", job, *line.replace("'", "").split())


def images():
    layers = ["d:etc,f:etc/a:one,h:b:etc/a,l:lib:etc,p:pipe,c:null,z:noise:900",
              "f:lib/c:two:4755,f:etc/.wh.a,d:" + "long" * 40, "f:etc/.wh..wh..opq,l:up:/etc/.."]
    tars = [layouts.parse(layer).rstrip(b"\0") for layer in layers]
    tars = [tar + bytes(-len(tar) % 512 + 512) for tar in tars]
    for count in (1, 2, 3):
        seed("layers", b"".join(tars[:count]))
    layouts.main("layout", *layers)
    shell("berth pull -q -o small.sif layout; berth pull -q -o app.sif " + FIXTURES + "/oci:app;"
          "unsquashfs -q -n -o 32768 -d small small.sif;"
          "unsquashfs -q -n -o 32768 -d scripts app.sif .singularity.d;"
          "seq 2000 >small/numbers; truncate -s 20000 small/holes;"
          "tar -Scf sparse.tar -b 1 -C small holes; tar -cf layout.tar -b 1 -C layout .;"
          "for tool in gzip zstd xz bzip2; do $tool -c sparse.tar >sparse.$tool; done;"
          "gzip -k layout.tar")
    for path in glob.glob("sparse.*"):
        seed("layers", read(path))
    for path in ("small.sif", "layout.tar", "layout.tar.gz", "sparse.tar"):
        seed("sif", read(path))
    for options in ("-noI -noD -noF", "-noI -comp lzo", "-comp lzo", "-comp zstd", "-comp lz4",
                    "-comp xz", "-comp gzip"):
        shell(f"mksquashfs small image -quiet -noappend -nopad -b 4096 {options}")
        seed("squashfs", read("image"))
    shell("mksquashfs scripts image -quiet -noappend -nopad -noI -noD -noF")
    seed("sif", read("image"))
    for path in glob.glob("scripts/.singularity.d/**/*", recursive=True):
        if os.path.isfile(path):
            seed("scripts", read(path))


def manifests():
    def blob(number, kind, **more):
        return {"mediaType": f"application/vnd.oci.image.{kind}", "digest": f"sha256:{number:064}",
                **more}

    platform = dict(zip(("os", "architecture"), layouts.host_platform().split("/")))
    named = {"annotations": {"org.opencontainers.image.ref.name": "app"}}
    config = {**platform, "rootfs": {"diff_ids": [f"sha256:{4:064}"]},
              "config": {"Env": ["A=b"], "Cmd": ["sh"], "Entrypoint": ["e"], "Labels": {"a": "b"}}}
    blobs = [{"manifests": [blob(2, "manifest.v1+json", platform=platform)]},
             {"config": blob(3, "config.v1+json"), "layers": [blob(4, "layer.v1.tar+gzip")]},
             config]
    docker = [{"Config": f"blobs/sha256/{3:064}", "RepoTags": ["lab/app:1"], "Layers": ["l"]}]
    for top in ([{"manifests": [blob(1, "index.v1+json", **named)]}, None], [None, docker]):
        seed("manifests", *(json.dumps(each) if each else "" for each in top + blobs))
    for path in glob.glob(f"{TESTS}/fixtures/library-v1/*/*"):
        seed("manifests", read(path))


def signatures():
    def encoded(document):
        return base64.b64encode(json.dumps(document).encode()).decode()

    def listing(member, kind, **more):
        return json.dumps({member: [{"mediaType": kind, "digest": f"sha256:{2:064}", **more}]})

    shell("openssl genpkey -algorithm ed25519 -out key; cp small.sif signed.sif;"
          "berth sign -q --key key signed.sif")
    for path in ("small.sif", "signed.sif"):
        seed("signatures", read(path))
    seed("cosign", listing("layers", "application/vnd.dev.cosign.simplesigning.v1+json",
                           annotations={"dev.cosignproject.cosign/signature": "YQ=="}),
         json.dumps({"critical": {"type": "cosign container image signature",
                                  "image": {"docker-manifest-digest": f"sha256:{1:064}"}}}))
    statement = {"predicateType": "https://sigstore.dev/cosign/sign/v1",
                 "subject": [{"digest": {"sha256": f"{1:064}"}}]}
    envelope = {"payloadType": "application/vnd.in-toto+json", "payload": encoded(statement),
                "signatures": [{"sig": "YQ=="}]}
    seed("cosign", "", listing("manifests", "", artifactType="application/vnd.oci.empty.v1+json"),
         listing("layers", "application/vnd.dev.sigstore.bundle.v0.3+json"),
         json.dumps({"verificationMaterial": {"certificate": {}}, "dsseEnvelope": envelope}))
    seed("cosign", '{"auths": {"https://index.docker.io/v1/": {"auth": "YTpi"}, "a.b/c": {}}}')


def overlays():
    """Cuts real overlays down to their first 4 KiB, as the fuzzer takes only small inputs."""
    size, kept = 64 << 20, 4096
    shell("cp small.sif embedded.sif; for file in alone.img embedded.sif; do "
          "berth overlay create -q --sparse --size 64M $file; done")
    for path in ("alone.img", "embedded.sif"):
        data = read(path)
        before, ext3 = data[:-size], data[-size:][:kept]
        seed("overlays", before.replace(struct.pack("<Q", size), struct.pack("<Q", kept))
             + ext3[:1028] + struct.pack("<I", 1 + (ext3[1048] == 0)) + ext3[1032:])
    seed("overlays", ".wh.name")
    shell("printf 'ls -p <2>\\nls -p <11>\\n' | /sbin/debugfs -c -f - alone.img >listing 2>&1")
    seed("overlays", read("listing"))
    shell("/sbin/debugfs -c -R 'stat <8>' alone.img >journals-blocks 2>&1")
    seed("overlays", read("journals-blocks"))


def owners():
    file_id = "0123456789abcdef"
    seed("owners", f"berth owners 1 {file_id}", f"5 6 0 0 {file_id} /lab",
         f"0 0 0 0 {file_id} /lab/link", f"0 0 8192 259 {file_id} /null", "")


def profiles():
    reads = [struct.pack("<QQI4x", number // 3, 96 + number * 500, 500) for number in range(60)]
    seed("profiles", b"berthRP1" + struct.pack("<8x2I24x", 60, 30) + b"".join(reads + reads[::2]))


def devices():
    shell(f"python3 {TESTS}/node/xclbin.py tree u55c tree={'ab' * 16};"
          f"python3 {TESTS}/node/xclbin.py header u55c minor=15 header={'cd' * 16}")
    for path in ("tree", "header"):
        seed("xclbin", read(path))
    for path in (f"{NODE}/lib/libGLX_nvidia.so.0", f"{FIXTURES}/glibc/etc/ld.so.cache",
                 f"{FIXTURES}/glibc/bin/xrt-list"):
        seed("binaries", read(path))
    for directory, _, names in [*os.walk(f"{NODE}/sys"), *os.walk(f"{NODE}/driver")]:
        for hook in "01234":
            seed("sysfs", hook, *(f"/{name}=".encode() + read(f"{directory}/{name}")
                                  for name in names))
    for hook in "01234":
        for name in ("ROCR_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "NVIDIA_VISIBLE_DEVICES",
                     "XILINX_VISIBLE_DEVICES", "_VENODELIST"):
            seed("sysfs", hook, f"{name}=0,1")


def texts():
    seed("mounts", r"36 35 98:0 /a /b\040c rw,nosuid master:1 - ext3 /dev/root rw" + "\n")
    for name in ("python:3.12", "docker://127.0.0.1:1/lab/app@sha256:" + "0" * 64, "oci:x:tag",
                 "oras://[::1]:5000/a/b:c", "https://u:p@127.0.0.1/x.sif?k", "sha256:" + "a" * 64,
                 "docker-daemon://lab/app:1", "docker-daemon:0123456789ab"):
        seed("references", name, "linux/arm/v7",
             'Bearer realm="http://127.0.0.1:1/token",service="a, b",scope="repository:x:pull"',
             '{"auths": {"https://index.docker.io/v1/": {"auth": "YTpi", "identitytoken": "t"}},'
             '"credHelpers": {"127.0.0.1:1": "pass"}}')
    seed("schedulers", "SLURM_JOB_ID=7", "SLURMD_NODENAME=n", "/answer=7 1 4102444800 1-00:00:00",
         "/memory.max=1000", "/cpu.max=50000 100000", "/memory.events=oom_kill 1",
         "/memory.limit_in_bytes=1", "/cpu.cfs_quota_us=1", "/cpu.cfs_period_us=1")
    seed("schedulers", "PBS_JOBID=7", "/answer= Resource_List.walltime = 01:00:00\n"
         " Resource_List.mem = 4gb\n stime = Mon Jan  5 10:00:00 2099\n")
    shell(f"tar -xf {TESTS}/fixtures/datasets-v1.tar.gz")
    for directory, _, names in os.walk("."):
        for name in set(names) & {".index", "record.json", "SHA256SUMS"}:
            seed("config", read(f"{directory}/{name}"))


def recipes():
    def examples(name):
        """Yields the first string of each row in the tables of a unit test."""
        for text in re.findall(rb'\{ "((?:\\.|[^"\\])+)"', read(f"{TESTS}/unit/test_{name}.c")):
            yield text.decode("unicode_escape").encode("latin-1", "replace")

    config = json.dumps({"Env": ["A=b"], "User": "u", "WorkingDir": "w", "Shell": ["sh"],
                         "Cmd": ["c"], "Labels": {"a": "b"}, "OnBuild": ["ARG B", "RUN a"]})
    for text in examples("dockerfile"):
        seed("dockerfiles", text if b"FROM " in text else b"FROM base\n" + text, config, "B=c")
    for header in ("library\nFrom: library/default/alpine:3\nLibrary: https://library.sylabs.io",
                   "debootstrap\nOSVersion: stable\nMirrorURL: http://127.0.0.1:1\nInclude: a, b",
                   "yum\nOSVersion: 9\nMirrorURL: file:///m/%{OSVERSION}/$basearch\n"
                   "UpdateURL: https://127.0.0.1:1\nSetopt: a=b",
                   "docker-daemon\nFrom: lab:1\nIncludeCmd: yes"):
        seed("definitions", f"Bootstrap: {header}\n%pre\na\n%setup -c /bin/bash\nb\n")
    for text in examples("ignore"):
        seed("ignore", text, "a/b", "d/e/keep", "d/a.log")
    for text in examples("packages"):
        seed("packages", text)
        seed("packages", text.decode("latin-1").encode("utf-16"))


def history():
    seed("history", "1,0123456789ab,1700000000000,slurm,,42,a%20b,3,0,,submitted,0,0,4.json",
         "1,0123456789ab,1700000000001,slurm,,42,a,1,1,ab12cd34,failed,3,10,4.json",
         "--password", "word", "API_KEY='0123456789abcdef'", "https://me:word@host/")
    seed("history", json.dumps({
        "berth_job": 1, "code": {"patches": ["diff"]},
        "job": {"verb": "run", "image": "a", "options": ["--cpus=2"], "command": [{"hex": "ff"}]},
        "script": {"path": "job.sh", "word": 0, "text": "#SBATCH -D x\ntrue"},
        "usage": {"span_seconds": 2, "memory_bytes": [1, 2, 3], "cpu_percent": [9, 0, 200]}}))


for make in (from_tests, images, manifests, signatures, overlays, owners, profiles, devices, texts,
             recipes, history):
    make()
