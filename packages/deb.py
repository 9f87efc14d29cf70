"""The Debian package."""

import gzip
import hashlib
import tempfile
from email.utils import formatdate
from pathlib import Path

import contents
from contents import DATA, SUMMARY, Contents, Files

MAINTAINER = "The Davit project <maintainers@davit.example>"
DOCUMENTS = "usr/share/doc/davit"
ICD_FILE = "usr/lib/davit/davit.icd"

CONTROL = """\
Package: davit
Version: {version}
Architecture: {architecture}
Maintainer: {maintainer}
Section: libs
Priority: optional
Installed-Size: {kibibytes}
Depends: libc6 (>= {glibc[0]}.{glibc[1]}), libgcc-s1
Recommends: ocl-icd-libopencl1 | libopencl1
Provides: opencl-icd
Description: {summary}
 Existing OpenCL programs run on it unchanged, on machines with no GPU.
"""

COPYRIGHT = """\
Davit is under these terms: {licence}.

The Apache License, Version 2.0, is in /usr/share/common-licenses/Apache-2.0.
The terms of the Rust crates that are linked in are in LICENSE-THIRD-PARTY,
beside this file.

{mit}"""

CHANGELOG = """\
davit ({version}) unstable; urgency=medium

  * Davit {version}. Its changes and upgrade steps are in CHANGELOG.md.

 -- {maintainer}  {date}
"""


def package_files(davit: Contents) -> Files:
    copyright_text = COPYRIGHT.format(licence=davit.licence, mit=davit.licence_texts["LICENSE-MIT"].decode())
    changelog = CHANGELOG.format(version=davit.version, maintainer=MAINTAINER, date=formatdate(localtime=True))
    return {
        **{f"usr/{path}": file for path, file in davit.program_files().items()},
        ICD_FILE: (b"/usr/lib/davit/libdavit.so\n", DATA),
        f"{DOCUMENTS}/copyright": (copyright_text.encode(), DATA),
        f"{DOCUMENTS}/changelog.gz": (gzip.compress(changelog.encode(), mtime=0), DATA),
        f"{DOCUMENTS}/LICENSE-THIRD-PARTY": (davit.licence_texts["LICENSE-THIRD-PARTY"], DATA),
    }


def control_files(davit: Contents, files: Files) -> Files:
    control = CONTROL.format(
        version=davit.version,
        architecture=davit.platform.debian,
        maintainer=MAINTAINER,
        kibibytes=sum(len(data) for data, _ in files.values()) // 1024,
        glibc=davit.glibc,
        summary=SUMMARY.removeprefix("An "),
    )
    sums = (f"{hashlib.md5(data, usedforsecurity=False).hexdigest()}  {path}\n" for path, (data, _) in files.items())
    return {"DEBIAN/control": (control.encode(), DATA), "DEBIAN/md5sums": ("".join(sums).encode(), DATA)}


def write_deb(davit: Contents, folder: Path) -> Path:
    files = package_files(davit)
    package = folder / f"davit_{davit.version}_{davit.platform.debian}.deb"
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch, "davit")
        for name, (data, mode) in {**files, **control_files(davit, files)}.items():
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            (tree / name).write_bytes(data)
            (tree / name).chmod(mode)
        # A file in /etc must be a configuration file, which `dpkg -r` would leave behind, stale. A link need not be.
        (tree / "etc/OpenCL/vendors").mkdir(parents=True)
        (tree / "etc/OpenCL/vendors/davit.icd").symlink_to(f"/{ICD_FILE}")
        contents.output("dpkg-deb", "--root-owner-group", "-Zgzip", "-z6", "--build", tree, package)
    return package
