"""What a rule has in view when it judges a part. A later run must see as much before its silence proves anything."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping

from ...module_utils._facts.repair import Part
from .._fabric.link_signs import links_of
from .._fleet.burn_in_record import BurnInRecord
from .._fleet.host import Host
from .._history.parts import Kind
from .._rules.burn_in import speeds, whole_soak
from .._rules.engine import UNREAD, Awaited, Rule, examined
from .._rules.readings import is_read, kind_of, lacks_of

# With these the inventory can write a part off, whichever rule found its fault.
NPU_COUNT, FABRIC = "npufleet_expect.npu_count", "npufleet_expect.device_fabric"
HCAS = ("npufleet_expect.hcas", "transport_devices")
_WRITE_OFFS = {"chip": (NPU_COUNT,), "hca": HCAS, "port": (FABRIC,), "ub": (FABRIC,)}
# A burn-in's size, by its variable. It is the harder the greater these are.
LOAD = {"burn_in_seconds": 1, "burn_in_tolerance": -1, "burn_in_floor": 1, "burn_in_duration": 1}
SUBJECT = "what its check looks at"
_MAX_VALUE = 200
_KINDS: tuple[Kind, ...] = ("chip", "port", "ub", "hca")


def part_of(device: object) -> Part:
    """Returns a hit's device as a part. Some rules give a physical id as text."""
    return None if device is None else int(str(device)) if str(device).isdecimal() else str(device)


def label(part: Part) -> str:
    return f"NPU {part}" if isinstance(part, int) else part or "the host"


def kinds_of(rule: Rule, part: Part) -> set[Kind]:
    kinds = {"chip", "port", "hca"} if rule.id in UNREAD else set(map(kind_of, rule.reads))
    wanted = (kind for kind in _KINDS if part is None or (kind == "hca") == isinstance(part, str))
    return {kind for kind in wanted if kind in kinds or (kind == "chip" and kinds & {"port", "ub"})}


def serials_of(rule: Rule, host: Host, part: Part) -> list[str | None]:
    """Returns the serial of the part's board, and those of its optics where the rule is about links."""
    kinds = kinds_of(rule, part)
    own = () if part is None or host.failure else host.parts
    return [one.serials[-1] for one in own if one.kind in kinds and part in (one.device, one.name.rpartition(":")[0])]


def examined_of(rule: Rule, host: Host, part: Part) -> list[tuple[object, str]]:
    return [it for it in (rule.examines(host) if rule.examines else ()) if part is None or it[0] in (None, part)]


def sight(rule: Rule, host: Host, part: Part, load: BurnInRecord | None, awaits: Awaited = ()) -> dict[str, float]:
    """Returns what the rule has in view: each thing in words that a message can show, with its amount."""
    seen = dict(_of_host(rule, host) if part is None else _of_part(rule, host, part))
    seen.update(awaits or ((examined(*one), 1) for one in examined_of(rule, host, part)))
    seen[SUBJECT] = bool(rule.about(host))
    if rule.needs_load and load:
        # The duration is the host's own, and only a soak's finding awaits it.
        sizes = (load["seconds"], load["tolerance_percent"], load["floor_percent"])
        seen.update((name, sign * size) for (name, sign), size in zip(LOAD.items(), sizes))
    if rule.needs_load and load and host.burn_in and not awaits:
        seen.update((what, speed / (1 - load["tolerance_percent"] / 100)) for what, speed in speeds(host.burn_in))
        seen.update(whole_soak(host))
    return {what: float(amount) for what, amount in seen.items() if amount}


def _counts(host: Host, kinds: set[Kind]) -> Iterator[tuple[str, float]]:
    """Counts the parts of these kinds, because when a part leaves, another may take its name."""
    if "chip" in kinds:
        yield "NPUs", len(host.npu["devices"])
    if "hca" in kinds:
        yield "HCAs", sum(not hca["virtual_function"] for hca in host.hcas.values())


def _of_host(rule: Rule, host: Host) -> Iterator[tuple[str, float]]:
    lacks = lacks_of(host, rule.reads)
    yield from ((path, path not in lacks) for path in rule.reads)
    # What converge can fix is in the host's files, and not in a part that could have left.
    kinds = set() if rule.fixed_by else kinds_of(rule, None)
    yield from _counts(host, kinds)
    if rule.id in UNREAD:
        yield "NPUs on the PCI bus", len(host.npu["pci"])
    elif kinds & {"port", "ub"} and host.expected["device_fabric"] is not False:
        yield "links that are up", sum(link.is_up for link in links_of(host))


def _of_part(rule: Rule, host: Host, part: int | str) -> Iterator[tuple[str, float]]:
    kinds = kinds_of(rule, part)
    yield from _counts(host, kinds)
    if isinstance(part, int) and part in host.chips:
        chip = host.chips[part]
        yield label(part), 1
        yield f"the ports of NPU {part}", bool(chip["port"] or chip["ub"])
        paths = [path[len("npu.devices.") :] for path in rule.reads if path.startswith("npu.devices.")]
        yield from ((f"{path} of NPU {part}", is_read(chip, path)) for path in paths)
        if kinds & {"port", "ub"} and host.expected["device_fabric"] is not False:
            yield from ((f"the link of {link.name}", link.is_up) for link in links_of(host) if link.physical_id == part)
    elif isinstance(part, str) and part.partition(":")[0] in host.hcas:
        hca = host.hcas[part.partition(":")[0]]
        paths = [path.replace("rdma.devices.ports.", "") for path in rule.reads if ".ports." in path]
        for port in hca["ports"]:
            name = f"{hca['name']}:{port['number']}"
            if part in (hca["name"], name):
                yield from ((name, 1), (f"the link of {name}", port["state"] == "ACTIVE"))
                yield from ((f"{path} of {name}", is_read(port, path)) for path in paths)


def missing(needed: Mapping[str, float], seen: Mapping[str, float]) -> list[str]:
    lacking = (what for what, amount in needed.items() if what not in seen or seen[what] < amount)
    return [
        f"as hard a test ({what})" if what in LOAD else f"enough {what}" if what in seen else what for what in lacking
    ]


def declared(rule: Rule, host: Host, part: Part) -> dict[str, str | None]:
    """Returns the variables that the rule holds the part against: as JSON, a digest if long, or None if unset."""
    kinds = kinds_of(rule, part)
    of_parts = (name for kind, names in _WRITE_OFFS.items() if kind in kinds for name in names)
    return {name: _text(_value(host, name)) for name in (*rule.declared, *of_parts)}


def _value(host: Host, name: str) -> object:
    if name == "gate_cabling_plan":
        return host.cabling
    variable, __, key = name.partition(".")
    return host.expected.get(key) if key else host.settings.get(variable)


def _text(value: object) -> str | None:
    if isinstance(value, dict):
        value = {key: inner for key, inner in value.items() if inner is not None}
    text = json.dumps(value, sort_keys=True)
    return None if value is None else text if len(text) <= _MAX_VALUE else hashlib.sha256(text.encode()).hexdigest()
