"""Input past a limit is refused within a memory cap, and input below it does not make a parser crawl."""

import base64
import multiprocessing
import resource
import zlib
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial

import pytest

from plugins.module_utils._hccn import conf, output
from plugins.module_utils._host import edits, strict_json
from plugins.module_utils._host.errors import Refusal
from plugins.module_utils._host.files import MAX_FILE_BYTES
from plugins.module_utils._npu import smi_output
from plugins.module_utils._runtimes.toml_text import Toml
from plugins.module_utils._topology import ibnetdiscover
from plugins.plugin_utils._cdi import spec_text
from plugins.plugin_utils._fabric.cabling_plan import MAX_CHARACTERS, parse_plan
from plugins.plugin_utils._fleet.files import read_on_controller
from plugins.plugin_utils._inventory import ranges
from plugins.plugin_utils._ranktable import validation
from plugins.plugin_utils._snapshot import format as snapshot
from plugins.plugin_utils._transport.allow_list import ucx_entries
from tests.support import ENV_FILE, NPU_SPEC, ROOTINFO, gate

GIB = 1024**3
HEADER = "host,npu,switch,port\n"
SMI_TABLE = "| NPU  Name | Health |\n+--+\n| 0  910B4 | OK |\n"


def _cap():
    resource.setrlimit(resource.RLIMIT_AS, (GIB, GIB))
    # Ends a parser that would otherwise run for hours.
    resource.setrlimit(resource.RLIMIT_CPU, (120, 120))


