"""Plans a host's NPU spec."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from ...module_utils._hccn.settings import FAMILIES
from ...module_utils._host.errors import Facts
from ...module_utils._npu.container_paths import MINIMAL_DRIVER_PARTS
from ...module_utils._npu.generations import UB, Generation
from ...module_utils._npu.install import DEFAULT_PATH
from .._fleet.host import Host
from .._fleet.text import listed
from .._ranktable.host_file import judge_host_file
from . import specs

KIND = "huawei.com/npu"
PATH = specs.spec_path(KIND)
MANAGER = "/dev/davinci_manager"
# Keeps the vendor's runtime from adding devices and mounts of its own.
VENDOR_RUNTIME_OFF = "ASCEND_VISIBLE_DEVICES=void"


def driver_folder(host: Host) -> str:
    return posixpath.join(host.npu["install_path"] or DEFAULT_PATH, "driver")


def wanted_spec(host: Host, generation: Generation, driver_mount: str) -> Facts:
    present = host.npu["container_paths"]["nodes"]
    own = {chip[generation.node_id]: chip["node"] for chip in host.npu["devices"] if chip["node"] in present}
    renamed = {f"/dev/{inner}": f"/dev/{outer}" for inner, outer in generation.container_nodes}
    renamed = {inner: outer for inner, outer in renamed.items() if outer in present}
    shared = [
        {"path": path, **({"hostPath": renamed[path]} if path in renamed else {})}
        for path in present
        if path not in own.values() and path not in renamed.values()
    ]
    mounts = {entry["containerPath"]: entry for entry in _mounts(host, generation, driver_mount)}
    edits = {"env": [VENDOR_RUNTIME_OFF], "deviceNodes": shared, "mounts": list(mounts.values())}
    return specs.document(KIND, {str(number): [own[number]] for number in sorted(own)}, edits)


def _mounts(host: Host, generation: Generation, driver_mount: str) -> Iterator[Facts]:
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
    """Programs in a container take their device's address from the file, whatever the chip is."""
    stored = host.stored_ports.values() if host.generation and host.generation.fabric == UB else ()
    return any(values.get(family.address) for values in stored for family in FAMILIES)


def _mounts_ranktable(host: Host, generation: Generation) -> bool:
    if not generation.reads_rootinfo:
        return True
    readable = host.npu["ranktable"]["text"] is not None
    return bool(host.settings["cdi_mount_rootinfo"] and readable and not judge_host_file(host).is_bad)


def plan(host: Host) -> Facts:
    """`state` is present, absent, or keep where there is nothing to write."""
    result: Facts = {"path": PATH, "state": "keep", "spec": None, "problems": [], "notes": []}
    existing = specs.specs_of(host).get(PATH)
    # What someone else wrote under this name is moved aside, and never overwritten or deleted.
    result["set_aside"] = [{"path": PATH, "state": "quarantined"}] if existing and not existing.is_ours else []
    if host.settings["cdi_state"] == "absent":
        return {**result, "state": "absent"}
    if not host.has_npus and existing is None:
        return result

    generation = host.generation
    spec = wanted_spec(host, generation, host.settings["cdi_driver_mount"]) if generation else None
    causes = list(_failed_probe(host, spec, existing))
    if causes or spec is None:
        outcome = "was left as it is (cdi_state: absent removes it)" if existing else "was not written"
        return {**result, "problems": [f"{PATH} {outcome}, because {listed(causes, 4, '; ')}"]}
    result["problems"] = [*specs.rivals(host, spec), *_extra_mount_problems(host)]
    result["notes"] = [
        f"{extra['host_path']} of cdi_extra_mounts does not exist here, so it is not mounted"
        for extra in host.settings["cdi_extra_mounts"]
        if extra["host_path"] not in host.system["existing_paths"]
    ]
    result["notes"] += [f"{PATH} was not ours, and is kept as {PATH}.quarantined"] * len(result["set_aside"])
    return result if result["problems"] else {**result, "state": "present", "spec": spec}


def _failed_probe(host: Host, spec: Facts | None, existing: specs.Spec | None) -> Iterator[str]:
    yield from host.errors("listing", "install", "cdi")
    if not host.has_npus:
        yield "the host shows no NPUs"
    if spec is None or host.errors("listing"):
        return
    wanted = specs.Spec(PATH, spec)
    present = host.npu["container_paths"]["nodes"]
    absent = [f"{chip['node']} does not exist" for chip in host.npu["devices"] if chip["node"] not in present]
    lost = [name for name in existing.names if name not in wanted.names] if existing else []
    if wanted.names == ["all"] or lost:
        yield from (*host.errors("pci"), *absent)
    if lost and existing and existing.is_ours and host.expected["npu_count"] != len(wanted.names) - 1:
        yield f"it would lose NPU {listed(lost)}. If that is meant, set npufleet_expect.npu_count to the new number"
    if MANAGER not in present:
        yield f"{MANAGER} does not exist"
    if host.npu["install_path"] is None:
        yield f"there is no driver in {driver_folder(host)}"


def _extra_mount_problems(host: Host) -> Iterator[str]:
    for extra in host.settings["cdi_extra_mounts"]:
        for path in filter(None, (extra["host_path"], extra["container_path"])):
            if not path.startswith("/"):
                yield f"cdi_extra_mounts: {path!r} is not an absolute path"
