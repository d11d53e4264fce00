"""The CPU cores and the memory that this process may use."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CPU_COUNT = os.process_cpu_count() or 1
CGROUP_ROOT, PROCESS_CGROUP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def get_host_memory() -> int:
    """Return the machine's memory in bytes, or the cgroup v2 limit of a Slurm job or container."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    if PROCESS_CGROUP.exists():
        cgroup = Path(PROCESS_CGROUP.read_text().rpartition("0::/")[2].partition("\n")[0])
        files = (CGROUP_ROOT / group / "memory.max" for group in (cgroup, *cgroup.parents))
        values = (file.read_text().strip() for file in files if file.exists())
        limits += map(int, filter(str.isdigit, values))
    return min(limits)


def map_in_threads[T, U](
    function: Callable[[T], U], items: Iterable[T], threads: int = min(CPU_COUNT, 8)
) -> Iterator[U]:
    """Yield `function(item)` for each of `items` in order, reading two ahead for each thread."""
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(function, items, buffersize=2 * threads)
