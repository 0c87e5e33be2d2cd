"""What this run has probed of each host. Facts stay in the store, since Ansible would copy them for every task."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from datetime import datetime, timezone

from ...module_utils._facts.typed import Untyped
from ...module_utils._hccn.ping import Ping
from .host import Host, SavedHost
from .play import Play
from .settings import Settings
from .store import Slot


class Probe(SavedHost, total=False):
    """A host's latest probe, with the site's checks and the pings that followed it."""

    settings: Settings
    # When it began, in seconds since the epoch.
    asked_at: float
    round: int
    is_unreachable: bool
    pings: list[Ping]


PROBES = Slot[Probe]("probe")
ROUND = Slot[int]("round of probes")
_NOT_PROBED = "it is not in this play, left it after a failure, or was not probed"


def current_round() -> int:
    return ROUND.find() or 0


def probe_of(name: str) -> Probe:
    return PROBES.find(name) or {"failure": _NOT_PROBED}


def probed_host(name: str) -> Host:
    return _host_of(name, probe_of(name))


def _host_of(name: str, probe: Probe) -> Host:
    host = Host.from_record(name, probe, probe.get("settings"))
    host.pings = probe.get("pings")
    host.asked_at = datetime.fromtimestamp(probe["asked_at"], timezone.utc) if "asked_at" in probe else None
    return host


def probed_hosts(names: Iterable[str]) -> list[Host]:
    return list(map(probed_host, names))


def compactor(trim: Callable[[Host], None] | None = None) -> Callable[[Host], Host]:
    """Returns a function that makes like hosts hold their equal facts only once. `trim` drops further facts.

    It takes about a millisecond for each host, and saves two thirds of the memory.
    """
    # The last host of each generation.
    models: dict[str | None, Host] = {}

    def compact(host: Host) -> Host:
        if trim:
            trim(host)
        kind = host.npu.get("generation")
        models[kind] = host.sharing_with(models.get(kind, host))
        return models[kind]

    return compact


def load_hosts(play: Play, names: Iterable[str], compact: Callable[[Host], Host] | None = None) -> list[Host]:
    """Returns each host once. One that has left the play, or has missed the latest round of probes, has no facts."""
    hosts, live, latest = [], set(play.live_hosts), current_round()
    for name in dict.fromkeys(names):
        probe = PROBES.find(name) if name in live else None
        if probe and probe.get("round", 0) == latest:
            host = _host_of(name, probe)
        else:
            # Ansible fails some tasks before their action has run.
            registered = play.raw_variables(name).get("__probe", {}) if name in live else {}
            host = Host(name, failure=str(registered.get("msg", _NOT_PROBED)))
        hosts.append(compact(host) if compact else host)
    return hosts


def probe_again(host: Host, call: Callable[[str, Untyped], Untyped], check_mode: bool = False) -> Host:
    """Returns the host with fresh facts, which are not stored."""
    facts = json.loads(call("node_facts", probe_question(host.settings, check_mode))["text"])
    return Host.from_record(host.name, {"facts": facts}, host.settings)


def probe_question(settings: Settings, check_mode: bool) -> Untyped:
    """Returns the options of node_facts."""
    return {
        **probe_options(settings),
        "query_tls": settings["probe_query_tls"] and not check_mode,
        "as_text": True,
        "paths": [mount["host_path"] for mount in settings["cdi_extra_mounts"]],
    }


def probe_options(settings: Settings) -> Untyped:
    """Returns the options of every module that runs the probes."""
    return {
        "root": settings["npufleet_root"],
        "source": settings["probe_source"],
        "health": settings["probe_health"],
        "timeout": settings["probe_timeout"],
        "concurrency": settings["probe_concurrency"],
        "tent_file": settings["transport_tent_file"],
        "ucx_prefix": settings["transport_ucx_prefix"],
    }
