"""Judges a roll from outside: by the scheduler's own record of its nodes, and by what happened to the hardware."""

import json
import re
import threading
import time
from datetime import datetime

from .cluster import NODES


class NodeWatch:
    """Every change of a Node's cordon, in the server's own order, as (time, name, is out)."""

    def __init__(self, cluster):
        listing = cluster.call("GET", NODES)
        self.changes = [
            (0, node["metadata"]["name"], True) for node in listing["items"] if node["spec"].get("unschedulable")
        ]
        self._stream = cluster.open(
            "GET", f"{NODES}?watch=1&resourceVersion={listing['metadata']['resourceVersion']}", timeout=900
        )
        threading.Thread(target=self._follow, daemon=True).start()

    def _follow(self):
        for line in self._stream:
            node = json.loads(line)["object"]
            self.changes.append((time.time(), node["metadata"]["name"], bool(node["spec"].get("unschedulable"))))


def slurm_changes(slurm):
    """The same, from slurmctld's log."""
    pattern = r"^\[(\S+)\] update_node: node (\S+) state set to (\w+)"
    rows = re.findall(pattern, (slurm.folder / "slurmctld.log").read_text(), re.MULTILINE)
    return [(datetime.fromisoformat(when).timestamp(), name, state.startswith("DRAIN")) for when, name, state in rows]


def moments(changes):
    """The nodes that were out after each change, with its time."""
    out, found = set(), []
    for when, name, is_out in changes:
        out = out | {name} if is_out else out - {name}
        found.append((when, out))
    return found


def out_at(changes, when):
    return [set(), *(out for since, out in moments(changes) if since <= when)][-1]


def assert_limits_held(fleet, changes, budget, domains, foreign=()):
    """Returns the most hosts that were out at once."""
    for _, out in moments(changes):
        assert len(out) <= budget, out
        assert len({domains[name] for name in out - set(foreign)}) <= 1, out
    for host in fleet:
        assert [text for when, text in host.events() if host.name not in out_at(changes, when)] == [], host.name
    return max(len(out) for _, out in moments(changes))
