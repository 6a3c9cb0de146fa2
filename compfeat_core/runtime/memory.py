"""How much memory this process may have. psutil knows only the machine's, and a container or a batch job gets less."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

OWN_GROUPS, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}
"""For versions 2 and 1 of Linux's control groups: the files of the limit and the use, and the statistics' prefix."""


def total_bytes() -> int:
    """The memory of the machine, or the limit of this process if that is lower."""
    import psutil

    return min([psutil.virtual_memory().total, *(limit for limit, _ in _limits())])


def available_bytes() -> int:
    """The memory that this process can still take."""
    import psutil

    return min([psutil.virtual_memory().available, *(max(limit - used, 0) for limit, used in _limits())])


def _limits() -> Iterator[tuple[int, int]]:
    """The limit of each group that holds this process, and its use apart from cached files, which can be dropped."""
    for controller, folder in _groups():
        limit_file, use_file, prefix = FILES[controller]
        with suppress(OSError, ValueError):  # a group outside the container, or one whose limit is "max"
            limit, used = (int((folder / name).read_text()) for name in (limit_file, use_file))
            statistics = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
            yield limit, used - sum(int(statistics.get(f"{prefix}{age}_file", 0)) for age in ("active", "inactive"))


def _groups() -> Iterator[tuple[str, Path]]:
    with suppress(OSError):  # not Linux
        for line in OWN_GROUPS.read_text(errors="surrogateescape").splitlines():
            _, controller, path = line.split(":", 2)
            if controller in FILES:
                group = PurePosixPath(path.lstrip("/"))
                yield from ((controller, GROUPS / controller / each) for each in (group, *group.parents))
