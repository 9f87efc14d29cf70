"""The rates that other people's benchmarks report. They need Debian's clpeak, hashcat and libclblast-dev."""

import re
import subprocess
from pathlib import Path

Rates = dict[str, float]
HASH_MODES = {"MD5": 0, "SHA-256": 1400}


def output(command: list[str], environment: dict[str, str]) -> str:
    return subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True).stdout


def named_rates(program: str, text: str) -> Rates:
    found = re.findall(r"^ *(\w+) +: ([\d.]+)$", text, re.MULTILINE)
    return {f"{program} {name}": float(rate) for name, rate in found if float(rate)}


def clpeak(environment: dict[str, str]) -> Rates:
    """Of floats and doubles. It also measures halves on a driver that has them."""
    rates = named_rates("clpeak", output(["clpeak", "--compute-sp", "--compute-dp"], environment))
    return {name: rate for name, rate in rates.items() if "half" not in name}


def hashcat(environment: dict[str, str]) -> Rates:
    """In millions of hashes a second. It gives no rate if its self-test fails."""
    rates = {}
    for name, mode in HASH_MODES.items():
        options = ["--benchmark", "--machine-readable", "--quiet", "--opencl-device-types=1", f"--hash-type={mode}"]
        for rate in re.findall(rf"^1:{mode}:.*:(\d+)$", output(["hashcat", *options], environment), re.MULTILINE):
            rates[f"hashcat {name}"] = int(rate) / 1e6
    return rates


def sgemm(environment: dict[str, str]) -> Rates:
    program = Path(environment["XDG_CACHE_HOME"], "sgemm")
    source = Path(__file__).with_name("sgemm.c")
    subprocess.run(["cc", "-O2", source, "-o", program, "-lclblast", "-lOpenCL"], check=True)
    return named_rates("CLBlast SGEMM", output([str(program)], environment))
