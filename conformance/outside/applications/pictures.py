"""The applications that make a picture, which is compared with the one that their own CPU code makes."""

import re
import struct
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from trial import Trial

WIDTH, HEIGHT = 640, 480

# Each OpenCL filter, the CPU filter that does the same, and how far a value may differ.
FILTERS = [
    ("transpose_opencl", "transpose", 0),
    ("dilation_opencl", "dilation", 0),
    ("erosion_opencl", "erosion", 0),
    ("sobel_opencl", "sobel", 1),
    ("prewitt_opencl", "prewitt", 1),
    ("unsharp_opencl", "unsharp", 2),
    ("avgblur_opencl=3", "avgblur=3", 1),
    ("convolution_opencl=1 2 1 2 4 2 1 2 1:0rdiv=1/16", "convolution=1 2 1 2 4 2 1 2 1:0rdiv=1/16", 1),
]

# darktable's modules, each with the version and the bytes of its parameters.
MODULES = {
    "sharpen": (1, struct.pack("3f", 2, 0.5, 0.5)),
    "bilat": (3, struct.pack("i4f", 1, 0.5, 0.5, 0.25, 0.5)),
    "velvia": (2, struct.pack("2f", 25, 1)),
    "vibrance": (2, struct.pack("f", 25)),
    "colorcontrast": (2, struct.pack("4fi", 1.2, 0, 1.1, 0, 1)),
}

SIDECAR = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:darktable="http://darktable.sf.net/" darktable:xmp_version="4"
 darktable:history_end="{count}" darktable:iop_order_version="2" darktable:auto_presets_applied="1">
<darktable:history><rdf:Seq>{steps}</rdf:Seq></darktable:history>
</rdf:Description></rdf:RDF></x:xmpmeta>
"""
STEP = """<rdf:li darktable:num="{}" darktable:operation="{}" darktable:enabled="1" darktable:modversion="{}"
 darktable:params="{}" darktable:multi_name="" darktable:multi_priority="0"/>"""


def scene() -> NDArray[np.uint8]:
    """Make a colour picture with gradients, edges and noise."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    rings = np.sin(np.hypot(x - 200, y - 150) / 9)
    squares = (x // 37 + y // 29) % 2
    planes = np.dstack([40 + x / 4, 128 + 80 * rings, 40 + y / 8 + 110 * squares])
    return (planes + np.random.default_rng(1).integers(-12, 13, planes.shape)).astype(np.uint8)


def write_scene(trial: Trial) -> str:
    (trial.folder / "scene.ppm").write_bytes(f"P6\n{WIDTH} {HEIGHT}\n255\n".encode() + scene().tobytes())
    return "scene.ppm"


def take(path: Path) -> NDArray[np.float64]:
    """Read a PGM or PPM file on a scale of 0 to 255, and remove it, so that no later run can be credited with it."""
    _, size, white, pixels = path.read_bytes().split(b"\n", 3)
    path.unlink()
    width, height = map(int, size.split())
    return np.frombuffer(pixels, "u1" if int(white) < 256 else ">u2").reshape(height, width, -1) * (255 / int(white))


def compare(trial: Trial, name: str, suffix: str, tolerance: float, border: int) -> None:
    actual, expected = (take(trial.folder / f"{stem}.{suffix}") for stem in ("actual", "expected"))
    height, width, _ = expected.shape
    difference = abs(actual - expected)[border : height - border, border : width - border].max()
    print(f"{name}: values differ by up to {difference:.2f}", file=trial.log)
    trial.check(name, difference <= tolerance)


def ffmpeg(trial: Trial) -> None:
    command = ["ffmpeg", "-v", "warning", "-i", write_scene(trial), "-update", "1"]
    device = ["-init_hw_device", "opencl=device:0.0", "-filter_hw_device", "device"]
    for on_device, on_host, tolerance in FILTERS:
        trial.prepare(*command, "-vf", f"format=yuv420p,{on_host},extractplanes=y", "expected.pgm")
        chain = f"format=yuv420p,hwupload,{on_device},hwdownload,format=yuv420p,extractplanes=y"
        trial.run(*command, *device, "-vf", chain, "actual.pgm")
        # The two kinds of filter treat what lies beyond the edge differently.
        compare(trial, on_device.split("=")[0], "pgm", tolerance, border=3 if tolerance else 0)


def darktable(trial: Trial) -> None:
    steps = (STEP.format(n, name, version, data.hex()) for n, (name, (version, data)) in enumerate(MODULES.items()))
    (trial.folder / "edits.xmp").write_text(SIDECAR.format(count=len(MODULES), steps="".join(steps)))
    command = ["darktable-cli", write_scene(trial), "edits.xmp"]
    trial.prepare(*command, "expected.ppm", "--core", "--disable-opencl")

    # darktable turns down a CPU device unless it has settings for it, under the letters and digits of its name.
    name = trial.prepare(
        sys.executable, "-c", "import pyopencl as cl; print(cl.get_platforms()[0].get_devices()[0].name)"
    )
    settings = f"cldevice_v4_{re.sub('[^a-z0-9]', '', name.lower())}=0 0 0 16 16 128 0 0 0.001 0.000"
    output = trial.run(*command, "actual.ppm", "--core", "-d", "opencl", "-d", "perf", "--conf", settings)
    # A module whose kernels fail is run again on the host.
    places = re.findall(r"processed `(.*)' on (\w+)", output)
    on_host = {module for module, place in places if place != "GPU"}
    trial.check("modules run on the device", len(places) >= len(MODULES) + 2 and on_host <= {"display encoding"})
    # Its two versions of sharpening differ near the edge.
    compare(trial, "picture", "ppm", tolerance=2, border=8)
