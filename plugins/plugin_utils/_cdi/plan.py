"""The plan of the role cdi."""

from __future__ import annotations

from collections.abc import Iterator

from .._fleet.host import Host
from .._fleet.text import listed
from .._plan.plan import Call, Change, Plan
from . import layout, mark, npu, specs
from .drift import drift, site_faults
from .npu import MANAGER, PATH, driver_folder

_CONSENT = {"disabled": "cdi_configure_runtimes", "restart-needed": "cdi_allow_restart"}


def plan(host: Host) -> Plan:
    found, existing = Plan(), specs.specs_of(host).get(PATH)
    ours = existing if existing and existing.is_ours else None
    if ours:
        # Also where the plan is refused, since the spec is stale all the same.
        found.changes += drift(host, ours)
    if host.settings["cdi_state"] == "absent":
        if ours:
            found.write(host, PATH, "", meaning=())
        mark.plan_absent(host, found)
        return found
    if host.has_npus and existing and not ours and not host.settings["cdi_quarantine"]:
        advice = "Set cdi_quarantine: true to move it aside for ours"
        _leave_to_site(host, f"{PATH} is the site's own", advice, list(site_faults(host, existing)), found)
    elif host.has_npus or ours:
        _plan_spec(host, existing, found)
    _plan_runtimes(host, found)
    return found


def _leave_to_site(host: Host, whose: str, advice: str, faults: list[str], found: Plan) -> None:
    """Leaves the site's spec alone. That is a problem only if it is broken, or a declared value needs our spec."""
    causes = [*faults, *(f"{name} cannot be applied to it" for name in npu.declared_content(host))]
    if causes:
        found.problems.append(f"{whose}, but {listed(causes, 4, '; ')}. {advice}")
    else:
        found.notes.append(f"{whose}, so it is left as it is. {advice}")


def _plan_spec(host: Host, existing: specs.Spec | None, found: Plan) -> None:
    generation = host.generation
    spec = npu.wanted_spec(host, generation, host.settings["cdi_driver_mount"]) if generation else None
    causes = list(_failed_probe(host, spec, existing))
    if causes or spec is None:
        outcome = "was left as it is (cdi_state: absent removes it)" if existing else "was not written"
        found.problems.append(f"{PATH} {outcome}, because {listed(causes, 4, '; ')}")
        return
    rivals = list(specs.rivals(host, spec))
    if rivals and not (existing or host.settings["cdi_quarantine"]):
        _leave_to_site(host, "; ".join(rivals), "Remove that file to get ours", [], found)
        return
    found.problems += [*(f"{rival}. Remove that file first" for rival in rivals), *_extra_mount_problems(host)]
    found.notes += [
        f"{extra['host_path']} of cdi_extra_mounts does not exist here, so it is not mounted"
        for extra in host.settings["cdi_extra_mounts"]
        if extra["host_path"] not in host.system["existing_paths"]
    ]
    if existing and not existing.is_ours:
        found.set_aside(PATH)
    if not found.problems:
        is_same = existing and existing.content == spec
        found.write(host, PATH, layout.text_of(spec), meaning=[] if is_same else [Change(f"{PATH} differs")])
        mark.plan_present(host, found)


def _plan_runtimes(host: Host, found: Plan) -> None:
    settings = host.settings
    consent = {"configure": settings["cdi_configure_runtimes"], "allow_restart": settings["cdi_allow_restart"]}
    if any(consent.values()):
        found.calls.append(Call("_cdi_runtimes", {"timeout": settings["probe_timeout"], **consent}))
    found.changes += (
        Change(f"{runtime['name']}: CDI {runtime['cdi']}")
        for runtime in host.system["runtimes"]
        if settings.get(_CONSENT.get(runtime["cdi"], ""))
    )


def runtime_advice(host: Host) -> Iterator[str]:
    """Yields which runtimes will read the spec."""
    if not npu.wants_spec(host):
        return
    for runtime in host.system["runtimes"]:
        state, reason = runtime["cdi"], runtime["reason"]
        line = f"{runtime['name']} {runtime['version'] or '(version unknown)'}: CDI {state}"
        line += f": {reason}" if reason else ""
        can_mend = state == "restart-needed" or (state == "disabled" and " needs " in (reason or ""))
        yield f"{line}. Fix that, or set {_CONSENT[state]}: true" if can_mend else line


def _failed_probe(host: Host, spec: layout.Document | None, existing: specs.Spec | None) -> Iterator[str]:
    yield from host.errors("listing", "install", "cdi", "fence")
    if not host.has_npus:
        yield "the host shows no NPUs"
    if spec is None or host.errors("listing"):
        return
    wanted = specs.Spec(PATH, spec)
    present = host.npu["container_paths"]["nodes"]
    absent = [f"{chip['node']} does not exist" for chip in host.npu["devices"] if chip["node"] not in present]
    fenced = npu.fenced_names(host)
    lost = [name for name in existing.names if name not in (*wanted.names, *fenced)] if existing else []
    if wanted.names == ["all"] or lost:
        yield from (*host.errors("pci"), *absent)
    if lost and existing and existing.is_ours and host.expected["npu_count"] != len(wanted.names) - 1 + len(fenced):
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
