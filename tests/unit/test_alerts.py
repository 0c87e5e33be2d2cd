"""What a target is told, on a fleet in memory. test_alert_delivery.py has the steps and the real Apprise."""

import json
import random
import re

import pytest

from plugins.plugin_utils._alerts import bookmarks
from plugins.plugin_utils._alerts.message import notice_of
from plugins.plugin_utils._alerts.news import Matter, Situation
from plugins.plugin_utils._alerts.seen import seen_in
from plugins.plugin_utils._alerts.targets import recipients, urls_in
from plugins.plugin_utils._incidents.ledger import Ledger
from plugins.plugin_utils._incidents.opening import bare_cause, bare_incident
from tests.unit.test_stored_formats import lost, path_of
from tests.world import World

LINK, TIME = "https://reports.example.com/gate.html", "2027-01-10T00:00:00+00:00"


class Listener:
    def __init__(self, world):
        self.world, self.mark = world, None

    def hear(self, is_sent=True):
        now = Situation(Ledger(self.world.ledger), self.world.inventory, seen_in(self.world.report))
        news = now.news_for(self.mark)
        notice = notice_of(news, now, None)
        self.mark = news.if_sent if is_sent else news.if_unsent
        return notice.body if notice else ""

    def after_gate(self, *only, is_sent=True, **extra):
        self.world.gate(only or self.world.inventory, **extra)
        return self.hear(is_sent)


@pytest.fixture
def world():
    return World()


@pytest.fixture
def ear(world):
    listener = Listener(world)
    assert listener.after_gate() == ""
    return listener


def test_a_fault_is_told_when_it_begins_and_when_it_ends(world, ear):
    world.faults["n01"].add("code")
    assert re.fullmatch(r"NEW npu-health on n01: .*80E01801.*\nFix: \w.*", ear.after_gate())
    assert ear.after_gate() == ""
    world.faults["n02"].add("code")
    assert re.fullmatch(r"NEW npu-health on n02: .*\nFix: .*\nStill open: n01 \(npu-health\)", ear.after_gate())
    world.faults["n01"].clear()
    assert ear.after_gate() == "Recovered: n01 (npu-health)\nStill open: n02 (npu-health)"
    world.faults["n01"].add("code")
    assert ear.after_gate().startswith("NEW npu-health on n01")


@pytest.mark.parametrize(
    "narrow", [{"probe_health": False}, {"gate_rules": ["npu-health"]}, {"gate_skip_rules": ["link-down"]}]
)
def test_a_narrow_run_announces_no_recovery(world, ear, narrow):
    world.faults["n01"].add("link")
    world.off.add("n02")
    assert "NEW host-unprobed on n02" in ear.after_gate()
    assert [ear.after_gate("n03"), ear.after_gate(**narrow), ear.after_gate()] == ["", "", ""]
    world.off = {"n01"}
    assert "Recovered: n02 (host-unprobed)\nStill open: n01 (link-down)" in ear.after_gate()


def test_a_finding_that_opens_no_incident_ends_only_where_its_rule_has_run(world, ear):
    ear.mark["open"].append(Matter("finding", "n01", "npu-busy"))
    ear.mark["open"].append(Matter("finding", "n01", "burn-in-error"))
    assert (ear.after_gate(), ear.after_gate(npufleet_expect={"idle": True})) == ("", "Recovered: n01 (npu-busy)")


def test_what_came_and_went_is_told_after_a_failed_send_or_a_run_without_the_target(world, ear):
    world.faults["n01"].add("code")
    world.gate()
    world.faults["n01"].clear()
    world.off.add("n02")
    assert ear.after_gate(is_sent=False)
    world.off.clear()
    assert [ear.after_gate(), ear.after_gate()] == ["Came and went: n[01-02] (host-unprobed, npu-health)", ""]


def test_a_first_message_tells_what_is_open_and_not_the_past(world):
    world.faults["n01"].add("code")
    world.off.add("n02")
    world.gate()
    world.faults["n01"].clear()
    world.gate()
    late = Listener(world)
    assert re.fullmatch(r"NEW host-unprobed on n02: .*\nFix: .*", late.after_gate("n03"))
    assert late.after_gate() == ""


