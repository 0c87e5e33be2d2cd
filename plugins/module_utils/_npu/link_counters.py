"""The counters of a link that rules judge, and their reading through DCMI."""

from __future__ import annotations

import time
from contextlib import suppress
from ctypes import byref, c_int, c_uint, c_ulonglong

from .._facts.link import Lanes
from .._facts.npu import Chip
from .._facts.typed import NotRequired, TypedDict
from .dcmi_abi import Dcmi, DcmiError
from .generations import ROCE, UB, Generation

# By hccn_tool's names, each with its place among the 64-bit words of DCMI's answer.
PACKET_COUNTERS = {
    "mac_rx_bad_pkt_num": 26,
    "mac_rx_fcs_err_pkt_num": 28,
    "roce_rx_err_pkt_num": 31,
    "roce_tx_all_pkt_num": 33,
    "roce_tx_err_pkt_num": 34,
    "roce_new_pkt_rty_num": 42,
}
FEC_COUNTERS = {"cw_uncorrect_cnt": 3, "trans_total_bit": 5, "cw_total_correct_bit": 6}
UB_COUNTERS = {"retry_req_sum": 38, "crc_error_sum": 40}
# The three answers have 58, 12 and 65 words.
_Words = c_ulonglong * 128
_UB_PORTS = 36
_LANE_STATES = {1: "normal", 2: "downgraded"}


class UbFromDcmi(TypedDict):
    lanes: Lanes
    counters: dict[str, int]


class FromDcmi(TypedDict):
    """What DCMI has told of a chip's links. It only saves launches: hccn_tool is asked for whatever is absent."""

    counters: NotRequired[dict[str, int]]
    # By `die/port`.
    ub: NotRequired[dict[str, UbFromDcmi]]


def read_links(dcmi: Dcmi, deadline: float, chip: Chip, generation: Generation) -> FromDcmi:
    address = (chip["card_id"], chip["chip_id"]) if generation.has_cards else (chip["card_id"],)

    def counters(function: str, port: object, places: dict[str, int]) -> dict[str, int]:
        words = _Words()
        # The child is killed soon after.
        if time.monotonic() > deadline:
            return {}
        try:
            dcmi.get(function, *address, port, byref(words))
        except DcmiError:
            return {}
        return {name: words[place] for name, place in places.items()}

    if generation.fabric == ROCE:
        packets = counters("netdev_pkt_stats_info", 0, PACKET_COUNTERS)
        return {"counters": {**packets, **counters("extra_statistics_info", 0, FEC_COUNTERS)}}
    ports: dict[str, UbFromDcmi] = {}
    if generation.fabric == UB and time.monotonic() <= deadline:
        # Only the PCIe cards answer, and all their ports are on die 0.
        with suppress(DcmiError):
            for number, state in enumerate(dcmi.fill("ub_port_link_status", address, c_uint * (1 + _UB_PORTS))[1:]):
                if state in _LANE_STATES:
                    ports[f"0/{number}"] = {
                        "lanes": {"state": _LANE_STATES[state], "used": None, "most": None},
                        "counters": counters("port_pkt_stats_info", byref((c_int * 2)(0, number)), UB_COUNTERS),
                    }
    return {"ub": ports}
