"""What a host's NPU spec should hold."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from ...module_utils._hccn.settings import FAMILIES
from ...module_utils._npu.container_paths import MINIMAL_DRIVER_PARTS
from ...module_utils._npu.generations import UB, Generation
from ...module_utils._npu.install import DEFAULT_PATH
from .._fleet.host import Host
from .._ranktable.host_file import judge_host_file
from . import layout, specs

KIND = "huawei.com/npu"
PATH = specs.spec_path(KIND)
MANAGER = "/dev/davinci_manager"
# Keeps the vendor's runtime from adding devices and mounts of its own.
VENDOR_RUNTIME_OFF = "ASCEND_VISIBLE_DEVICES=void"
# The variables that shape our spec, with their defaults.
_CONTENT = {"cdi_driver_mount": "tree", "cdi_mount_rootinfo": False, "cdi_extra_mounts": []}


def wants_spec(host: Host) -> bool:
    return host.has_npus and host.settings["cdi_state"] == "present"


def declared_content(host: Host) -> list[str]:
    return [name for name, default in _CONTENT.items() if host.settings.get(name) != default]


def driver_folder(host: Host) -> str:
    return posixpath.join(host.npu["install_path"] or DEFAULT_PATH, "driver")


def _number_of(node: str) -> str:
    return node[len("/dev/davinci") :]


def fenced_names(host: Host) -> set[str]:
    nodes = (host.chips[key]["node"] for key in host.fences if key in host.chips)
    return {_number_of(node) for node in nodes if node}


def spec_in_use(host: Host) -> specs.Spec | None:
    """Returns the host's NPU spec if we wrote it and the inventory still wants it."""
    spec = specs.specs_of(host).get(PATH)
    return spec if spec and spec.is_ours and wants_spec(host) else None


def offers_fenced(host: Host) -> bool:
    spec = spec_in_use(host) if host.fences else None
    return bool(spec and fenced_names(host) & set(spec.names))


def wanted_spec(host: Host, generation: Generation, driver_mount: str) -> layout.Document:
    present = host.npu["container_paths"]["nodes"]
    nodes = filter(None, (chip["node"] for chip in host.npu["devices"]))
    own = {int(_number_of(node)): node for node in nodes if node in present}
    fenced = fenced_names(host)
    renamed = {f"/dev/{inner}": f"/dev/{outer}" for inner, outer in generation.container_nodes}
    renamed = {inner: outer for inner, outer in renamed.items() if outer in present}
    shared: list[layout.DeviceNode] = [
        {"path": path, "hostPath": renamed[path]} if path in renamed else {"path": path}
        for path in present
        if path not in own.values() and path not in renamed.values()
    ]
    mounts = {entry["containerPath"]: entry for entry in _mounts(host, generation, driver_mount)}
    devices = {str(number): [own[number]] for number in sorted(own) if str(number) not in fenced}
    return specs.document(KIND, devices, [VENDOR_RUNTIME_OFF], shared, list(mounts.values()))


def _mounts(host: Host, generation: Generation, driver_mount: str) -> Iterator[layout.Mount]:
    paths, driver = host.npu["container_paths"], driver_folder(host)
    parts = [f"{driver}/{part}" for part in MINIMAL_DRIVER_PARTS]
    chosen, unwanted = ([driver], parts) if driver_mount == "tree" else (parts, [driver])
    for path in (*paths["mounts"], *paths["ub_libraries"]):
        if path not in unwanted:
            yield specs.mount(path)
        if path in chosen:
            # Images look for the driver in its usual place, wherever the host keeps it.
            yield specs.mount(path, f"{DEFAULT_PATH}/driver{path[len(driver) :]}")
    for file, wanted in (
        (host.npu["hccn_conf"], not has_foreign_hccn_conf(host)),
        (host.npu["ranktable"], _mounts_ranktable(host, generation)),
    ):
        if wanted and file["present"] and not file["defect"]:
            yield specs.mount(file["path"])
    for extra in host.settings["cdi_extra_mounts"]:
        if extra["host_path"] in host.system["existing_paths"]:
            yield specs.mount(extra["host_path"], extra["container_path"], extra["read_only"])


def has_foreign_hccn_conf(host: Host) -> bool:
    """Returns whether hccn.conf gives addresses to UB chips. Programs in a container would use them all the same."""
    stored = host.stored_ports.values() if host.generation and host.generation.fabric == UB else ()
    return any(values.get(family.address) for values in stored for family in FAMILIES)


def _mounts_ranktable(host: Host, generation: Generation) -> bool:
    if not generation.reads_rootinfo:
        return True
    readable = host.npu["ranktable"]["text"] is not None
    return bool(host.settings["cdi_mount_rootinfo"] and readable and not judge_host_file(host).is_bad)
