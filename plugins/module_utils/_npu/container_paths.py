"""Which of the files that a container may need exist on the host."""

from __future__ import annotations

from .._facts.npu import Chip, ContainerPaths
from .._host.files import HostFiles
from .generations import Generation
from .install import NPU_SMI_PATHS, Install

UB_NODE_PATHS = ("/dev/uburma", "/dev/ummu")
UB_PATTERNS = (
    *(
        f"{folder}/{name}"
        for folder in ("/usr/lib64", "/usr/lib/aarch64-linux-gnu", "/usr/lib/x86_64-linux-gnu")
        for name in ("libummu*", "liburma*", "urma", "libnl*")
    ),
    *("/usr/bin/urma_admin", "/usr/bin/urma_perftest", "/usr/bin/urma_ping"),
)
COMMON_MOUNTS = ("/usr/local/dcmi", *NPU_SMI_PATHS, "/usr/bin/hccn_tool", "/var/queue_schedule")
MINIMAL_DRIVER_PARTS = ("lib64", "include", "topo", "version.info", "tools/hccn_tool")


def read_container_paths(
    files: HostFiles, install: Install, generation: Generation, chips: list[Chip]
) -> ContainerPaths:
    names = (*generation.shared_nodes, *(host_name for __, host_name in generation.container_nodes))
    nodes = [*(chip["node"] for chip in chips if chip["node"]), *(f"/dev/{name}" for name in names)]
    for path in UB_NODE_PATHS:
        nodes += [path, *files.matching(f"{path}/*")]
    mounts = (
        install.driver,
        *(f"{install.driver}/{part}" for part in MINIMAL_DRIVER_PARTS),
        *COMMON_MOUNTS,
        *generation.extra_mounts,
    )
    patterns = UB_PATTERNS if generation.ub_libraries else ()
    return {
        "nodes": [node for node in nodes if files.exists(node) and not files.is_dir(node)],
        "mounts": list(filter(files.exists, mounts)),
        "ub_libraries": [path for pattern in patterns for path in files.matching(pattern)],
    }
