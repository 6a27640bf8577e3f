"""How many cores and how much more memory this process can take, and keep."""

import ctypes
import math
import os
import platform
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_CGROUPS = Path("/sys/fs/cgroup")
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX = -1, -3, -4  # glibc's numbers for these settings


def cores_at_hand() -> int:
    """A container may see all of a machine's cores, yet be given the time of only a few."""
    seen = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([seen or 1, *_container_quotas()])


def memory_at_hand() -> float:
    """In bytes. Linux tells what is free, and other systems at most what is installed."""
    if (free := _kilobytes("/proc/meminfo", "MemAvailable")) is None:
        has_pages = "SC_PHYS_PAGES" in getattr(os, "sysconf_names", ())
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if has_pages else math.inf
    held = 1024 * (_kilobytes("/proc/self/status", "VmRSS") or 0)
    return min([1024 * free, *[max(limit - held, 0) for limit in _container_limits()]])


@contextmanager
def keeping_freed_memory() -> Iterator[None]:
    """Glibc hands each large array back as it is freed, and the next must fault its pages in again.

    That can take half of the time of a small model's training.
    """
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_MMAP_MAX, 0)
    libc.mallopt(_TRIM_THRESHOLD, 2**31 - 1)
    try:
        yield
    finally:  # it no longer adjusts these by itself, so they are left where that would end
        libc.mallopt(_MMAP_MAX, 2**16)
        libc.mallopt(_MMAP_THRESHOLD, 2**25)
        libc.mallopt(_TRIM_THRESHOLD, 2**26)
        libc.malloc_trim(0)


def _text_of(path: str | Path) -> str:
    try:
        return Path(path).read_text(errors="replace")
    except OSError:
        return ""


def _kilobytes(path: str, key: str) -> int | None:
    found = re.search(rf"^{key}:\s*(\d+) kB", _text_of(path), re.MULTILINE)
    return None if found is None else int(found[1])


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders of this process's groups and of those above them, in either version."""
    for names, group in re.findall(r"^\d+:([^:]*):/(.*)", _text_of("/proc/self/cgroup"), re.M):
        if not names or controller in names.split(","):
            root = _CGROUPS / controller if names else _CGROUPS
            yield from (root / folder for folder in (Path(group), *Path(group).parents))


def _container_limits() -> Iterator[int]:
    """Past one of these, the process would be killed."""
    for folder in _control_groups("memory"):
        for name in ("memory.max", "memory.limit_in_bytes"):
            if (limit := _text_of(folder / name).strip()).isdigit():
                yield int(limit)


def _container_quotas() -> Iterator[int]:
    for folder in _control_groups("cpu"):
        files = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        if found := re.match(r"\s*(\d+)\s+(\d+)", " ".join(_text_of(folder / f) for f in files)):
            yield max(math.ceil(int(found[1]) / int(found[2])), 1)
