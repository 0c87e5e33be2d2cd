"""The libraries of a job's stack, as the dynamic loader finds them."""

from __future__ import annotations

import re

from .._host.tools import Runner

STACK = re.compile(
    r"lib(?:ascend|dcmi|drvdsmi|c_sec|hccl|hcomm|urma|ibverbs|rdmacm|mlx5|hns|uc[mpst]\.|nccl|mpi\.|numa|gomp"
    r"|stdc\+\+|c\.so)"
)
ENTRY = re.compile(r"^\t(\S+) \([^)\n]*64[^)\n]*\) => (/.*)", re.MULTILINE)


def libraries(runner: Runner) -> dict[str, str] | None:
    """Returns the file that each name leads to, or None without `ldconfig`."""
    files = runner.files
    program = files.find_program("ldconfig")
    if program is None:
        return None
    # Below another root, the program would read our own cache.
    entries = ENTRY.findall(runner.run(program, ["-p", "-C", files.local("/etc/ld.so.cache")]).checked().stdout)
    # The loader takes the first entry of a name.
    return {name: files.resolve(path) for name, path in reversed(entries) if STACK.match(name)}
