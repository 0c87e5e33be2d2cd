"""The error codes of a job that a host's state can explain, with their meanings and the rules that can explain them.

A rule may name further codes itself. The meanings follow CANN's `error_code.json` and `rt_error_codes.h`, and HCCL's
guide to fault diagnosis.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from .._fleet.host import Host
from .engine import Rule


class Code(NamedTuple):
    meaning: str
    rules: tuple[str, ...] = ()


_CHIP = ("npu-health", "npu-repeat")
_MEMORY = (*_CHIP, "npu-memory", "npu-memory-growth")
_ON_BOARD = (*_CHIP, "npu-hccs", "npu-link-errors")
_WEAK_LINK = ("link-down", "link-flaps", "link-optics", "link-lanes", "part-worsening")
_PATH = (
    *_WEAK_LINK,
    "link-errors",
    "link-bit-errors",
    "link-fec",
    "link-health",
    "peer-mtu",
    "peer-qos",
    "fabric-ping",
)
_ABSENT = ("npu-not-in-driver", "npu-missing", "npu-count", "npu-device-node")
_VERSIONS = ("npu-firmware", "cann-driver", "npu-install", "npu-reboot-pending")
_HELD = ("npu-busy",)
_FULL = (*_HELD, "npu-memory-held")
_CLAIMED = (*_HELD, "npu-claimed", "device-access")
_START = (*_CHIP, *_ABSENT, *_VERSIONS, *_CLAIMED, "npu-split")
_TABLE = ("ranktable-generation", "ranktable-stale")

CODES = {
    "EI0001": Code("a setting of HCCL is invalid, or the ranks mix IPv4 and IPv6"),
    "EI0002": Code("a rank waited in vain for another during a collective operation", (*_PATH, *_ON_BOARD)),
    "EI0004": Code("HCCL cannot load the ranktable", _TABLE),
    "EI0005": Code("the ranks gave a collective operation different arguments or settings"),
    "EI0006": Code("two NPUs could not connect in time"),
    "EI0007": Code("HCCL could not get memory or another resource of the NPU", _FULL),
    "EI0008": Code("the ranks have different versions of HCCL", ("peer-software", "peer-job-software")),
    "EI0010": Code("two NPUs of one host or super pod could not reach each other's memory", _ON_BOARD),
    "EI0011": Code("HCCL could not get NPU memory for its queues", _FULL),
    "EI0012": Code("a copy between two NPUs failed", (*_ON_BOARD, *_MEMORY)),
    "EI0013": Code("a RoCE transfer got no answer, because the link dropped or the peer had ended", _PATH),
    "EI0014": Code("the ranktable does not fit the devices", ("hccn-file-live",)),
    "EI0015": Code("the ranks could not all reach the root rank over the hosts' network"),
    "EI0016": Code("a setting is invalid, such as a TLS switch that differs between ranks"),
    "EI0017": Code("the ranktable lacks a field", _TABLE),
    "EI0019": Code("HCCL's port on the host is taken"),
    "EI0020": Code("HCCL's port on the NPU is taken", _HELD),
    "EJ0001": Code("HCCL's process on the NPU did not start, often because the last job still runs", _HELD),
    "EJ0002": Code("an NPU's network port is down", _WEAK_LINK),
    "EJ0003": Code("HCCL could not bind its port", _HELD),
    "EJ0004": Code("an NPU's address is not the one that the job was given", ("hccn-file-live", "link-address")),
    "EL0001": Code("the device is absent or faulty", (*_ABSENT, *_CHIP)),
    "EL0002": Code("the device id is invalid", ("npu-ids", *_ABSENT)),
    "EL0003": Code("the driver refused an argument, as it does from a CANN that is too new", _VERSIONS),
    "EL0004": Code("the NPU has too little free memory", _FULL),
    "EL0005": Code("the NPU is in use, or is being reset", (*_HELD, "npu-claimed", *_CHIP)),
    "EL0007": Code("the job may not use the NPU, or another holds it", _CLAIMED),
    "EL0015": Code("another container holds the NPU, or the job may not use it", _CLAIMED),
    "E39006": Code("the operators could not be sent to the NPU", (*_CHIP, *_VERSIONS, "cann-incomplete", "cann-mixed")),
    "E39007": Code("the job's process on the NPU did not start in time", (*_CHIP, *_VERSIONS)),
    "107001": Code("the device id is invalid", _ABSENT),
    "207001": Code("the NPU has too little free memory", _FULL),
    "207004": Code("the runtime finds no device", (*_ABSENT, "npu-claimed", "device-access")),
    "507000": Code("the runtime had an internal error", _VERSIONS),
    "507008": Code("the runtime could not learn the chip's model", (*_ABSENT, *_VERSIONS)),
    "507010": Code("the NPU's task scheduler lost its heartbeat", _CHIP),
    "507011": Code("a model failed to run", (*_MEMORY, *_ON_BOARD)),
    "507013": Code("a DMA copy failed", (*_MEMORY, *_ON_BOARD)),
    "507014": Code("an AI Core timed out", _CHIP),
    "507015": Code("an AI Core raised an exception, which a faulty operator also causes", _MEMORY),
    "507017": Code("an AI CPU timed out", _CHIP),
    "507018": Code("an AI CPU raised an exception, which a faulty operator also causes", _CHIP),
    "507033": Code("the device could not be started", _START),
    "507034": Code("a Vector Core timed out", _CHIP),
    "507035": Code("a Vector Core raised an exception, which a faulty operator also causes", _MEMORY),
    "507046": Code("waiting for a stream timed out", (*_PATH, *_ON_BOARD)),
    "507048": Code("a task timed out, often a collective operation", (*_PATH, *_ON_BOARD)),
    "507053": Code("the NPU's memory had an error", _MEMORY),
    "507054": Code("the HBM had an error that ECC could not correct", _MEMORY),
    "507055": Code("an error of the NPU's memory is suspected", _MEMORY),
    "507056": Code("a link between NPUs failed", (*_ON_BOARD, *_WEAK_LINK)),
    "507057": Code("an error on another NPU is suspected", (*_MEMORY, *_ON_BOARD, *_WEAK_LINK)),
    "507899": Code("the driver had an internal error, as it has with a CANN that is too new", (*_VERSIONS, *_CHIP)),
    "507901": Code("the channel between the host and the NPU has closed", (*_CHIP, "npu-not-in-driver")),
    "507904": Code("HCCL tried an operation again, and failed", _PATH),
    "561000": Code("an operator had an internal error, such as a link that could not be set up"),
    "103900": Code("HIXL could not connect"),
    "503900": Code("a transfer of HIXL failed"),
    "16666": Code("HCCL's port on the NPU is taken", _HELD),
    "-8005": Code(
        "DCMI had an internal error, as it has without a working driver", (*_ABSENT, "npu-firmware", *_CLAIMED)
    ),
    "-8020": Code("another container holds the NPU", (*_HELD, "npu-claimed")),
}


def _codes_of(rule_id: str) -> list[str]:
    return [code for code, entry in CODES.items() if rule_id in entry.rules]


def is_asked_about(rule_id: str, host: Host) -> bool:
    return any(code.upper() in _codes_of(rule_id) for code in host.settings["gate_codes"])


def with_codes(rule: Rule) -> Rule:
    return replace(rule, codes=tuple(dict.fromkeys((*rule.codes, *_codes_of(rule.id)))))
