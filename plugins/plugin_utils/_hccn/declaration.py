"""What the inventory declares for one host's ports, from all its sources, and whether the host can take it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ...module_utils._hccn import conf, declared
from ...module_utils._hccn import plan as port_plan
from ...module_utils._hccn.declared import DeclaredPort
from ...module_utils._hccn.settings import FAMILIES, NAMES, PortValues
from ...module_utils._host.errors import Refusal
from .._fleet.host import Host
from .._fleet.text import listed
from . import deployer, rails

if TYPE_CHECKING:
    from .._fleet.settings import Settings


@dataclass
class Declaration:
    # As the module takes them.
    ports: list[DeclaredPort] = field(default_factory=list)
    # As settings, by physical id.
    wanted: dict[int, PortValues] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Why the declaration cannot be matched with this host's chips now. That stops this host alone.
    obstacle: str | None = None


def _given(values: Mapping[str, object] | None) -> DeclaredPort:
    return {name: value for name, value in (values or {}).items() if value is not None}


def _merge(ports: Iterable[Mapping[str, object]], source: str) -> dict[int, DeclaredPort]:
    merged: dict[int, DeclaredPort] = {}
    for port in map(_given, ports):
        known = merged.setdefault(port["physical_id"], {})
        if set(known) & set(port) - {"physical_id"}:
            raise Refusal(f"{source} declares port {port['physical_id']} twice")
        known.update(port)
    return merged


def merged_ports(name: str, settings: Settings, physical_ids: Sequence[int] | None) -> list[DeclaredPort]:
    """Returns the ports, with `hccn_ports` over the rails or the deployer's lists, and those over `hccn_defaults`."""
    if settings["hccn_rails"] and settings["deployer"]:
        raise Refusal("hccn_rails and deviceip both give addresses; keep one")
    planned: dict[int, DeclaredPort] = {}
    if settings["deployer"]:
        planned = _merge(deployer.ports(settings["deployer"], physical_ids), "deviceip")
    elif settings["hccn_rails"]:
        index = rails.host_index(
            name, settings["hccn_host_index"], settings["hccn_index_rule"], settings["ansible_host"]
        )
        planned = _merge(rails.ports(settings["hccn_rails"], index), "hccn_rails")
        # Hosts with fewer chips share the rails of the larger ones.
        planned = {key: port for key, port in planned.items() if physical_ids is None or key in physical_ids}
    own, defaults = _merge(settings["hccn_ports"], "hccn_ports"), _given(settings["hccn_defaults"])
    ids = sorted({*planned, *own, *((physical_ids or ()) if defaults else ())})
    return [{"physical_id": key, **defaults, **planned.get(key, {}), **own.get(key, {})} for key in ids]


def declare(host: Host) -> Declaration:
    settings, generation = host.settings, host.generation
    own = settings["hccn_ports"] or settings["deployer"]
    if not (own or settings["hccn_rails"] or _given(settings["hccn_defaults"])):
        return Declaration()
    reason = declared.no_port_reason(generation, host.npu["generation"])
    unread = host.errors("listing") or ([] if reason or host.ports else host.errors("port"))
    if unread:
        return Declaration(obstacle=f"the ports cannot be listed: {listed(unread, 2, '; ')}")
    if not host.ports:
        reason = reason or "hccn_tool shows no RoCE port on these chips; PCIe cards have none"
    if reason or generation is None:
        if own:
            return Declaration(problems=[f"device ports are declared, but {reason}"])
        return Declaration(notes=[f"hccn_rails and hccn_defaults do not apply, because {reason}"])

    try:
        ports = merged_ports(host.name, settings, list(host.ports))
    except Refusal as error:
        return Declaration(problems=[str(error)])
    wanted, problems = declared.ports_to_settings(ports, generation)
    problems += declared.hardware_problems(wanted, generation, list(host.chips.values()))
    notes = deployer.notes(settings["deployer"], generation.policy_routes)
    return Declaration(ports, wanted, problems or list(_coverage_problems(host, wanted)), notes)


def _coverage_problems(host: Host, wanted: dict[int, PortValues]) -> Iterator[str]:
    families = {
        key: {family.version for family in FAMILIES if family.address in values} for key, values in wanted.items()
    }
    addressed = {key: versions for key, versions in families.items() if versions}
    if not addressed:
        return
    if not set.intersection(*addressed.values()):
        yield "the ports mix IPv4 and IPv6, which HCCL refuses with EI0001"
    left = [key for key in host.ports if key not in addressed]
    if left and not host.settings["hccn_allow_partial"]:
        yield (
            f"addresses are declared for {len(addressed)} of {len(host.ports)} NPUs, and not for physical ids"
            f" {listed(left)}. Declare them, or set hccn_allow_partial: true"
        )


def refusal(host: Host, wanted: dict[int, PortValues], allow_busy: bool) -> str | None:
    """Returns why the module would refuse these settings, as far as the facts show."""
    file = host.npu["hccn_conf"]
    text = file["text"] or ""
    if file["present"] and (file["text"] is None or "\0" in text):
        return f"{conf.PATH} cannot be read as text"
    unread = {name for port in host.ports.values() for name in port["unread"]}
    # TLS is unread by choice, and the module does not ask for the link or the switch.
    if host.errors("port") and unread & set(NAMES) - {"tls"}:
        return host.errors("port")[0]
    ports = port_plan.plan_ports(host.chips, wanted, host.stored_ports)
    return next(iter(port_plan.obstacles(ports, text)), None) or (None if allow_busy else port_plan.busy_npus(ports))
