"""Builds graphs and labels within the test's own process."""

from plugins.module_utils._topology.probe import probe_neighbours
from plugins.plugin_utils._fleet.host import Host
from plugins.plugin_utils._topology.accelerator import accelerator_of
from plugins.plugin_utils._topology.build import Sources, build_graph
from tests.support import EverySetting, probe, runner, settings_from


def settings_of(**variables):
    return settings_from(variables, EverySetting)


def placed(host, seen=None, **variables):
    host.survey = {"settings": settings_of(**variables), **({"neighbours": seen} if seen else {})}
    return host


def named(name, **variables):
    """A host that could not be probed, which the providers that need no facts still place."""
    return placed(Host(name, failure="unreachable"), **variables)


def discovered(lab_host, **variables):
    return placed(probe(lab_host), probe_neighbours(runner(lab_host), True, True, []), **variables)


def node(name, labels=None, annotations=None):
    return {"metadata": {"name": name, "labels": labels, "annotations": annotations}, "spec": {}}


def graph_of(hosts, nodes=None, fabrics=(), **variables):
    settings = settings_of(**variables)
    provider, given = settings["topology_provider"], settings["topology_accelerator"]
    accelerator = accelerator_of(provider, given, "topology_accelerator" in variables)
    return build_graph(
        hosts, Sources(settings, {host.name: host.survey for host in hosts}, accelerator, nodes, fabrics)
    )


def groups_of(graph, level=0):
    found = {}
    for name, place in graph.hosts.items():
        if len(place.tiers) > level:
            found.setdefault(place.tiers[level], []).append(name)
    return found
