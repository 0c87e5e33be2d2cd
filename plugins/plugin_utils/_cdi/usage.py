"""How NPUs reach the jobs on a host, as far as its facts show."""

from __future__ import annotations

from enum import Enum

from ...module_utils._facts.platform import Engine
from .._fleet.host import Host
from .specs import specs_of


class Way(Enum):
    OUR_CDI = "our CDI spec"
    OTHER_CDI = "another CDI spec"
    DEVICE_PLUGIN = "a device plugin"
    VENDOR_RUNTIME = "ascend-docker-runtime"
    SLURM = "Slurm"


def ways_of(host: Host) -> list[Way]:
    """Returns each way that the host shows. Without one, jobs open the devices or get them with `--device`."""
    npu_specs = [spec for spec in specs_of(host).values() if spec.kind.endswith("/npu")]
    stack, state = host.system.get("container_stack"), host.system.get("state")
    signs = {
        Way.OUR_CDI: any(spec.is_ours for spec in npu_specs),
        Way.OTHER_CDI: any(not spec.is_ours for spec in npu_specs),
        Way.DEVICE_PLUGIN: stack and any(kubelet["plugins"] for kubelet in stack["kubelets"] or ()),
        Way.VENDOR_RUNTIME: has_vendor_way(host),
        Way.SLURM: state and any(limits["holder"] == "slurmd" for limits in state["limits"] or ()),
    }
    return [way for way, is_shown in signs.items() if is_shown]


def serves_containers(host: Host) -> bool:
    return any(way is not Way.SLURM for way in ways_of(host))


def ways_without_cdi(host: Host) -> list[Way]:
    return [way for way in ways_of(host) if way not in (Way.OUR_CDI, Way.OTHER_CDI)]


def may_read_cdi(host: Host) -> bool:
    return any(runtime["cdi"] in ("enabled", "restart-needed", "unknown") for runtime in host.system["runtimes"])


def uses_vendor(host: Host, engine: Engine) -> bool:
    """Returns whether the engine can use the vendor's runtime. Where its settings are unread, the file decides."""
    return engine["vendor"] == "usable" or bool(engine["vendor"] == "unknown" and host.system["vendor_runtime"])


def has_vendor_way(host: Host) -> bool:
    if "engines" in host.system:
        return any(uses_vendor(host, engine) for engine in host.system["engines"])
    # Release 0.1.0 saw only the file.
    return any(runtime["cdi"] != "not-used" and host.system["vendor_runtime"] for runtime in host.system["runtimes"])
