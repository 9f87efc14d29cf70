#!/usr/bin/env python3
"""Build Davit's wheel, tarball and Debian package."""

import argparse
import os
import shutil
import sys
from pathlib import Path

import contents
from backend import write_tarball, write_wheel
from contents import ROOT
from deb import write_deb


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "target/packages", help="where to put them")
    folder = parser.parse_args().folder.resolve()
    davit = contents.build()
    # Every user must be able to enter the folders in the Debian package.
    os.umask(0o022)
    folder.mkdir(parents=True, exist_ok=True)
    print(write_wheel(davit, folder))
    files = {**davit.program_files(), **davit.licences_in("share/doc/davit")}
    print(write_tarball(f"davit-{davit.version}-linux-x86_64", files, folder))
    if shutil.which("dpkg-deb"):
        print(write_deb(davit, folder))
    else:
        print("There is no dpkg-deb here, so no Debian package was made.", file=sys.stderr)


if __name__ == "__main__":
    main()
