"""The playbook fleet_report, which needs neither hosts nor an inventory."""

import json

from tests.months import write_a_month


def test_the_history_alone_gives_the_three_files(fleet_of):
    fleet = fleet_of({})
    write_a_month(fleet.folder / "kept")
    given = "gate_history=kept npufleet_report_dir=month fleet_report_month=last"
    result = fleet.run("ansible-playbook", "npufleet.ascend.fleet_report", "-e", given)
    assert result.returncode == 0, result.stdout
    assert sorted(path.suffix for path in (fleet.folder / "month").iterdir()) == [".csv", ".html", ".json"]
    report = json.loads((fleet.folder / "month/fleet-report.json").read_text())
    assert (report["fleet"]["lost_host_hours"], report["repeat_offenders"][0]["serials"]) == (48, ["n02-0"])
