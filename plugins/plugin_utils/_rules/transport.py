"""Rules about the HCA filter and the other transport settings."""

from __future__ import annotations

from contextlib import suppress

from ...module_utils._host.errors import Refusal
from ...module_utils._transport import paths
from .._fleet.host import Host
from .._fleet.text import comma_list, listed
from .._transport import allow_list, plan
from .._transport.state import has_run, read_state, written_environment
from .drift import drift_of
from .engine import WARN, Hit, LeftOut, Outcome, RuleSet, hcas

RULES = RuleSet(reads=("system.transport", "rdma.devices"), fixed_by=("transport",))

_FIRST_MOONCAKE_WITH_FILTERS = (0, 3, 12)
_VARIABLES = (
    "transport_devices",
    "transport_quarantine",
    "transport_matrix",
    "transport_use_tent",
    "transport_tent_file",
    "transport_ucx_prefix",
    "transport_path_diversity",
    "transport_source_ports",
    "transport_hccl_interface",
    "transport_hccl_traffic_class",
    "transport_hccl_service_level",
    "transport_hccl_base_port",
)


@RULES.for_host(
    "transport-drift",
    "Run converge, then restart the jobs.",
    remedy="converge",
    reads=("system.transport", "rdma.devices", "system.cdi_specs"),
    declared=_VARIABLES,
    warns_of_lesser=True,
)
def _drift(host: Host) -> Outcome:
    """A file of the transport role differs from the plan, or there can be no plan."""
    if not (host.has_npus or host.hcas or has_run(host)) or host.errors("hca", "transport", "cdi", "listing"):
        return
    if plan.is_managed(host):
        yield from drift_of(plan.plan(host))
    else:
        yield LeftOut("transport_devices is not set, and the transport role has not run")


@RULES.for_host(
    "transport-filter", "Correct or remove the setting, and declare transport_devices in its place.", about=hcas
)
def _site_filter(host: Host) -> Outcome:
    """A site's own HCA filter cannot work: it matches no HCA, or its TENT file is absent or broken."""
    if not host.hcas:
        return
    transport = host.system["transport"]
    if transport["site_tent"] and transport["site_tent"]["defect"]:
        yield Hit("TENT cannot read its file, and runs without a filter", transport["site_tent"]["defect"])
    for place, entries in allow_list.site_filters(host):
        # Mooncake knows no NAME:PORT.
        names = [entry.partition(":")[0] for entry in entries] if place.startswith(("UCX", "NCCL")) else entries
        unknown = [name for name in names if name not in host.hcas]
        evidence = f"{place} gives {listed(entries)}; the host has {listed(host.hcas)}"
        if len(unknown) == len(names):
            yield Hit("An HCA filter matches nothing, so traffic falls back to TCP", evidence)
        elif unknown:
            yield Hit("An HCA filter names an HCA that does not exist", evidence, WARN)
    store = transport["environment"].get("MC_MS_FILTERS")
    if store and not set(comma_list(store["value"])) & set(host.hcas):
        yield Hit("Mooncake Store's filter matches nothing", f"MC_MS_FILTERS in {store['place']}", WARN)


def _written_list(host: Host) -> tuple[allow_list.AllowList | None, bool]:
    """Returns the allow-list, and whether it leaves out any HCA. transport-drift reports an unreadable one."""
    with suppress(Refusal):
        allowed = read_state(host).allowed
        return allowed, allowed is not None and allowed.origin != allow_list.EVERYTHING
    return None, False


