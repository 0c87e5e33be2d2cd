"""30 nights of gate_history for A3 hosts under load: its size on disk, and the gate on snapshots that reads it."""

import random
import shutil
from datetime import UTC, datetime, timedelta

from plugins.plugin_utils._report.inputs import add_history
from plugins.plugin_utils._snapshot import format as snapshot

from . import fleets, table

_SIZE, _NIGHTS, _HOSTS_PER_FILE = 4096, 30, 512
# The most that each counter gains in a night. Errors gain nothing on most parts.
_TRAFFIC = {
    "roce_tx_all_pkt_num": 10**11,
    "roce_new_pkt_rty_num": 10**3,
    "trans_total_bit": 10**16,
    "cw_total_correct_bit": 10**8,
}
_PORT_ERRORS = (
    *("mac_rx_bad_pkt_num", "mac_rx_fcs_err_pkt_num", "roce_rx_err_pkt_num", "roce_tx_err_pkt_num", "cw_uncorrect_cnt"),
)
_CHIP_ERRORS = ("hbm_uncorrected", "hbm_isolated_pages", "hccs_errors", "hccs_retries", "sio_errors", "pcie_errors")


def _equip(host, chance):
    for chip in host.chips.values():
        light = {"name": "RxPower", "unit": "mW", "values": [], "low": 0.1, "high": 3.5}
        optics = {"present": True, "serial": f"{chance.getrandbits(56):X}", "high_power": True, "flags": []}
        chip.update(serial=f"{chance.getrandbits(80):X}", counters=dict.fromkeys(_CHIP_ERRORS, 0))
        chip["port"].update(optics={**optics, "gauges": [light]}, counters=dict.fromkeys((*_TRAFFIC, *_PORT_ERRORS), 0))


def _run_for_a_day(host, chance):
    """One port in a hundred has errors."""
    for port in host.ports.values():
        port["optics"]["gauges"][0]["values"] = [round(chance.uniform(0.9, 1.1), 4) for _ in range(4)]
        for name, most in {**_TRAFFIC, **dict.fromkeys(_PORT_ERRORS[:2] * (chance.random() < 0.01), 50)}.items():
            port["counters"][name] += chance.randrange(most)


def run(folder, controllers, scaled):
    (model,) = fleets.live(folder / "model", "A3", 1)
    count, chance, now = scaled(_SIZE), random.Random(0), datetime.now(UTC)
    fleet = fleets.listed_only(folder / "fleet", count, **fleets.variables("A3"))
    hosts, history = list(fleets.copies(model, count)), fleet.folder / "history"
    for host in hosts:
        _equip(host, chance)
    for nights in range(_NIGHTS - 1, -1, -1):
        for host in hosts:
            _run_for_a_day(host, chance)
            host.read_at = now - timedelta(days=nights)
        if nights:
            add_history(hosts, history, hosts[0].read_at, _NIGHTS).add()
    (fleet.folder / "snapshots").mkdir()
    for start in range(0, count, _HOSTS_PER_FILE):
        text = snapshot.dump(hosts[start : start + _HOSTS_PER_FILE], now)
        (fleet.folder / f"snapshots/snapshot-{start}.json").write_text(text)
    for controller in controllers:
        shutil.rmtree(fleet.folder / "empty", ignore_errors=True)
        for work, option in (("on night 1", "gate_history=empty"), (f"on night {_NIGHTS}", "gate_history=history")):
            cost, _ = controller.play(fleet, "gate", "-e", f"gate_snapshots=snapshots gate_max_failed=50% {option}")
            table.figure(controller, f"`gate`, {count} hosts, {work} (at most 2 GiB)", cost)
        assert {"part-worsening", "rdma-counters"}.isdisjoint(item["rule"] for item in fleet.report["left_out"])
    sizes = [path.stat().st_size for path in history.iterdir()]
    assert len(list(history.glob("gate-*"))) == _NIGHTS
    print(f"| | {_NIGHTS} nights of {count} hosts on disk (at most 1 GiB) | | | {sum(sizes) / 2**20:.1f} MiB |")
