"""What the real lldpctl, ib_write_bw and soft-RoCE have shown in the guests."""

import shutil

import pytest

from plugins.module_utils._burn_in.output import UNTIMED, read_perftest
from plugins.module_utils._burn_in.programs import Programs
from plugins.module_utils._burn_in.worker import Worker
from plugins.module_utils._capture.bundle import _call
from plugins.module_utils._capture.names import Names
from plugins.module_utils._capture.recording import RecordingFiles, RecordingRunner
from plugins.module_utils._host.tools import Answer
from plugins.module_utils._topology.probe import probe_neighbours
from tests.lab.replay import NAME, replay
from tests.support import probe, runner
from tests.unit.test_burn_in import burn_in, gate, left_out
from tests.unit.test_burn_in_host import job

BANNER = """ WARNING: BW peak won't be measured in this run.
* Waiting for client to connect... *
---------------------------------------------------------------------------------------
                    RDMA_Write BW Test
 Dual-port       : OFF\t\tDevice         : rxe0
 PCIe relax order: ON\t\tLock-free      : OFF
 ibv_wr* API     : OFF\t\tUsing DDP      : OFF
 rdma_cm QPs\t : OFF
 Data ex. method : Ethernet
 local address: LID 0000 QPN 0x0011 PSN 0x9aba38 RKey 0x000271 VAddr 0x007f3a46a40000
 GID: 00:00:00:00:00:00:00:00:00:00:255:255:10:100:00:12
 remote address: LID 0000 QPN 0x0011 PSN 0x48730e RKey 0x0002c8 VAddr 0x007f2b6203f000
 #bytes     #iterations    BW peak[Gb/sec]    BW average[Gb/sec]   MsgRate[Mpps]
"""
ZERO = BANNER + " 1048576    {}           0.000000            0.000000            0.000000\n"
CLOCK = "Correlation coefficient r^2: 0.61 < 0.9"


def test_lldpctl_is_called_by_its_own_name(lab):
    host = lab(lldp={"ens0": "leaf-3"})
    answer = host.read("/usr/sbin/lldpctl").partition("\n")[2]
    host.write("/usr/sbin/lldpcli", f'#!/bin/sh\n[ "${{0##*/}}" = lldpctl ] || exit 0\n{answer}', 0o755)
    host.link("/usr/sbin/lldpctl", "/usr/sbin/lldpcli")
    assert probe_neighbours(runner(host), True, False, [])["lldp"] == {"ens0": "leaf-3"}


def test_an_absolute_link_keeps_its_name_and_stays_below_the_root(lab):
    host = lab()
    host.path("/opt").mkdir()
    shutil.copy("/bin/sh", host.path("/opt/many"))
    host.path("/opt/one").symlink_to("/opt/many")
    assert runner(host).run("/opt/one", ["-c", 'echo "${0##*/}"']).stdout == "one\n"


def test_a_replay_tells_two_names_of_one_program_apart(lab, tmp_path):
    host = lab()
    host.write("/opt/many", '#!/bin/sh\n[ "${0##*/}" = one ]\n', 0o755)
    programs = ("/opt/one", "/opt/two")
    recorder = RecordingRunner(RecordingFiles(str(host.root)), 10, 1)
    for program in programs:
        host.link(program, "/opt/many")
        recorder.run(program, [])
    bundle = {
        **{"format": "npufleet.ascend.capture", "schema": 1, "dcmi": {}, "environment": {}},
        "options": dict.fromkeys(("timeout", "tent_file", "ucx_prefix")),
        "entries": recorder.files.entries(),
        "calls": [_call(command, recorder, Names([])) for command in recorder.tools],
    }
    replayed = runner(replay(bundle, tmp_path / "replay")[NAME])
    assert [replayed.run(program, []).status for program in programs] == [0, 1]


@pytest.mark.parametrize(
    ("text", "status", "value", "note"),
    [
        (f"{CLOCK}\n{ZERO.format(24)}", 0, None, f"`tool` {UNTIMED}: {CLOCK}"),
        (ZERO.format(24), 0, None, f"`tool` {UNTIMED}: its bandwidth is zero"),
        (f"{CLOCK}\nCan't produce a report\n{BANNER}(status=3)\n", 255, None, f"`tool` {UNTIMED}: {CLOCK}"),
        (ZERO.format(0), 0, 0, ""),
        (f"Failed to modify QP 17 to RTR\n{BANNER}", 1, None, "`tool` exited with 1: Failed to modify QP 17 to RTR"),
        (
            f"Couldn't listen to port 1: in use\n{BANNER}",
            1,
            None,
            "`tool` exited with 1: Couldn't listen to port 1: in use",
        ),
    ],
)
def test_a_failed_clock_is_no_figure_and_the_banner_hides_no_cause(text, status, value, note):
    outcome = read_perftest(Answer("tool", status, text, ""))
    assert (outcome["value"], outcome["note"]) == (value, note)


@pytest.mark.parametrize(("failures", "states"), [(2, ["measured"] * 2), (3, ["error"] * 2)])
def test_both_ends_repeat_a_direction_that_had_no_clock(lab, failures, states):
    jobs = {}
    for number in (1, 2):
        host = lab(None, f"hosts/n0{number}", {"load_tools": ["ib_write_bw"]}, hcas=1)
        host.misbehave("ib_write_bw", "print", times=failures, stdout=ZERO.format(24))
        jobs[Worker(Programs(runner(host)))] = job(number, "hcas")
    for worker, own in jobs.items():
        worker.start(own)
    assert [worker.collect(own, 0)["outcomes"][0]["state"] for worker, own in jobs.items()] == states


def test_soft_roce_is_loaded_on_request_and_only_it_has_no_floor(lab):
    hosts = [probe(lab(name=f"n0{number}", hcas=[{}, {"name": "rxe0", "bus": None}])) for number in (1, 2, 3)]

    def verdicts(**variables):
        record = burn_in(hosts, lambda _pair: 0.1, **variables)
        found = {port["device"]: port["verdict"] for port in record["hosts"]["n01"]["ports"]}
        return found, any("burn_in_soft_roce" in reason for reason in left_out(gate(hosts, record)[0]))

    assert verdicts() == ({"mlx5_0:1": "floor"}, True)
    assert verdicts(burn_in_soft_roce=True) == ({"mlx5_0:1": "floor", "rxe0:1": "good"}, False)