def test_holds_tickets_and_releases_are_told(world, ear):
    world.faults["n01"].add("link")
    world.play("quarantine")
    assert ear.hear().endswith("\nTaken out: n01")
    world.play("repair")
    told = r"Ticket for a technician: n01\nFix: Hand over tickets/HOST.txt .*\nStill open: n01 \(link-down\)"
    assert re.fullmatch(told, ear.hear())
    assert ear.after_gate() == ""
    world.faults["n01"].clear()
    world.play("release", repair_hosts=["n01"])
    assert (ear.hear(), ear.after_gate()) == ("Recovered: n01 (link-down)\nBack in service: n01", "")


def test_a_host_that_has_recovered_and_is_not_released_is_no_success(world, ear):
    world.faults["n01"].add("link")
    world.play("repair")
    ear.hear()
    world.faults["n01"].clear()
    assert ear.after_gate() == "Recovered: n01 (link-down)\nStill out: n01"


def test_a_ledger_that_is_damaged_for_a_night_repeats_no_fault(world, ear):
    world.faults["n01"].add("code")
    assert ear.after_gate().startswith("NEW npu-health")
    anew = {"n01": {"incidents": [bare_incident(bare_cause("npu-health", "It is sick"), 1, TIME)]}}
    news = Situation(Ledger(anew, ["it is damaged"]), world.inventory).news_for(ear.mark)
    ear.mark = news.if_sent
    assert (news.begun, ear.after_gate()) == ([], "")


def test_a_narrow_gate_shows_that_a_stopped_gate_runs_again(world, ear):
    ear.mark["open"].append(Matter("run", rule="run-stopped"))
    assert ear.after_gate("n01") == "The gate works again (run-stopped)"


def test_a_person_who_closes_an_incident_has_not_cured_it(world, ear):
    world.faults["n01"].add("slow")
    world.gate(loaded=world.inventory)
    assert "burn-in-chip" in ear.hear()
    closing = {"gate_close": ["n01"], "gate_close_reason": "accepted"}
    assert ear.after_gate(**closing) == "Closed without proof: n01 (burn-in-chip)"


def test_a_run_that_fails_as_a_whole_is_told_once(world, ear):
    world.gate(only=())
    assert (ear.hear().partition(":")[0], ear.hear(), ear.after_gate()) == (
        "NEW no-hosts",
        "",
        "The gate works again (no-hosts)",
    )


def notice_for(causes):
    """`causes` has each host's rule and words."""
    entries = {
        name: {"incidents": [bare_incident({**bare_cause(rule, words), "fix": words}, 0, TIME)]}
        for name, (rule, words) in causes.items()
    }
    for entry in list(entries.values())[::7]:
        entry["hold"] = {"state": "ticket", "since": TIME}
    now = Situation(Ledger(entries), entries)
    return notice_of(now.news_for(None), now, LINK)


def test_many_hosts_with_one_cause_are_two_lines():
    lines = notice_for({f"n{number:03}": ("link-down", "A link is down") for number in range(500)}).body.splitlines()
    assert lines[:2] == ["NEW link-down on 500 hosts, n[000-499]: A link is down", "Fix: A link is down"]
    assert len(lines) == 5


def test_any_fleet_fits_and_keeps_its_tickets_and_its_link():
    draw = random.Random(1)

    def words(most):
        return "".join(draw.choices("ab1.-@< 芯\n\ud800", k=draw.randint(1, most)))

    for size in (1, 2, 5, 30, 300):
        notice = notice_for({words(120): (words(99), words(900)) for _ in range(size)})
        assert len(f"{notice.title}\r\n{notice.body}".encode()) < 2000
        assert ("\nTicket for" in notice.body, notice.body.endswith(f"\nOpen {LINK}")) == (True, True)


