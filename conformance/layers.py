"""Checks that the layers stay apart, and prints each breach. It reads the source as text, and leaves out tests."""

import graphlib
import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parents[1]

# The product's crates, by folder, each with those that it may use directly. It may also use what they may.
BELOW = {
    "ir": [],
    "frontend": ["ir"],
    "abi": ["ir"],
    "targets": ["abi"],
    "system": ["targets"],
    "compile": ["targets"],
    "check": ["compile", "system"],
    "debug": ["targets"],
    "execute": ["check", "debug"],
    "scheduler": ["system"],
    "runtime": ["execute", "frontend", "scheduler"],
    "icd": ["runtime"],
    "cli": ["runtime"],
}
STAGES = ["analysis", "opt", "slp", "vector", "group", "backend"]
WITHOUT_CIRCLES = ["frontend", "compile", "check", "execute"]
# What would make compiling more than a function of its inputs. A cache needs a `static` or a cell.
IMPURE = re.compile(
    r"\b(unsafe\b|thread_local|Mutex|RwLock|Condvar|(Once|Lazy)(Lock|Cell)|RefCell|Atomic([UI]\d+|[UI]size|Bool|Ptr)"
    r"|Instant|SystemTime|e?print(ln)?!|dbg!|(?<!')static\s"
    r"|std::(\{[^;]*?\b)?(cell|env|fs|io|net|os|process|thread|time)\b)"
)
PROSE = re.compile(r"""//[^\n]*|\br(#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'""", re.DOTALL)
TESTS = re.compile(r"^#\[cfg\(test\)\]\nmod \w+ \{.*?^\}", re.DOTALL | re.MULTILINE)


def sources(crate: str) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each module's path and its code, without comments, strings or tests."""
    folder = ROOT / crate / "src"
    for file in sorted(folder.rglob("*.rs")):
        path = tuple(part for part in file.relative_to(folder).with_suffix("").parts if part != "mod")
        if "tests" not in path:
            yield path, TESTS.sub("", PROSE.sub("", file.read_text()))


def first_names(tree: str) -> list[str]:
    """The first name of each path at the start of `tree`: `a` and `d` of `{a::{b, c}, d}`."""
    names, depth, is_first = [], 0, True
    for token in (match[0] for match in re.finditer(r"\w+|[{},*]", tree)):
        depth += (token == "{") - (token == "}")
        if is_first and token not in "{},":
            names.append(token)
        if depth == 0:
            break
        is_first = depth == 1 and token in "{,"
    return names


def imports(crate: str) -> dict[str, set[str]]:
    """The top-level modules that each one uses, directly or through what lib.rs takes from them."""
    modules = list(sources(crate))
    uses: dict[str, set[str]] = {path[0]: set() for path, _ in modules if path != ("lib",)}
    homes = {module: module for module in uses}
    for module, names in re.findall(r"\buse (?:crate::|self::)?(\w+)::([^;]*);", dict(modules)[("lib",)]):
        if module in uses:
            homes = dict.fromkeys(re.findall(r"\w+", names), module) | homes
    for path, code in modules:
        for match in re.finditer(r"\bcrate::|\b(super::)+", code):
            if path[0] in uses and (not match[1] or match[0].count("super") >= len(path)):
                uses[path[0]] |= {homes[name] for name in first_names(code[match.end() :]) if name in homes}
    return {module: used - {module} for module, used in uses.items()}


def allowed(crate: str) -> set[str]:
    return {lower for direct in BELOW[crate] for lower in {direct} | allowed(direct)}


def crate_breaches() -> Iterator[str]:
    workspace = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]
    yield from (f"{crate} has no layer" for crate in set(workspace["members"]) - set(BELOW) - {"conformance"})
    for crate in BELOW:
        manifest = tomllib.loads((ROOT / crate / "Cargo.toml").read_text())
        for table in [manifest, *manifest.get("target", {}).values()]:
            for name, entry in table.get("dependencies", {}).items():
                entry = workspace["dependencies"].get(name, entry)
                folder = Path(entry["path"]).name if isinstance(entry, dict) and "path" in entry else None
                if (folder and folder not in allowed(crate)) or (name == "libc" and crate != "system"):
                    yield f"{crate} depends on {name}"


def compiler_breaches() -> Iterator[str]:
    uses = imports("compile")
    for at, stage in enumerate(STAGES):
        yield from (f"compile: {stage} uses {later}" for later in STAGES[at + 1 :] if later in uses[stage])
    for path, code in sources("compile"):
        yield from (f"compile: {'::'.join(path)} has `{it[0]}`" for it in IMPURE.finditer(code))
    if "forbid(unsafe_code)" not in dict(sources("compile"))[("lib",)]:
        yield "compile does not forbid unsafe code"


def circles() -> Iterator[str]:
    for crate in WITHOUT_CIRCLES:
        try:
            graphlib.TopologicalSorter({module: sorted(used) for module, used in imports(crate).items()}).prepare()
        except graphlib.CycleError as error:
            yield f"{crate} has a circle: {' uses '.join(reversed(error.args[1]))}"


if __name__ == "__main__":
    sys.exit("\n".join([*crate_breaches(), *compiler_breaches(), *circles()]) or None)
