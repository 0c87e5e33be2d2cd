"""A year of nightly gates, failures and rolls: `fleet_report` on it, and what it adds to each gate."""

import json
import random
import time

from plugins.plugin_utils._incidents import ledger, spells
from plugins.plugin_utils._incidents.spells import Spell

from . import fleets, table
from .running import Cost

_SIZE, _DAY = 4096, 86400
# For each host-day. It is the higher of the two rates that Meta has published for its clusters.
_RATE = 6.5 / 1000
_RULES = ("npu-health", "npu-health", "link-down", "link-down", "npu-memory", "npu-missing", "job-link", "link-flaps")
_ROLLS, _MISSED = (40, 130, 220, 310), (75, 76, 200, 341)


def _year(number, start, chance):
    rows, ended, back = [], [], 0
    host = Spell(0, 0, "", (), 0, 16, ("A2", "A3")[number % 4 > 0], "25.0.0", "7.5.0.1.129", f"rack-{number // 16}")

    def see(second, state, *causes):
        spells.extend(rows, host.at(second, state, causes), second)

    for day in (day for day in range(366) if day not in _MISSED):
        now = start + day * _DAY
        if now < back:
            continue
        if chance.random() < _RATE:
            rule, chip, back = chance.choice(_RULES), chance.randrange(8), now + int(chance.expovariate(1 / _DAY)) + 900
            see(now, spells.BLOCKED, rule)
            see(now + 600, "out", rule)
            see(back, "out", rule)
            see(back, spells.SERVICE)
            ended.append([now, back, rule, chip, [f"102{number:09}{chip}"], "proof"])
            continue
        see(now, spells.SERVICE)
        if day in _ROLLS:
            see(now + 10 * number, spells.PLANNED, spells.ROLL)
            host = host._replace(driver=f"25.{day // 90 + 1}.0", firmware=f"7.{day // 90 + 6}.0.1.231")
            see(now + 10 * number + 1500, spells.PLANNED, spells.ROLL)
            see(now + 10 * number + 1600, spells.SERVICE)
    return {"spells": rows, "ended": ended}


def write_year(folder, count):
    chance, start = random.Random(0), int(time.time()) - 365 * _DAY - 3600
    ledger.FILE.write(folder, {f"n{number + 1:05}": _year(number, start, chance) for number in range(count)})


def run(folder, controllers, scaled):
    count = scaled(_SIZE)
    fleet = fleets.listed_only(folder / "fleet", count, gate_history="history")
    write_year(history := fleet.folder / "history", count)
    for controller in controllers:
        cost, _ = controller.play(fleet, "fleet_report", "-e", "fleet_report_since=365d")
        table.figure(controller, f"`fleet_report`, a year of {count} hosts (at most 30 s)", cost)
        assert json.loads(next(fleet.folder.glob("*/fleet-report.json")).read_text())["fleet"]["hosts"] == count
    wall, cpu = time.monotonic(), time.process_time()
    with ledger.changing(history, is_check=False):
        pass
    size = (history / ledger.FILE.name).stat().st_size / 2**20
    cost = Cost(time.monotonic() - wall, time.process_time() - cpu)
    table.figure("", f"A gate reads and writes that year, which is {size:.1f} MiB on disk", cost)
