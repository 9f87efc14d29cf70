"""The platforms for which there are packages."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Platform:
    triple: str
    # What Debian calls it, if it is a Linux.
    debian: str | None = None

    @property
    def processor(self) -> str:
        return self.triple.partition("-")[0]

    @property
    def name(self) -> str:
        return f"{'linux' if self.debian else 'windows'}-{self.processor}"

    @property
    def command(self) -> str:
        return "davit" if self.debian else "davit.exe"

    @property
    def library(self) -> str:
        return "libdavit.so" if self.debian else "davit.dll"


PLATFORMS = {
    platform.triple: platform
    for platform in (
        Platform("x86_64-unknown-linux-gnu", "amd64"),
        Platform("aarch64-unknown-linux-gnu", "arm64"),
        Platform("x86_64-pc-windows-gnu"),
        Platform("x86_64-pc-windows-msvc"),
    )
}
