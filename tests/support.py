"""Runs the product on a lab host within the test's own process, which is far quicker than a playbook."""

from contextlib import nullcontext
from pathlib import Path
from typing import TypedDict

import pytest
import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from plugins.module_utils._hccn import converge as hccn
from plugins.module_utils._host import file_set
from plugins.module_utils._host.errors import Refusal
from plugins.module_utils._host.files import HostFiles
from plugins.module_utils._host.tools import Runner
from plugins.module_utils._probe.host import probe_host
from plugins.module_utils._probe.npu import probe_npus
from plugins.module_utils._rdma.probe import probe_rdma
from plugins.modules import _host_files
from plugins.modules import hccn as hccn_module
from plugins.plugin_utils._cdi import plan as cdi
from plugins.plugin_utils._converge.apply import Applier
from plugins.plugin_utils._fleet import settings as product_settings
from plugins.plugin_utils._fleet.host import Host, plain
from plugins.plugin_utils._fleet.settings import ALL_ROLES, Settings, options
from plugins.plugin_utils._report.document import Assessment, GateRun
from plugins.plugin_utils._transport import plan as transport
from tests.sequence import run_module

PROJECT = Path(__file__).parents[1]
NPU_SPEC = "/etc/cdi/huawei.com-npu.yaml"
RDMA_SPEC = "/etc/cdi/npufleet.io-rdma.yaml"
ENV_FILE = "/etc/npufleet/transport.env"
ROOTINFO = "/etc/hccl_rootinfo.json"


# A test may hand the same settings to the code of any role.
EverySetting = TypedDict("EverySetting", dict.fromkeys((*options(ALL_ROLES), *Settings.__annotations__), object))


def settings_from(variables, kind=Settings):
    found = product_settings.settings_from(variables, kind)
    return {**found, "node_labels_extra": {}} if kind is EverySetting else found


def runner(lab_host, timeout=30, concurrency=8):
    return Runner(HostFiles(str(lab_host.root)), timeout, concurrency)


def npu_facts(lab_host, source="auto", query_tls=False, health=False, **limits):
    return plain(probe_npus(runner(lab_host, **limits), source, query_tls, health))


def probe(lab_host, **variables):
    """Health is off unless a test asks for it, to keep the suite quick."""
    settings = settings_from({"probe_health": False, **variables})
    health = settings["probe_health"]
    paths = [extra["host_path"] for extra in settings["cdi_extra_mounts"]]
    npu = npu_facts(lab_host, settings["probe_source"], settings["probe_query_tls"], health)
    rdma = probe_rdma(HostFiles(str(lab_host.root)), health)
    system = probe_host(
        runner(lab_host), npu, rdma, paths, settings["transport_tent_file"], settings["transport_ucx_prefix"], health
    )
    facts = {"npufleet_npu": npu, "npufleet_rdma": rdma, "npufleet_host": system}
    return Host.from_record(lab_host.name, {"facts": plain(facts)}, settings)


def _with_defaults(options, **values):
    result = ArgumentSpecValidator(options).validate(values)
    assert result.error_messages == []
    return result.validated_parameters


def write_files(lab_host, *files, check_mode=False):
    entries = _with_defaults(_host_files.OPTIONS, files=list(files))["files"]
    return file_set.converge(HostFiles(str(lab_host.root)), entries, check_mode)


def configure_ports(lab_host, *ports, allow_busy=False, check_mode=False, timeout=30):
    declared = _with_defaults(hccn_module.OPTIONS, ports=list(ports))["ports"]
    return hccn.converge(runner(lab_host, timeout), declared, "auto", allow_busy, check_mode)


def apply_plan(lab_host, host, plan, check_mode=False):
    """Returns the last module's result. A refused plan runs none."""
    results = [{"changed": False, "changed_paths": [], "diff": []}]

    def run(name, arguments):
        results.append(run_module(name, {**arguments, "root": str(lab_host.root)}, check_mode))
        return results[-1]

    with pytest.raises(Refusal) if plan.problems else nullcontext():
        Applier(host, run).apply(plan)
    return results[-1]


def write_cdi(lab_host, **variables):
    """Applies the plan, and returns it."""
    host = probe(lab_host, **variables)
    plan = cdi.plan(host)
    apply_plan(lab_host, host, plan)
    return plan


def write_transport(lab_host, advance=False, **variables):
    """Applies the plan, and returns its fields together with the writer's result."""
    host = probe(lab_host, **variables)
    plan = transport.plan(host, advance)
    return {**vars(plan), **apply_plan(lab_host, host, plan)}


def build_report(hosts, run=None):
    return Assessment(hosts, run or GateRun()).report()


def gate(*lab_hosts, **variables):
    return build_report([probe(lab_host, **variables) for lab_host in lab_hosts])


def findings(report):
    return {finding["rule"]: finding["severity"] for finding in reversed(report["findings"])}


def unread(host):
    """What the probe has skipped, apart from the logs, which a bare tree lacks."""
    return [gap for gap in host.system["skipped"] if gap["area"] != "testimony"]


def evidence(report, rule):
    found = (finding for finding in report["findings"] if finding["rule"] == rule)
    return "\n".join(line for finding in found for lines in finding["evidence"].values() for line in lines)


def spec_of(lab_host, path=NPU_SPEC):
    return yaml.safe_load(lab_host.read(path))


def environment_of(lab_host):
    return dict(line.split("=", 1) for line in lab_host.read(ENV_FILE).splitlines() if not line.startswith("#"))


def setters(lab_host):
    """The changing calls of hccn_tool since the last look."""
    return [line.removeprefix("hccn_tool ") for line in lab_host.launches() if {"-s", "-a", "-d"} & set(line.split())]
