#!/usr/bin/env python3
"""Build Davit's wheel, its archive and, for Linux, its Debian package."""

import argparse
import os
import shutil
import sys
from pathlib import Path

import contents
from backend import write_tarball, write_wheel, write_zip
from contents import ROOT, Contents
from deb import write_deb
from platforms import PLATFORMS


def write_packages(davit: Contents, folder: Path) -> None:
    # Every user must be able to enter the folders in the Debian package.
    os.umask(0o022)
    folder.mkdir(parents=True, exist_ok=True)
    print(write_wheel(davit, folder))
    name = f"davit-{davit.version}-{davit.platform.name}"
    files = {**davit.program_files(), **davit.licences_in("share/doc/davit")}
    if not davit.platform.debian:
        print(write_zip({f"{name}/{path}": file for path, file in files.items()}, folder / f"{name}.zip"))
        return
    print(write_tarball(name, files, folder))
    if shutil.which("dpkg-deb"):
        print(write_deb(davit, folder))
    else:
        print("There is no dpkg-deb here, so no Debian package was made.", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "target/packages", help="where to put them")
    parser.add_argument("--target", choices=PLATFORMS, help="another platform, for which Cargo has been set up")
    options = parser.parse_args()
    platform = PLATFORMS[options.target] if options.target else contents.host()
    write_packages(contents.build(platform), options.folder.resolve())


if __name__ == "__main__":
    main()
