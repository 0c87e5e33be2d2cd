"""One host as the controller sees it: its facts, and the settings that the inventory gives it."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ...module_utils._hccn import conf
from ...module_utils._host.errors import Facts
from ...module_utils._npu.generations import BY_NAME, Generation

_FACTS = ("npufleet_npu", "npufleet_rdma", "npufleet_host")


def plain(value: Any) -> Any:
    """A copy without Ansible's lazy containers and tagged strings."""
    return json.loads(json.dumps(value, default=str))


@dataclass
class Host:
    name: str
    settings: Facts = field(default_factory=dict)
    npu: Facts = field(default_factory=dict)
    rdma: Facts = field(default_factory=dict)
    system: Facts = field(default_factory=dict)
    # Why there are no facts.
    failure: str | None = None
    converge_failures: list[str] = field(default_factory=list)
    # The site's own checks, the pings that the host sent, its earlier self, and its rows of the cabling plan.
    checks: list[Facts] | None = None
    pings: list[Facts] | None = None
    baseline: Host | None = None
    cabling: dict[int, tuple[str, str]] | None = None
    # Further variables that a role has registered, by name.
    extras: Facts = field(default_factory=dict)

    @classmethod
    def from_node(cls, node: Facts) -> Host:
        """From the `probe_node` variable."""
        node = plain(node)
        if "facts" not in node:
            # Ansible fails some tasks before their action has run.
            return cls(node.get("name", ""), failure=node.get("failure") or node.get("msg", "it was not probed"))
        return cls.from_record(node["name"], node.get("settings", {}), node)

    @classmethod
    def from_record(cls, name: str, settings: Facts, record: Facts) -> Host:
        npu, rdma, system = (record.get("facts", {}).get(key, {}) for key in _FACTS)
        return cls(name, settings, npu, rdma, system, record.get("failure"), checks=record.get("checks"))

    def record(self) -> Facts:
        """What a snapshot keeps. Settings are left out, since the inventory of the day counts."""
        if self.failure:
            return {"failure": self.failure}
        return {"facts": dict(zip(_FACTS, (self.npu, self.rdma, self.system))), "checks": self.checks}

    @cached_property
    def fabric(self) -> tuple[object, ...]:
        """Hosts with the same key can share a job."""
        return self.npu["generation"], self.expects("fabric")

    @cached_property
    def product(self) -> tuple[object, ...]:
        chips = (chip for chip in self.npu["devices"] if chip["name"])
        return (*self.fabric, *next(((chip["name"], chip["npu_name"]) for chip in chips), ()))

    @property
    def generation(self) -> Generation | None:
        return BY_NAME.get(self.npu["generation"])

    @property
    def has_npus(self) -> bool:
        return bool(self.npu["generation"] != "none")

    @cached_property
    def chips(self) -> dict[int, Facts]:
        """By physical id, in the order of `npu-smi info -m`."""
        return {chip["physical_id"]: chip for chip in self.npu["devices"] if chip["physical_id"] is not None}

    @cached_property
    def ports(self) -> dict[int, Facts]:
        """The chips' RoCE ports, by physical id."""
        return {physical_id: chip["port"] for physical_id, chip in self.chips.items() if chip["port"]}

    @cached_property
    def stored_ports(self) -> dict[int, Facts]:
        """What hccn.conf gives each port at boot, by physical id."""
        return conf.stored_values(self.npu["hccn_conf"]["text"] or "")

    @cached_property
    def hcas(self) -> dict[str, Facts]:
        return {hca["name"]: hca for hca in self.rdma["devices"]}

    def expects(self, key: str) -> Any:
        return (self.settings.get("npufleet_expect") or {}).get(key)

    def errors(self, *areas: str) -> list[str]:
        """What the probes could not read in these areas."""
        found = (error for facts in (self.npu, self.rdma, self.system) for error in facts.get("errors", ()))
        return [f"{error['what']}: {error['why']}" for error in found if error["area"] in areas]
