"""A drain through Slurm."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from ....module_utils._facts.typed import Untyped
from ....module_utils._host.errors import Refusal
from ....module_utils._slurm.nodes import MARKS, SlurmNode
from ....module_utils._slurm.reasons import checks_words
from ..._fleet.identity import Identity
from ..._fleet.text import listed
from .scheduler import Node, Occupation, Scheduler

_SECONDS_PER_CALL = 120


def _work(node: SlurmNode) -> str:
    return f"job {listed(node['jobs'], 3)}" if node.get("jobs") else "its jobs"


def _occupation(node: SlurmNode) -> Occupation:
    ends = (math.inf if seconds is None else seconds for seconds in node.get("jobs", {}).values())
    return Occupation(_work(node), max(ends, default=math.inf))


class Slurm(Scheduler):
    knows_nodes = hands_out_chips = True

    def check(self) -> None:
        super().check()
        if (self.settings["npufleet_slurm_host"] or "") not in self.reach.hostvars:
            raise Refusal("Set npufleet_slurm_host to the inventory host that runs scontrol")

    def _slurm_nodes(self, **options: object) -> Untyped:
        head = self.settings["npufleet_slurm_host"] or ""
        root = self.reach.hostvars[head].get("npufleet_root") or "/"
        try:
            return self.reach.call(
                "_slurm_nodes", {"root": root, "timeout": _SECONDS_PER_CALL, "holder": self.holder, **options}
            )
        except Refusal as error:
            raise Refusal(f"Slurm on {head}: {error}") from None

    def _read(self, jobs_of: Sequence[str] = ()) -> dict[str, SlurmNode]:
        return dict(self._slurm_nodes(jobs_of=list(jobs_of))["nodes"])

    def match(self, identities: Sequence[Identity]) -> tuple[dict[str, Node], dict[str, str]]:
        nodes, found, unmatched = self.nodes(), {}, {}
        owners: dict[str, str] = {}
        for identity in identities:
            short = () if identity.is_declared else (name.partition(".")[0] for name in identity.names)
            name = next((name for name in (*identity.names, *short) if name in nodes), None)
            if name is None:
                unmatched[identity.host] = f"Slurm has no node {' or '.join(identity.names)}; set npufleet_node_name"
            elif name in owners:
                raise Refusal(f"{owners[name]} and {identity.host} both match Slurm's node {name}")
            else:
                found[identity.host], owners[name] = nodes[name], identity.host
        return found, unmatched

    def nodes(self) -> dict[str, Node]:
        return {
            name: Node(
                name,
                own["in_service"],
                own["drained"],
                own["ours"],
                f"{own['state']} {own['reason']}".strip(),
                checks_words(own["reason"]) or own["reason"].removeprefix(MARKS[self.holder]),
                own["npus"],
                own["awaited"],
                own["script_failed_at"],
            )
            for name, own in self._read().items()
        }

    def occupations(self, names: Sequence[str]) -> dict[str, Occupation]:
        nodes = self._read(jobs_of=names) if names else {}
        return {name: _occupation(nodes[name]) for name in names if nodes[name]["busy"]}

    def hold(self, reasons: Mapping[str, str], is_failure: bool) -> bool:
        return bool(self._slurm_nodes(drain=dict(reasons))["changed"])

    def take_over(self, reasons: Mapping[str, str]) -> bool:
        return bool(self._slurm_nodes(drain=dict(reasons), take_over=True)["changed"])

    def drain(self, names: Sequence[str]) -> dict[str, str]:
        nodes, left = self._read(jobs_of=names), {}
        for name in names:
            if not nodes[name]["drained"]:
                left[name] = f"a drain, since the node has become {nodes[name]['state']}"
            elif nodes[name]["busy"]:
                left[name] = _work(nodes[name])
        return left

    def restart(self, names: Sequence[str]) -> dict[str, str]:
        # Slurm puts its own reason on an invalid node, also in place of ours.
        nodes = self._read() if names else {}
        return {
            name: f"{node['awaited']} ({node['state']} {node['reason']})"
            for name, node in nodes.items()
            if name in names and (node["invalid"] or (node["ours"] and node["awaited"]))
        }

    def release(self, names: Sequence[str]) -> bool:
        return bool(self._slurm_nodes(resume=list(names))["changed"])
