"""The applications that check their own answers."""

import hashlib
import re
import sys
from xml.etree import ElementTree

from installation import HERE, tests_of
from trial import Trial, Verdict

# Tests that are wrong themselves, each with the one error that is excused.
WRONG_TESTS = {
    # Its last lines read `img.image`, which PyOpenCL's own Image class does not have, so no driver can pass them.
    # It leaves them out on the platforms that it knows by name, PoCL among them.
    "test_get_info": "AttributeError: 'Image' object has no attribute 'image'",
}

# A test that is skipped for any other reason has failed.
FAIR_SKIPS = re.compile("AMD-specific test|No module named 'pyfmmlib'")


def pytest(trial: Trial, *arguments: str, **variables: str) -> None:
    report = trial.folder / "report.xml"
    report.unlink(missing_ok=True)
    options = ["-q", "-rs", "-p", "no:cacheprovider", f"--junit-xml={report}"]
    trial.run(sys.executable, "-m", "pytest", *options, *arguments, statuses=(0, 1), **variables)
    for case in ElementTree.parse(report).iter("testcase"):
        # Without the device's or the platform's name, a test has the same name on every driver.
        name = re.sub(r"<(context factory for <.*>|pyopencl.Platform .*)>-?", "", case.attrib["name"])
        name = name.removesuffix("[]")
        trial.verdicts[f"{case.attrib['classname'].split('.')[-1]}.{name}"] = judge(name, case)


def judge(name: str, case: ElementTree.Element) -> Verdict:
    if errors := [child.get("message", "") for child in case if child.tag in ("failure", "error")]:
        return Verdict.EXCUSED if errors == [WRONG_TESTS.get(name)] else Verdict.FAIL
    if (skip := case.find("skipped")) is not None:
        return Verdict.SKIP if FAIR_SKIPS.search(skip.get("message", "")) else Verdict.FAIL
    return Verdict.PASS


def pyopencl(trial: Trial) -> None:
    pytest(trial, str(tests_of("pyopencl")), PYOPENCL_TEST="0")


def tinygrad(trial: Trial) -> None:
    pytest(trial, str(tests_of("tinygrad") / "test_tiny.py"), "-k", "not beam and not backward", DEV="CL")


def clblast(routine: str, trial: Trial) -> None:
    output = trial.run(f"clblast_test_x{routine}", "-q", statuses=(0, 1))
    sections = re.split(r"Starting tests for the \S*'(\w+)'", output)[1:]
    for name, section in zip(sections[::2], sections[1::2], strict=True):
        if "Unsupported precision\x1b" in section and name.startswith("H"):
            continue
        # Each case prints a coloured mark. A dash is a bad argument, for which the reference BLAS has no answer.
        marks = re.findall(r"\x1b\[3\dm(.)\x1b\[0m(?! ->)", section)
        for number, mark in enumerate(marks):
            if mark != "-":
                trial.check(f"{name} case {number}", mark in ":.")
        if f" {sum(mark in ':.' for mark in marks)} test(s) passed" not in section:
            trial.verdicts[f"{name} finishes"] = Verdict.FAIL


def hashcat(trial: Trial) -> None:
    """In each mode, run the self-test and then find a word from a hash that is made here."""
    word = "davit"
    algorithms = {0: "md5", 100: "sha1", 1400: "sha256", 1700: "sha512"}
    puzzles = {mode: (hashlib.new(name, word.encode()).hexdigest(), "?l" * 5) for mode, name in algorithms.items()}
    # Perl's crypt is the C library's, which has bcrypt.
    puzzles[3200] = trial.prepare("perl", "-e", "print crypt shift, shift", word, "$2b$04$" + "." * 22), "dav?l?l"
    options = ["--opencl-device-types=1,2,3", "--optimized-kernel-enable", "--potfile-disable", "--attack-mode=3"]
    for mode, (digest, mask) in puzzles.items():
        output = trial.run("hashcat", *options, f"--hash-type={mode}", digest, mask)
        trial.check(f"mode {mode} self-test", "Finished self-test" in output and "self-test failed" not in output)
        trial.check(f"mode {mode} finds the word", f"{digest}:{word}\n" in output)


def openmm(trial: Trial) -> None:
    output = trial.run(sys.executable, "-m", "openmm.testInstallation")
    # It says that all is within tolerance even when its OpenCL platform has failed.
    for platform in "Reference", "CPU":
        compared = re.search(rf"^{platform} vs\. OpenCL: \S+$", output, re.MULTILINE)
        trial.check(f"forces agree with the {platform} platform's", bool(compared) and "within tolerance" in output)


def opencv(trial: Trial) -> None:
    script = HERE / "opencv_operations.py"
    output = trial.run(sys.executable, script, OPENCV_OPENCL_DEVICE=":ALL:0", OPENCV_OPENCL_RAISE_ERROR="1")
    for verdict, name in re.findall(r"^(pass|fail) (\w+):", output, re.MULTILINE):
        trial.verdicts[name] = Verdict(verdict)
