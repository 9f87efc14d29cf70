#!/usr/bin/env python3
"""Build Davit's wheel, tarball and Debian package."""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

import contents
from backend import write_tarball, write_wheel
from contents import DATA, PROGRAM, ROOT, SUMMARY, Contents, Files

CONTROL = """\
Package: davit
Version: {version}
Architecture: amd64
Maintainer: The Davit project
Section: libs
Priority: optional
Installed-Size: {kibibytes}
Depends: libc6 (>= {glibc[0]}.{glibc[1]}), libgcc-s1
Recommends: ocl-icd-libopencl1 | libopencl1
Provides: opencl-icd
Description: {summary}
 Existing OpenCL programs run on it unchanged, on machines with no GPU.
"""


def program_files(davit: Contents) -> Files:
    manual = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    return {
        "bin/davit": (davit.command, PROGRAM),
        "lib/davit/libdavit.so": (davit.library, DATA),
        **davit.licences_in("share/doc/davit"),
        **{f"share/doc/davit/{page.relative_to(ROOT)}": (page.read_bytes(), DATA) for page in manual},
    }


def write_deb(davit: Contents, folder: Path) -> Path:
    files = {f"usr/{path}": file for path, file in program_files(davit).items()}
    # It is not listed as a configuration file, which `dpkg -r` would leave behind, stale.
    files["etc/OpenCL/vendors/davit.icd"] = (b"/usr/lib/davit/libdavit.so\n", DATA)
    kibibytes = sum(len(data) for data, _ in files.values()) // 1024
    control = CONTROL.format(version=davit.version, kibibytes=kibibytes, glibc=davit.glibc, summary=SUMMARY)
    files["DEBIAN/control"] = (control.encode(), DATA)
    package = folder / f"davit_{davit.version}_amd64.deb"
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch, "davit")
        for name, (data, mode) in files.items():
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            (tree / name).write_bytes(data)
            (tree / name).chmod(mode)
        contents.output("dpkg-deb", "--root-owner-group", "-Zgzip", "-z6", "--build", tree, package)
    return package


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "target/packages", help="where to put them")
    folder = parser.parse_args().folder.resolve()
    davit = contents.build()
    # Every user must be able to enter the folders in the Debian package.
    os.umask(0o022)
    folder.mkdir(parents=True, exist_ok=True)
    print(write_wheel(davit, folder))
    print(write_tarball(f"davit-{davit.version}-linux-x86_64", program_files(davit), folder))
    if shutil.which("dpkg-deb"):
        print(write_deb(davit, folder))
    else:
        print("There is no dpkg-deb here, so no Debian package was made.", file=sys.stderr)


if __name__ == "__main__":
    main()
