"""A month of the fleet in memory, through the product's own gates and repairs."""

from datetime import UTC, datetime, timedelta

from plugins.plugin_utils._fleet_report.document import report_of
from plugins.plugin_utils._fleet_report.period import Period
from plugins.plugin_utils._incidents import ledger
from tests.world import World


class Calendar(World):
    """Each run is at an hour that is counted from the start."""

    def __init__(self, start=datetime(2026, 11, 1, tzinfo=UTC)):
        super().__init__()
        self.start = start

    def at(self, hour):
        # A gate begins by moving the clock a minute.
        self.now = self.start + timedelta(hours=hour, minutes=-1)
        return self

    def gates(self, *hours, **options):
        for hour in hours:
            self.at(hour).gate(**options)

    def second(self, hour):
        return int(self.start.timestamp() + hour * 3600)

    def fleet_report(self, since, until, now=None):
        return report_of(self.ledger, Period(self.second(since), self.second(until)), self.second(now or until))


def write_a_month(folder):
    """Last month, one board failed twice and one gate did not run. The gates begin before it and end after it."""
    first = (datetime.now().replace(day=1) - timedelta(days=1)).replace(day=1, hour=2, minute=0, second=0)
    world = Calendar((first - timedelta(days=1)).astimezone(UTC))
    for day in (day for day in range(33) if day != 20):
        world.faults["n02"] = {"code"} if day in (5, 12) else set()
        world.gates(24 * day)
    ledger.FILE.write(folder, world.ledger)
