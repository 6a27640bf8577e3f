"""How much more memory this process can take."""

import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

_CGROUPS = Path("/sys/fs/cgroup")


def memory_at_hand() -> float:
    """In bytes. Linux tells what is free, and other systems at most what is installed."""
    if (free := _kilobytes("/proc/meminfo", "MemAvailable")) is None:
        has_pages = "SC_PHYS_PAGES" in getattr(os, "sysconf_names", ())
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if has_pages else math.inf
    held = 1024 * (_kilobytes("/proc/self/status", "VmRSS") or 0)
    return min([1024 * free, *[max(limit - held, 0) for limit in _container_limits()]])


def _text_of(path: str | Path) -> str:
    try:
        return Path(path).read_text(errors="replace")
    except OSError:
        return ""


def _kilobytes(path: str, key: str) -> int | None:
    found = re.search(rf"^{key}:\s*(\d+) kB", _text_of(path), re.MULTILINE)
    return None if found is None else int(found[1])


def _container_limits() -> Iterator[int]:
    """Those of this process's control groups, in either version. Past one, it would be killed."""
    for memory, group in re.findall(r"^\d+:(memory|):/(.*)", _text_of("/proc/self/cgroup"), re.M):
        name = "memory.limit_in_bytes" if memory else "memory.max"
        for folder in (Path(group), *Path(group).parents):
            if (limit := _text_of(_CGROUPS / memory / folder / name).strip()).isdigit():
                yield int(limit)
