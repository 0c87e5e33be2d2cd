"""What a roll asks of a scheduler. This one knows no nodes, and serves a site's own tasks or none."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .._fleet.identity import Identity


@dataclass(frozen=True)
class Node:
    name: str
    in_service: bool
    # Cordoned or drained, and whether by a roll.
    is_held: bool = False
    is_ours: bool = False
    state: str = ""

    @property
    def obstacle(self) -> str | None:
        if self.in_service or self.is_held:
            return None
        return f"its node is {self.state}, and may return to service at any time, since nobody has drained it"


class Scheduler:
    """All but `match` go by the names of nodes."""

    knows_nodes = False

    def match(self, identities: Sequence[Identity]) -> tuple[dict[str, Node], dict[str, str]]:
        """By host: its node, or why it has none."""
        return {identity.host: Node(identity.host, in_service=True) for identity in identities}, {}

    def nodes(self) -> dict[str, Node]:
        return {}

    def hold(self, reasons: Mapping[str, str], is_failure: bool) -> bool:
        """Keeps new jobs away. Returns whether anything changed."""
        return False

    def drain(self, names: Sequence[str]) -> dict[str, str]:
        """One attempt. Returns what each node still runs."""
        return {}

    def release(self, names: Sequence[str]) -> bool:
        return False