@RULES.for_host("transport-bypass", f"Remove the setting, and let jobs load {paths.ENV_FILE}.", about=hcas)
def _bypass(host: Host) -> Outcome:
    """Warns of a setting that bypasses or overrides the allow-list, or that turns TENT on by accident."""
    if not host.hcas:
        return
    transport = host.system["transport"]
    site = transport["environment"]
    switches = [name for name in ("MC_USE_TENT", "MC_USE_TEV1") if name in site]
    for name in switches:
        if site[name]["value"].lower() in ("", "0", "false", "off", "no"):
            yield Hit("Any value turns TENT on, 0 too", f"{name}={site[name]['value']} in {site[name]['place']}", WARN)
    filters = list(allow_list.site_filters(host))
    if switches and len(host.hcas) > 1 and not filters and "MC_TE_FILTERS" not in written_environment(host):
        fix = "Declare transport_devices, and run converge."
        yield Hit(
            "TENT opens every HCA, whatever device a job names",
            f"{switches[0]} is set, and MC_TE_FILTERS is not",
            WARN,
            fix,
        )

    allowed, is_narrow = _written_list(host)
    if allowed and is_narrow:
        for place, entries in filters:
            outside = [entry for entry in entries if entry.partition(":")[0] not in allowed.names]
            if outside:
                yield Hit("Another filter allows HCAs outside the list", f"{place}: {listed(outside)}", WARN)
    matrix = site.get("MC_CUSTOM_TOPO_JSON")
    if matrix and matrix["value"] != paths.MATRIX_FILE and (filters or allowed):
        yield Hit("A priority matrix bypasses every HCA filter", f"MC_CUSTOM_TOPO_JSON in {matrix['place']}", WARN)
    tent = transport["site_tent"]
    if tent and tent["matrix"] and not tent["path"] and (filters or allowed):
        yield Hit("A priority matrix bypasses every HCA filter", tent["place"], WARN)
    for found in filter(None, (tent, transport["tent"])):
        if (filters or is_narrow) and found.get("names_matrix_file") and not found["matrix"]:
            yield Hit("A priority matrix bypasses every HCA filter", f"custom_json_path in {found['place']}", WARN)
    if transport["ucx"]["section"] and transport["ucx"]["overriding"]:
        evidence = f"{transport['ucx']['conf_path']}: {listed(transport['ucx']['overriding'])}"
        yield Hit("Another line of ucx.conf overrides ours", evidence, WARN)


@RULES.for_host(
    "transport-mooncake",
    "Upgrade Mooncake to 0.3.12 or later.",
    about=hcas,
    reads=("system.transport.mooncake",),
    fixed_by=(),
)
def _old_mooncake(host: Host) -> Outcome:
    """Warns of a Mooncake that is too old for the host's HCA filter."""
    transport, (__, is_narrow) = host.system["transport"], _written_list(host)
    is_filtered = {"MC_TE_FILTERS", "MC_TE_FILTERS_EXCLUDE"} & set(transport["environment"]) or is_narrow
    if not (host.hcas and is_filtered):
        return
    has_matrix = "MC_CUSTOM_TOPO_JSON" in written_environment(host)
    effect = "only the priority matrix keeps it to the list" if has_matrix else "it may open every HCA"
    for path, version in transport["mooncake"]["versions"].items():
        if tuple(map(int, version.split("."))) < _FIRST_MOONCAKE_WITH_FILTERS:
            message = f"Mooncake before 0.3.12 ignores MC_TE_FILTERS, so {effect}"
            yield Hit(message, f"{version} in {path}", WARN)


@RULES.for_host("transport-qos", "Make transport_hccl_service_level one of the ports' pfc priorities.")
def _quality_of_service(host: Host) -> Outcome:
    """Warns where HCCL's service level is not a priority with flow control on the NPUs' ports."""
    level = written_environment(host).get("HCCL_RDMA_SL")
    priorities = {key: port.get("pfc") for key, port in host.ports.items()}
    ports = [key for key, pfc in priorities.items() if pfc and level not in (None, *map(str, pfc))]
    if ports:
        evidence = (
            f"HCCL_RDMA_SL is {level}; ports {listed(ports)} have pfc {listed(host.ports[ports[0]]['pfc'] or ())}"
        )
        yield Hit("HCCL sends on a priority without flow control", evidence, WARN)
