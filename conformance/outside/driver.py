"""Shows one OpenCL driver to a child process."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def only_driver(library: Path) -> Iterator[tuple[Path, dict[str, str]]]:
    """Give a scratch folder, and an environment in which any loader finds only `library`, with an empty cache."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "driver.icd").write_text(f"{library.resolve(strict=True)}\n")
        inherited = {name: value for name, value in os.environ.items() if name != "OCL_ICD_FILENAMES"}
        yield Path(folder), inherited | {"OCL_ICD_VENDORS": f"{folder}/", "XDG_CACHE_HOME": f"{folder}/cache"}
