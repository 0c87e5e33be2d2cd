"""Finds where a host's NPU spec would fail a job. A site's own mounts and variables are no drift."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._npu.container_paths import UB_PATTERNS
from ...module_utils._npu.generations import Generation
from .._fleet.host import Host
from .._fleet.text import listed
from .._plan.plan import Change
from . import npu
from .specs import Spec

_UB_PREFIXES = tuple(pattern.rstrip("*") for pattern in UB_PATTERNS)


def drift(host: Host, spec: Spec) -> Iterator[Change]:
    if not npu.wants_spec(host):
        fix = "Run converge with cdi_state: absent."
        yield Change(npu.PATH, "A CDI spec is left although no NPU should be offered", fix=fix)
    elif spec.defect:
        yield Change(f"{npu.PATH} {spec.defect}", "Runtimes cannot read the CDI spec")
    elif host.generation and not host.errors("listing", "fence"):
        yield from (Change(found, "The CDI spec is stale") for found in _differences(host, host.generation, spec))


def site_faults(host: Host, spec: Spec) -> Iterator[str]:
    """Yields what is wrong with the site's own spec, whatever its jobs add to it."""
    if spec.defect:
        yield f"it {spec.defect}"
    elif spec.missing_paths:
        yield f"it names {listed(spec.missing_paths, 4)}, which the host does not have"
    elif host.has_npus and not any(path.startswith(npu.MANAGER) for path in spec.node_paths()):
        yield f"it lacks {npu.MANAGER}"
    fenced = [name for name in sorted(npu.fenced_names(host)) if f"/dev/davinci{name}" in spec.node_paths()]
    if fenced:
        yield f"it offers the fenced NPU {listed(fenced)}"


def _differences(host: Host, generation: Generation, spec: Spec) -> Iterator[str]:
    driver = npu.driver_folder(host)
    mode = host.settings["cdi_driver_mount"]
    if "cdi_driver_mount" not in host.settings["given"]:
        mode = "tree" if driver in spec.mounts.values() else "minimal"
    wanted = Spec(npu.PATH, npu.wanted_spec(host, generation, mode))
    if spec.content == wanted.content and not spec.missing_paths:
        return

    if spec.kind != wanted.kind:
        yield f"its kind is {spec.kind!r}, not {wanted.kind}"
    if spec.missing_paths:
        yield f"it names {listed(spec.missing_paths, 4)}, which the host does not have"
    if sorted(spec.names) != sorted(wanted.names):
        yield f"it defines {listed(spec.names, 20)}, but the host has {listed(wanted.names, 20)}"
    elif not spec.missing_paths:
        wrong = [name for name in wanted.names if spec.node_paths(name) != wanted.node_paths(name)]
        if wrong:
            nodes = sorted(spec.node_paths(wrong[0]) ^ wanted.node_paths(wrong[0]))
            yield f"device {listed(wrong, 4)} lacks or wrongly has {listed(nodes, 4)}"
    if any(node.get("major") for node in spec.nodes()):
        yield "it pins major numbers, which move at a reboot"
    if npu.VENDOR_RUNTIME_OFF not in spec.environment:
        yield f"it does not set {npu.VENDOR_RUNTIME_OFF}"
    lacking = [inner for inner, outer in wanted.mounts.items() if not spec.exposes(outer, inner)]
    if lacking:
        yield f"it does not mount {listed(lacking, 4)}"
    harmful = [
        path
        for path in sorted(set(spec.mounts.values()) - set(wanted.mounts.values()))
        if _is_harmful(host, path) and path not in spec.missing_paths
    ]
    if harmful:
        yield f"it must not mount {listed(harmful, 4)}"


def _is_harmful(host: Host, path: str) -> bool:
    """Returns whether a mount that the plan lacks would harm a job. Any other is the site's own."""
    if path == host.npu["hccn_conf"]["path"]:
        return npu.has_foreign_hccn_conf(host)
    return path in (host.npu["ranktable"]["path"], npu.driver_folder(host)) or path.startswith(_UB_PREFIXES)