def capped(work, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver"), _cap) as pool:
        return pool.submit(work, *arguments).result()


multiprocessing.set_forkserver_preload([__name__])


def aliases(shape):
    levels = (f"a{level + 1}: &a{level + 1} " + shape.format(", ".join([f"*a{level}"] * 9)) for level in range(12))
    return "\n".join(["a0: &a0 {x: y}", *levels])


def packed_zeros():
    """2 GiB. After a full flush, each block stands alone and can be repeated."""
    packer = zlib.compressobj()
    first, block = (packer.compress(bytes(2**20)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return base64.b64encode(first + block * 2047).decode()


SPEC = partial(spec_text.parse, is_json=False)
PAST = {
    "deep ranktable": (validation.parse, lambda: "[" * 10**6, "limit of 32 levels"),
    "deep JSON": (partial(edits.json_object, "a"), lambda: '{"a":' * 33 + "1" + "}" * 33, "limit of 32 levels"),
    "deep TOML": (partial(Toml, "a"), lambda: "a = " + "[" * 10**6, "limit of 32 levels"),
    "deep spec": (SPEC, lambda: "- " * 10**5, "limit of 32 levels"),
    "spec within itself": (SPEC, lambda: "&a {containerEdits: *a}", "limit of 32 levels"),
    "spec of aliases": (SPEC, lambda: aliases("[{}]"), "limit of 200,000 values"),
    "spec of merges": (SPEC, lambda: aliases("{{<<: [{}]}}"), "limit of 200,000 values"),
    "deep snapshot": (partial(snapshot.load, "a"), lambda: "[" * 10**6, "is not JSON"),
    "packed snapshot": (partial(snapshot.unpack, "a"), packed_zeros, "limit of 256 MiB"),
    "cabling plan": (partial(parse_plan, "a"), lambda: HEADER + "\n" * MAX_CHARACTERS, "limit of 16 MiB"),
    "plan of commas": (partial(parse_plan, "a"), lambda: HEADER + "a" + "," * (15 << 20), "limit of 16,384 columns"),
    "plan of lines": (partial(parse_plan, "a"), lambda: HEADER + ",\n" * (7 << 20), "2\\^20 lines"),
    "plan of remarks": (partial(parse_plan, "a"), lambda: HEADER + "#\n" * (7 << 20), "limit of 131,072 rows"),
    "large ranktable": (validation.parse, lambda: " " * (33 << 20), "limit of 32 MiB"),
    "ranktable of nothings": (validation.parse, lambda: "[" + "{}," * (10 << 20), "2,000,000 values"),
    "plan without header": (partial(parse_plan, "a"), lambda: "\n" * MAX_CHARACTERS, "no header row"),
    "host range": (partial(ranges.addresses, step=1), lambda: "fd00::1-fdff::1", "limit of 65536 hosts"),
}


@pytest.mark.parametrize(("read", "text", "cause"), PAST.values(), ids=PAST)
def test_input_past_a_limit_is_refused(read, text, cause):
    with pytest.raises((ValueError, Refusal), match=cause):
        capped(read, text())


def test_input_at_a_limit_is_read():
    assert strict_json.loads("[" * 32 + "]" * 32)
    assert Toml("a", "a = " + "[" * 32 + "]" * 32).value((), "a")
    assert SPEC("[" * 32 + "]" * 32)
    assert len(ranges.addresses("10.0.0.0-10.0.255.255", 1)) == 65536
    rows = (f"n{number // 16},{number % 16},leaf{number // 64},400GE1/0/{number % 64}\n" for number in range(65536))
    assert len(parse_plan("a", HEADER + "".join(rows))) == 65536


def test_a_huge_file_on_the_controller_is_not_read(tmp_path):
    with (tmp_path / "a.json").open("w") as stream:
        stream.truncate(4 * GIB)
    with pytest.raises(Exception, match="at most 256 MiB"):
        capped(read_on_controller, tmp_path / "a.json")


@pytest.mark.parametrize("path", ["/etc/hccn.conf", ROOTINFO, NPU_SPEC, ENV_FILE, "/etc/ucx/ucx.conf"])
def test_a_huge_file_on_a_host_is_named(lab, path):
    host = lab("A2", cards=[0], hcas=1, dcmi=False)
    host.write(path, "")
    with host.path(path).open("w") as stream:
        stream.truncate(4 * GIB)
    assert f"{path} is larger than the limit of 1 MiB" in str(capped(gate, host)["findings"])


@pytest.mark.parametrize("flood", ["yes", "yes >&2"])
@pytest.mark.parametrize("tool", ["/usr/local/bin/npu-smi", "/usr/local/Ascend/driver/tools/hccn_tool"])
def test_a_tool_that_floods_is_ended_and_blocks(lab, tool, flood):
    host = lab("A2", cards=[0], dcmi=False)
    host.write(tool, f"#!/bin/sh\n{flood}\n", 0o755)
    report = capped(gate, host)
    assert (report["verdict"], "printed more than the limit of 4 MiB" in str(report["findings"])) == ("fail", True)


def test_ranges_of_ucx_cannot_fill_the_memory():
    assert len(capped(ucx_entries, "a[0-999]," * 100_000)) < 103_000


# A reader, the text before and after, and what is repeated between them.
TRAPS = {
    "TOML header": (partial(Toml, "a"), "[", "", ["a", "a.", " "]),
    "TOML value": (partial(Toml, "a"), "a = [", "", ['"""\\', '\\"', "'", "#\n", " "]),
    "section": (partial(edits.split_section, "a"), "", "", ["# BEGIN npufleet.ascend\n"]),
    "hccn.conf": (partial(conf.render, wanted={0: {"mtu": 1500}}), "", "a", ["\r", "a_1", "mtu_0=1\n"]),
    "ping": (output.parse_ping, "", "", ["1"]),
    "pfc": (output.parse_pfc, "", "", ["\n", " "]),
    "dscp": (output.parse_dscp, "", "x", ["\n", " ", "1"]),
    "routes": (output.parse_routes, "ip route table:", "", ["\n", "1"]),
    "lldp": (output.parse_lldp, "Port ID TLV\n", "", ["\n", " ", "a "]),
    "npu-smi version": (smi_output.parse_overview, SMI_TABLE + "x", "", ["|", " "]),
    "npu-smi cell": (smi_output.parse_overview, SMI_TABLE + "| 1", "x | OK |", [" "]),
    "npu-smi map": (smi_output.parse_map, "NPU ID ", "\x1fa", ["a", "a "]),
    "range": (ranges.is_range, "", "", [":", "1"]),
    "range variables": (partial(ranges.expand, ip="", index=1), "", "", ["{", " ", '"']),
    "fabric": (partial(ibnetdiscover.parse, "a"), "[1]", "", [" ", "#", '"S-0']),
}


def survivors(read, before, after, units):
    for unit in units:
        with suppress(ValueError, Refusal):
            read(before + unit * (MAX_FILE_BYTES // len(unit)) + after)
    return units


@pytest.mark.parametrize("trap", TRAPS.values(), ids=TRAPS)
def test_no_pattern_backtracks_without_end(trap):
    assert capped(survivors, *trap) == trap[-1]
