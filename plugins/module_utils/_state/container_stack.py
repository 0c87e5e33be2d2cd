"""What starts an NPU container, and keeps it working."""

from __future__ import annotations

from contextlib import suppress

from .._facts.containers import ContainerStack
from .._facts.npu import NpuFacts
from .._facts.platform import Engine
from .._host.errors import Gaps, Refusal
from .._host.tools import Runner
from .._npu import vnpus
from . import daemons, kubelet
from .vendor_runtime import read_vendor_runtime

_AREA = "containers"


def read_container_stack(runner: Runner, npu: NpuFacts, engines: list[Engine], gaps: Gaps) -> ContainerStack:
    files = runner.files
    paths = sorted({engine["vendor_path"] for engine in engines if "vendor_path" in engine})
    kubelets = gaps.optional(
        _AREA, "kubelets", lambda: [kubelet.read_kubelet(runner)] if kubelet.is_node(files) else []
    )

    def states() -> dict[str, str]:
        found = {engine["name"]: daemons.of_engine(runner, engine) for engine in engines}
        # Its settings may be unreadable for the very reason that stops it.
        with suppress(Refusal):
            found["kubelet"] = daemons.of_unit(runner, "kubelet") if kubelet.is_node(files) else None
        return {name: state for name, state in found.items() if state}

    return {
        "daemons": gaps.optional(_AREA, "daemons", states),
        "vendor_runtimes": gaps.optional(
            _AREA, "vendor_runtimes", lambda: [read_vendor_runtime(files, path, npu["install_path"]) for path in paths]
        ),
        "kubelets": kubelets,
        "vnpus_in_use": gaps.optional(_AREA, "vnpus_in_use", lambda: vnpus.read_use(runner, npu)),
        "has_cgroup_v2": files.exists("/sys/fs/cgroup/cgroup.controllers"),
    }
