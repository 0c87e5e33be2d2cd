"""All steps. Ansible imports this before it forks, so no host's worker pays for it."""

import gc

from . import (
    adopt,
    alerts,
    burn_in,
    changes,
    converge,
    diagnose,
    driver,
    ending,
    export,
    fleet_report,
    gate,
    install,
    labels,
    lock,
    playbook,
    probe,
    ranktable,
    repair,
    roll,
    site,
    support,
    topology,
    turn,
    wave,
)
from .step import fleet_step, host_step

FILES = (
    *(playbook, probe, gate, site, export, converge, ranktable, changes, driver, install, topology, labels),
    *(ending, lock, roll, wave, turn, burn_in, repair, adopt, diagnose, support, alerts, fleet_report),
)
FLEET_STEPS, HOST_STEPS = fleet_step, host_step

# A worker's collector would walk all that is loaded by now, and so copy the memory that it shares with its parent.
gc.freeze()
