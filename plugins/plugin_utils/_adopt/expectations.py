"""What like hosts should have, and how their NPUs reach jobs."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ...module_utils._rdma.probe import natural_order
from .._cdi.usage import Way, has_vendor_way, may_read_cdi, serves_containers, ways_of
from .._fabric.link_signs import links_of
from .._fleet.host import Host
from .._fleet.text import listed
from .._fleet.variables import Expect
from .._rules import container_stack, containers, state
from .._rules.engine import FAIL
from .._rules.judgement import Finding
from .._rules.links import is_addressed, uses_fabric
from .._rules.rdma import ports_for_jobs
from .majority import QUORUM, grouped, no_less, standards
from .wishes import Remarks, Wish, declaring, worse_off

# Only such text from a host becomes a variable, since Ansible would evaluate a template in it.
_PLAIN = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.+:-]{0,79}")
_KEYS = ("generation", "chip", "npu_count", "driver_version", "firmware_version", "device_fabric", "containers", "hcas")
_OF_CONTAINERS = [rule.id for subject in (containers, container_stack, state) for rule in subject.RULES.rules]


def expecting(host: Host, expected: Mapping[str, object]) -> Host:
    return declaring(host, npufleet_expect={**dict.fromkeys(Expect.__annotations__), **expected})


def kinds_of(hosts: Sequence[Host]) -> list[list[Host]]:
    """Groups like hosts. One whose driver lists no chip joins the largest group of its fabric."""
    largest: dict[object, object] = {}
    for kind in grouped((host for host in hosts if host.npu["devices"]), lambda host: host.build):
        largest.setdefault(kind[0].fabric, kind[0].build)

    def key(host: Host) -> object:
        if not host.has_npus:
            return host.build, host.npu["install_path"], frozenset(hca["board_id"] for hca in host.hcas.values())
        return host.build if host.npu["devices"] else largest.get(host.fabric, host.build)

    return grouped(hosts, key)


def _chip_count(host: Host) -> int | None:
    """Also counts the chips that the bus or hccn.conf shows to be lost."""
    if host.errors("listing") or not host.npu["devices"]:
        return None
    gone = [key for key, port in host.stored_ports.items() if key not in host.chips and is_addressed(port)]
    return len(host.npu["devices"]) + max(len(host.errors("pci")), len(gone) if host.ports else 0)


def _firmware(host: Host) -> str | None:
    chips = host.npu["devices"]
    versions = {chip["firmware_version"] or host.npu["firmware_version"] for chip in chips}
    is_sound = len(versions) == 1 and all(chip["firmware_compatible"] is not False for chip in chips)
    return versions.pop() if is_sound else None


def _is_on_fabric(host: Host) -> bool | None:
    has_addresses = not host.ports or any(map(is_addressed, host.ports.values()))
    return None if host.errors("listing", "port") else bool(links_of(host) and uses_fabric(host) and has_addresses)


def _has_cdi(host: Host) -> bool:
    return any(runtime["cdi"] == "enabled" for runtime in host.system["runtimes"])


def _with_containers(hosts: Sequence[Host]) -> set[str]:
    """Returns the hosts that give NPUs to containers, and on which the gate finds no more if that is declared."""
    serving = [host for host in hosts if serves_containers(host) and (has_vendor_way(host) or _has_cdi(host))]
    declared = [expecting(host, {"containers": True}) for host in serving]
    return {host.name for host in serving} - worse_off(serving, declared, _OF_CONTAINERS)


def _worded(vote: object) -> str:
    if isinstance(vote, bool):
        return str(vote).lower()
    return listed(vote) if isinstance(vote, tuple) else str(vote or "not shown")


class Expectations:
    """Settles each key for each host. `findings` are those of a gate without the adopted source."""

    def __init__(self, hosts: Sequence[Host], findings: Sequence[Finding], doubts: Remarks) -> None:
        self._doubts, self._with_containers = doubts, _with_containers(hosts)
        self._values: dict[str, dict[str, Any]] = defaultdict(dict)
        self._failed: dict[tuple[str, str], list[object]] = defaultdict(list)
        for finding in (finding for finding in findings if finding["severity"] == FAIL):
            for name in finding["hosts"]:
                self._failed[finding["rule"], name] += finding.get("devices", {}).get(name, ())
        self._fabrics = {own[0].fabric: own for own in grouped(hosts, lambda host: host.fabric)}
        self.expect: dict[str, Wish] = {}
        self.cdi: dict[str, Wish] = {}
        for kind in kinds_of(hosts):
            self._settle(kind)

    def _settle(self, kind: list[Host]) -> None:
        model = next((host for host in kind if host.npu["devices"]), kind[0])
        if len(kind) < QUORUM and (model.has_npus or model.hcas):
            self._doubts.add("too few like hosts for a majority. Check what is declared for them", kind)
        if model.generation:
            self._settle_npus(kind, model)
        elif model.has_npus or model.npu["install_path"]:
            self._doubts.add("signs of NPUs, but no known chip. Declare the generation, or none", kind)
        else:
            self._set("generation", kind, {host.name: "none" for host in kind})
            self._doubts.add("neither NPUs nor HCAs. Check that this is meant", () if model.hcas else kind)
        self._set("hcas", kind, self._amounts("hcas", kind, self._hcas, len))
        for host in kind:
            ways = " and ".join(way.value for way in ways_of(host)) or "their device nodes"
            remark = f"NPUs reach jobs through {ways}." * model.has_npus
            values = self._values[host.name]
            expected = {key: list(values[key]) if key == "hcas" else values[key] for key in _KEYS if key in values}
            stem = f"{values.get('generation', 'unknown')}_{values.get('chip', '')}" if model.has_npus else "no_npus"
            self.expect[host.name] = Wish(stem, {"npufleet_expect": expected}, remark=remark) if expected else Wish()

    def _settle_npus(self, kind: list[Host], model: Host) -> None:
        chip = next((chip["name"] for chip in model.npu["devices"] if chip["name"]), None)
        self._set("generation", kind, {host.name: model.npu["generation"] for host in kind})
        self._set("chip", kind, {host.name: chip for host in kind})
        # The number of a host that lends NPUs to VMs changes with them.
        self._settle_count([host for host in kind if not host.npu.get("passed_through")])
        peers = kind if len(kind) >= QUORUM else self._fabrics[model.fabric]
        self._settle_version("driver_version", kind, peers, lambda host: host.npu["driver_version"])
        for batch in grouped(kind, lambda host: self._values[host.name].get("driver_version")):
            self._settle_version("firmware_version", batch, batch, _firmware)
        self._set("device_fabric", kind, self._amounts("device_fabric", kind, _is_on_fabric, int))
        self._set(
            "containers", kind, self._amounts("containers", kind, lambda it: it.name in self._with_containers, int)
        )
        for name, value in self._amounts("cdi_state", kind, self._cdi_state, "present".__eq__).items():
            self.cdi[name] = Wish(f"cdi_{value}", {"cdi_state": value}) if value else Wish()

    def _set(self, key: str, hosts: Sequence[Host], values: Mapping[str, Any]) -> None:
        for host in (host for host in hosts if values.get(host.name)):
            value = values[host.name]
            if all(_PLAIN.fullmatch(str(word)) for word in (value if isinstance(value, tuple) else [value])):
                self._values[host.name][key] = value
            else:
                self._doubts.add(f"{key} is not declared, because its text is unusual", [host])

    def _ask(self, key: str, hosts: Sequence[Host], votes: Sequence[Any], usual: list[Any], tie: str) -> None:
        counts = Counter(_worded(vote) for vote in votes if vote is not None)
        split = listed((f"{value} on {count}" for value, count in counts.most_common()), 4, "; ")
        if len(counts) > 1 and len(usual) != 1:
            outcome = "Each batch keeps its own" if usual else f"There is no majority, so {tie} is declared"
            self._doubts.add(f"{key} differs ({split}). {outcome}. Check that this is meant", hosts)

    def _amounts(
        self, key: str, hosts: Sequence[Host], vote: Callable[[Host], Any], size: Callable[[Any], int]
    ) -> dict[str, Any]:
        votes = {host.name: vote(host) for host in hosts}
        usual = standards(votes.values())
        self._ask(key, hosts, list(votes.values()), usual, "the fuller value")
        return no_less(votes, usual, size)

    def _settle_count(self, hosts: Sequence[Host]) -> None:
        votes = {host.name: _chip_count(host) for host in hosts}
        known = {count for host in hosts if host.generation for count in host.generation.usual_counts}
        most = max(filter(None, votes.values()), default=0)
        # Even a majority has lost chips, if no product has its number and a like host has more.
        usual = [count for count in standards(votes.values()) if count in known or count == most]
        self._ask("npu_count", hosts, list(votes.values()), usual, "the highest")
        counts = no_less(votes, usual, int)
        if odd := [host for host in hosts if counts.get(host.name, 0) not in {0, *known}]:
            self._doubts.add("the number of NPUs is unusual. Check that none is lost, and npu_count", odd)
            counts = counts if len(odd) >= QUORUM else {name: it for name, it in counts.items() if it in known}
        self._set("npu_count", hosts, counts)

    def _settle_version(
        self, key: str, hosts: Sequence[Host], peers: Sequence[Host], vote: Callable[[Host], str | None]
    ) -> None:
        votes = list(map(vote, peers))
        usual = standards(votes)
        self._ask(key, hosts, votes, usual, "none")
        if usual:
            self._set(key, hosts, {host.name: vote(host) if vote(host) in usual else usual[0] for host in hosts})

    def _hcas(self, host: Host) -> tuple[str, ...] | None:
        """Returns the HCAs in use, with those that the gate misses. A card with a spare port gives the others."""
        if host.errors("hca"):
            return None
        working = {label for label in ports_for_jobs(host) if host.hcas[label.rpartition(":")[0]]["uverbs"]}
        used = working.union(map(str, self._failed.get(("rdma-port-down", host.name), ())))
        entries: list[str] = []
        for name, hca in host.hcas.items():
            labels = {f"{name}:{port['number']}" for port in hca["ports"]}
            entries += [name] if labels and labels <= used else labels & used
        return tuple(sorted(entries, key=natural_order))

    def _cdi_state(self, host: Host) -> str:
        """Returns nothing where the host has a spec, or could use one and shows no other way."""
        ways = ways_of(host)
        if ("cdi-missing", host.name) in self._failed or (Way.OUR_CDI in ways and _has_cdi(host)):
            return "present"
        does_without = ways or (host.system["runtimes"] and not may_read_cdi(host))
        return "absent" if does_without and not {Way.OUR_CDI, Way.OTHER_CDI} & set(ways) else ""
