"""The interface of a scheduler. The base class knows no nodes, and is the drain `none`."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from ....module_utils._facts.typed import Untyped
from ....module_utils._host.errors import Refusal
from ..._console.progress import duration
from ..._fleet.identity import Identity
from ..._fleet.settings import KubeAccess
from ..._fleet.variables import RolloutDrainOptions

# Each holder marks its nodes in its own way, and takes the other's for someone else's.
HOLDERS = ROLLOUT, QUARANTINE = "rollout", "quarantine"


class SchedulerSettings(KubeAccess):
    npufleet_slurm_host: str | None
    rollout_drain: str | None
    rollout_drain_timeout: int
    rollout_drain_options: RolloutDrainOptions | None
    rollout_wait_for_jobs: bool
    rollout_stop_daemonsets: list[str]
    rollout_release_timeout: int
    rollout_drain_tasks: str | None
    rollout_release_tasks: str | None


@dataclass(frozen=True)
class Reach:
    """What Ansible lends a scheduler. `call` runs a module on npufleet_NAME_host, where the drain has that variable."""

    call: Callable[[str, Untyped], Untyped]
    has_module: Callable[[str], bool]
    environment: Callable[[], Mapping[str, str]]
    hostvars: Mapping[str, Untyped]


@dataclass(frozen=True)
class Node:
    name: str
    in_service: bool
    # Cordoned or drained, and whether by the scheduler's holder.
    is_held: bool = False
    is_ours: bool = False
    state: str = ""
    # Ours, without its mark.
    reason: str = ""
    # The NPUs that the scheduler would hand out. None where it does not say, or follows the devices itself.
    npus: int | None = None
    # What must happen before the scheduler takes it back, whoever holds it.
    awaited: str = ""
    # When the scheduler has drained it because a prolog or an epilog failed, in seconds since 1970.
    script_failed_at: int | None = None

    @property
    def obstacle(self) -> str | None:
        if self.awaited:
            return f"its node is {self.state}, and waits for {self.awaited}"
        if self.in_service or self.is_held:
            return None
        return f"its node is {self.state}, and may return to service at any time, since nobody has drained it"


@dataclass(frozen=True)
class Occupation:
    """What keeps a host busy."""

    what: str
    # Until the last of its jobs must end.
    seconds: float = math.inf
    # The scheduler knows of it, and so can tell when it has ended.
    is_listed: bool = True

    def __str__(self) -> str:
        end = "with no known end" if self.seconds == math.inf else f"for at most {duration(self.seconds)} more"
        return f"busy with {self.what}, {end}"


class Scheduler:
    """All its methods except `match` take and return the names of nodes, not of hosts."""

    knows_nodes = False
    # The default of rollout_labels.
    reads_labels = False
    # Ends the refusal of a host whose NPUs are still in use after the drain.
    idle_advice = ""
    # It gives a job its chips, from a list of its own.
    hands_out_chips = False

    def __init__(self, settings: SchedulerSettings, reach: Reach, holder: str = ROLLOUT) -> None:
        self.settings, self.reach, self.holder = settings, reach, holder

    def check(self) -> None:
        """Refuses, before any host is touched, what it could not do."""
        if self.settings["rollout_stop_daemonsets"]:
            raise Refusal("rollout_stop_daemonsets needs rollout_drain: kubernetes")

    def task_files(self) -> tuple[str | None, str | None]:
        """Returns two task files: one that each host runs in place of `drain`, and one before `release`."""
        return None, None

    def match(self, identities: Sequence[Identity]) -> tuple[dict[str, Node], dict[str, str]]:
        """Returns the node of each host, and why the other hosts have none."""
        return {identity.host: Node(identity.host, in_service=True) for identity in identities}, {}

    def nodes(self) -> dict[str, Node]:
        return {}

    def occupations(self, names: Sequence[str]) -> dict[str, Occupation]:
        """Returns the jobs of each node that has some. A service that asks for no NPU is no job."""
        return {}

    def jobs(self, names: Sequence[str]) -> dict[str, str]:
        return {name: found.what for name, found in self.occupations(names).items()}

    def hold(self, reasons: Mapping[str, str], is_failure: bool) -> bool:
        """Keeps new jobs away. Returns whether anything changed."""
        return False

    def take_over(self, reasons: Mapping[str, str]) -> bool:
        """Holds nodes that have a `script_failed_at`. Returns whether anything changed."""
        return False

    def drain(self, names: Sequence[str]) -> dict[str, str]:
        """Tries once to empty the nodes, and returns what each still runs."""
        return {}

    def restart(self, names: Sequence[str]) -> dict[str, str]:
        """Starts the node's own services that `drain` has stopped. Returns what its release waits for."""
        return {}

    def release(self, names: Sequence[str]) -> bool:
        return False