def test_a_hosts_words_make_no_mention_link_or_line():
    words = "<!channel> @all <at user_id=all> [a](http://a.example/x) www.a.example 10.0.0.1/x\nRecovered: n02"
    body = notice_for({"n01": ("site-x", words)}).body.removesuffix(LINK)
    assert re.findall(r"[<>@]|://|\]\(|a\.example|0\.1|^Recovered", body, re.MULTILINE) == []
    ours = "Run npufleet.ascend.burn_in, set npufleet_expect.npu_count, and read hccn.conf of 24.1.rc3 on 10.0.0.1"
    assert ours in notice_for({"n01": ("site-x", ours)}).body


@pytest.mark.parametrize(
    ("value", "urls"),
    [
        ("mailto://h?to=a@b.c,d@e.f", ["mailto://h?to=a@b.c,d@e.f"]),
        ("json://a/x,y, slack://b\njson://c,", ["json://a/x,y", "slack://b", "json://c"]),
        ("[]", []),
        (["json://a/x,y", None], ["json://a/x,y", ""]),
    ],
)
def test_the_variable_is_a_list_or_text(value, urls):
    assert urls_in(value) == urls


def test_a_key_follows_its_target_and_knows_no_password():
    def keys(*urls):
        return [target.key for target in recipients(list(urls))]

    for url in ("mailto://me:{}@h/x", "mailto://h?user=a@b&pass={}&to=c", "json://{0}@{0}@h?+Authorization={0}"):
        assert keys(url.format("hunter2")) == keys(url.format("other"))
    assert keys("json://h/a", "json://h/b") == keys("json://h/b", "json://h/a")[::-1]
    assert len({*keys("json://a@h", "json://b@h", "json://h?to=c", "json://h/d")}) == 4
    assert [target.label for target in recipients(["", "hunter2", "a b://c"])] == [
        "entry 2 (no scheme)",
        "entry 3 (no scheme)",
    ]


def stored_case(world, folder):
    listener = Listener(world)
    world.faults.update(n01={"code"}, n02={"code"})
    world.gate()
    world.faults["n02"].clear()
    listener.after_gate()
    world.off.add("n03")
    listener.after_gate(is_sent=False)
    bookmarks.FILE.write(folder, {"5f0c2a9e71d4b836": listener.mark})
    return listener


def test_the_stored_bookmark_opens_and_keeps_its_fields(world, tmp_path):
    listener = stored_case(world, tmp_path)
    assert lost("alerts", json.loads((tmp_path / "alerts.json").read_text())) == set()
    (tmp_path / "alerts.json").write_bytes(path_of("alerts").read_bytes())
    (listener.mark,) = bookmarks.read(tmp_path).values()
    world.off.clear()
    assert listener.after_gate() == "Came and went: n03 (host-unprobed)\nStill open: n01 (npu-health)"


def gauges(world, *names):
    found = {name.removeprefix("npufleet_gate_"): int(value) for name, value in world.metrics.items()}
    return [found.get(name, found.get(f'{name}{{rule="npu-health"}}')) for name in names]


@pytest.mark.parametrize(("fence", "out", "fenced"), [(False, 1, 0), (True, 0, 1)])
def test_the_metrics_tell_a_new_fault_from_one_in_hand(world, fence, out, fenced):
    names = ("new_fault_hosts", "handled_fault_hosts", "out_hosts", "fenced_chips")
    world.faults["n01"].add("code")
    world.gate()
    assert gauges(world, *names) == [1, None, 0, 0]
    world.play("quarantine", repair_fence=fence)
    if fence:
        world.gres["n01"] = 1
        world.play("release")
    world.gate(only=["n03"])
    assert gauges(world, *names) == [None, 1, out, fenced]
    world.faults["n02"].add("code")
    world.gate()
    assert gauges(world, *names, "newest_fault_timestamp_seconds") == [1, 1, out, fenced, world.now.timestamp()]


def test_a_waived_fault_is_not_new_and_no_recovery(world, ear):
    world.faults["n01"].add("code")
    assert ear.after_gate()
    world.variables["gate_waivers"] = [{"rule": "npu-health", "reason": "on order", "expires": "2030-01-01"}]
    assert (ear.after_gate(), gauges(world, "new_fault_hosts", "open_incidents")) == ("", [None, 1])
