"""Describe the software and the machine that produce a run."""

import platform
import shutil
import subprocess
from importlib.metadata import version
from pathlib import Path
from typing import Any

from w2vjax.system import CPU_COUNT

PACKAGES = (
    "w2vjax",
    "jax",
    "jaxlib",
    "flax",
    "optax",
    "numpy",
    "scipy",
    "scikit-learn",
    "pyarrow",
    "regex",
)
SOURCE_ROOT = Path(__file__).parents[2]


def get_versions() -> dict[str, str]:
    """Return the versions of Python and of the packages that can change a result."""
    return {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}


def describe_machine() -> dict[str, Any]:
    """Return the host's operating system, processor architecture and core count."""
    return {"system": platform.system(), "processor": platform.machine(), "cores": CPU_COUNT}


def get_commits() -> dict[str, str | None]:
    """Return the commits of w2vjax, if it runs from a checkout, and of the current directory."""
    # An installed package may be inside another project's repository.
    package_commit = _get_commit(SOURCE_ROOT) if (SOURCE_ROOT / ".git").exists() else None
    return {"w2vjax": package_commit, "working_folder": _get_commit(Path())}


def _get_commit(directory: Path) -> str | None:
    """Return the commit hash, with `-dirty` appended if tracked files have changed."""
    if not shutil.which("git"):
        return None
    git = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false"]
    status = ["status", "--porcelain=v2", "--branch", "--untracked-files=no"]
    lines = subprocess.run([*git, *status], cwd=directory, capture_output=True).stdout.splitlines()
    heads = [line.split()[-1].decode() for line in lines if line.startswith(b"# branch.oid")]
    if heads in ([], ["(initial)"]):
        return None
    return heads[0] + "-dirty" * any(not line.startswith(b"#") for line in lines)
