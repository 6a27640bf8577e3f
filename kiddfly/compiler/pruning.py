"""Remove old kernels from the disk cache. Every edit to a rule leaves some behind."""

import os
import re
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

_VERSIONS_KEPT = 8
_LIFETIME_SECONDS = 30 * 24 * 3600
# Numba's name for an index, around the label and the digest that `kernels` gives a kernel.
_INDEX = re.compile(r"(?P<label>.+_v[0-9]+_[0-9a-f]{6})_[0-9a-f]{20}-[0-9]+\.py\w+\.nbi")


def note_use(folder: Path, kernel_name: str, is_new: bool) -> None:
    """Mark the kernel's index as just used, and if it is new, make room for it."""
    with suppress(OSError):  # the files may be another user's, or be pruned by another process
        for name in os.listdir(folder):
            if name.endswith(".nbi") and kernel_name in name:
                os.utime(folder / name)
        if is_new:
            _prune(folder)


def _prune(folder: Path) -> None:
    versions = defaultdict(list)
    for found in filter(None, map(_INDEX.fullmatch, os.listdir(folder))):
        versions[found["label"]].append(((folder / found[0]).stat().st_mtime, folder / found[0]))
    for indexes in versions.values():
        for rank, (used_at, index) in enumerate(sorted(indexes, reverse=True)):
            if rank >= _VERSIONS_KEPT or used_at < time.time() - _LIFETIME_SECONDS:
                for file in [*folder.glob(f"{index.stem}.*.nbc"), index]:
                    file.unlink(missing_ok=True)
