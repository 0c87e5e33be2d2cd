"""Installs the node check on a lab host, and runs the installed file."""

import json
import subprocess

from plugins.plugin_utils._check_file.plan import plan
from tests.support import apply_plan, probe

PATH = "/usr/local/sbin/npufleet-check"
PROLOG = {"SLURMD_NODENAME": "n01", "SLURM_JOB_ID": "7", "SLURM_SCRIPT_CONTEXT": "prolog_slurmd"}
EPILOG = {**PROLOG, "SLURM_SCRIPT_CONTEXT": "epilog_slurmd"}
HEALTH_CHECK = {"SLURMD_NODENAME": "n01"}


def install(lab_host, check_mode=False, **variables):
    """Returns the module's result. It takes a second, so share an installed host between cases where you can."""
    host = probe(lab_host, **{"node_check_state": "present", **variables})
    host.settings = {**host.settings, "probe_health": variables.get("probe_health", True)}
    return apply_plan(lab_host, host, plan(host), check_mode)


def command(lab_host, *arguments):
    return [str(lab_host.path(PATH)), "--root", str(lab_host.root), *arguments]


def check(lab_host, *arguments, **environment):
    """As under Slurm, it gets no PATH."""
    return subprocess.run(
        command(lab_host, *arguments), env=environment, capture_output=True, text=True, timeout=120, check=False
    )


def report(lab_host, *arguments, **environment):
    return json.loads(check(lab_host, "--json", *arguments, **environment).stdout)
