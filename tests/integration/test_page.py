"""gate.html, diagnosis.html and topology.html in a real Firefox."""

import copy
import json
import re
import shlex
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import pytest
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

from plugins.plugin_utils._fleet.host import Host
from plugins.plugin_utils._report import diagnosis, inputs, page_links
from plugins.plugin_utils._report.document import GateRun
from plugins.plugin_utils._topology import picture
from plugins.plugin_utils._topology.graph import Graph, Place
from tests.browser import copy_of, firefox, phone, texts
from tests.lab import faults
from tests.lab.host import LabHost
from tests.nights import Nights, page_text
from tests.support import PROJECT, build_report, probe

ODD = "</script><img src=x onerror=alert(1)><!-- {{ 6 * 7 }} $data, 'n*"
LONG = [f"ascend-training-cluster-hall-3-rack-17-node-{number}.example.org" for number in (9, 10)]
NOW = datetime(2027, 1, 15, 2, tzinfo=UTC)
RULES = "npu-health,link-down,npu-not-in-driver,rdma-port-down,part-worsening"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with firefox(tmp_path_factory.mktemp("home")) as started:
        yield started


def written(folder, hosts, run=None):
    (folder / "gate.html").write_text(page_text(build_report(hosts, run), hosts), encoding="utf-8")
    return (folder / "gate.html").as_uri()


def remember(folder, hosts, time):
    for host in hosts:
        host.read_at = time
    inputs.add_history(hosts, folder, time, 30).add()


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """A sick fleet that was sound four nights ago."""
    folder = tmp_path_factory.mktemp("page")
    lab = LabHost.build(folder / "n2", product="A2", cards=[0, 1, 2, 3], addressed=True, hcas=1)
    sound = probe(lab, gate_rules=RULES, probe_health=True)
    faults.plant(lab, {"link_down": [2], "alarm": 3, "chip_off_driver": 1, "port": [0, {"switch": ODD}]})
    sick = probe(lab, gate_rules=RULES, probe_health=True)

    def like(model, name):
        return Host.from_record(name, copy.deepcopy(model.record()), model.settings)

    def fleet(model, errors):
        hosts = [like(model, "n2"), *(like(sound, name) for name in ("n10", "n1", "constructor", ODD, *LONG))]
        for host in hosts[1:3] if model is sick else ():
            host.ports[0].update(link="DOWN", lldp=None)
        hosts[3].chips[0]["counters"]["hccs_errors"] = errors
        return hosts

    for nights, errors in ((4, 0), (3, 10), (2, 30), (1, 90)):
        remember(folder / "history", fleet(sound, errors), NOW - timedelta(days=nights))
    remember(folder / "history", fleet(sick, 90), NOW - timedelta(hours=1))
    hosts = fleet(sick, 90)
    remember(folder / "history", hosts, NOW)
    hosts[1].cabling = {0: ("leaf-9", "400GE1/0/9")}
    hosts[4].baseline = replace(like(sound, ODD), npu={**sound.npu, "driver_version": "23.0.0"})
    hosts.append(Host("away", failure=ODD))
    return written(folder, hosts, GateRun(now=NOW, baseline_names=[host.name for host in hosts]))


@pytest.fixture
def page(browser, url):
    browser.get("about:blank")
    browser.get(url)
    return browser


def settle(browser):
    """A new address is drawn in a task of its own."""
    browser.execute_async_script("setTimeout(arguments[0], 20)")


def click(browser, selector, text=""):
    nodes = browser.find_elements(By.CSS_SELECTOR, selector)
    next(node for node in nodes if text in node.get_property("textContent") and node.is_displayed()).click()
    settle(browser)


def press(browser, *keys):
    ActionChains(browser).send_keys(*keys).perform()
    settle(browser)


def go(browser, url, view):
    browser.get(f"{url}#{view}")
    settle(browser)


def rules(browser):
    return [text.partition(" ")[0] for text in texts(browser, "#causes summary small")]


def names(browser):
    return texts(browser, "#map section .name")


def test_it_opens_on_the_causes_by_severity_and_reach_and_on_the_failed_hosts(page):
    assert texts(page, "h1") == ["Gate FAIL: 8 hosts (4 pass, 3 fail, 1 unknown), 1 warning"]
    assert rules(page) == ["link-down", "npu-not-in-driver", "npu-health", "host-unprobed", "part-worsening"]
    assert texts(page, "#causes .count") == ["3 hosts", *["1 host"] * 4]
    assert names(page) == ["n1", "n2", "n10", "away", "constructor"]
    assert [sign.strip() for sign in texts(page, "#map section .badge")] == ["✕", "✕", "✕", "?", "!"]
    assert texts(page, ".group h3") == ["A2: 4 of 7 pass", "Not probed: 0 of 1 pass"]
    marks = page.find_elements(By.CSS_SELECTOR, "#map section .tile:nth-child(2) i")
    assert [mark.get_attribute("class").strip() for mark in marks] == ["pass", "fail absent", "fail", "fail"]


def test_a_host_shows_its_chips_and_the_cables_of_ports_that_are_down(page, url):
    click(page, ".tile", "n2")
    chips = ["NPU 1 · missing", "NPU 2 · health OK", "NPU 3 · health Alarm", "NPU 0 · health OK"]
    assert texts(page, ".device h3") == [*chips, "mlx5_0"]
    down, alarmed, sound = texts(page, ".device")[1:4]
    assert re.search(r"DOWN 10\.20\.2\.\d+leaf-2 400GE1/0/\d+ \(last seen 2027-01-14 02:00 UTC\)", down)
    assert re.search(r"serial \w+.*8C03A000: .*Reset the chip", alarmed)
    assert f"{ODD} 400GE1/0/2" in sound
    go(page, url, "host=n10")
    assert texts(page, ".device .cable")[0].startswith(
        "leaf-9 400GE1/0/9 (planned; last seen 2027-01-14 02:00 UTC on leaf-0"
    )
    go(page, url, "host=gone")
    assert texts(page, "#host .hint") == ["This report has no such host."]


@pytest.mark.parametrize(
    ("view", "found", "hosts"),
    [
        ("q=CHECK+THE+OPTICS", ["link-down"], ["n1", "n2", "n10"]),
        ("q=ei0006", ["link-down"], ["n1", "n2", "n10"]),
        ("q=not+probed", ["host-unprobed"], ["away"]),
        ("q=leaf-9", ["link-down"], []),
        ("q=10.20.1.&severity=fail", [], []),
        ("q=10.20.0.&severity=fail", ["link-down"], ["n1", "n10"]),
        ("q=down+link", ["link-down"], ["n1", "n2", "n10"]),
        ("q=npu+3+n2", ["npu-health"], ["n2"]),
        ("q=N1", ["link-down"], ["n1"]),
        (f"q={LONG[0].partition('.')[0]}", [], LONG[:1]),
        ("q=example.org", [], LONG),
        ("severity=warn", ["part-worsening"], ["constructor"]),
        ("severity=blocking&rule=npu-health", ["npu-health"], ["n2"]),
        ("q=nowhere", [], []),
    ],
)
def test_filters_and_search(browser, url, view, found, hosts):
    go(browser, url, view)
    assert (rules(browser), names(browser)) == (found, hosts)


def test_the_keyboard_reload_and_back_reach_each_view(page):
    everything = rules(page)
    press(page, "/", "n10")
    page.refresh()
    assert (page.current_url.partition("#")[2], names(page)) == ("q=n10", ["n10"])
    page.find_element(By.CSS_SELECTOR, "#causes summary").send_keys(Keys.TAB)
    press(page, Keys.ENTER)
    assert (page.switch_to.active_element.text, rules(page)) == ("n10 ✕ FAIL", [])
    press(page, Keys.ESCAPE)
    assert (page.switch_to.active_element.text, rules(page)) == ("n10", ["link-down"])
    for _ in range(3):
        page.back()
    settle(page)
    assert (rules(page), page.find_element(By.ID, "q").get_property("value")) == (everything, "")
    click(page, "#rule option", "npu-health")
    assert rules(page) == ["npu-health"]
    click(page, "#clear")
    assert rules(page) == everything


def test_a_copied_list_is_what_limit_takes(page):
    inventory = InventoryManager(DataLoader(), parse=False)
    for name in ("n1", "n2", "n10", "constructor", ODD, f"{ODD}x", *LONG):
        inventory.add_host(name, "all")
    for button, hosts in (("Copy 3 hosts", ["n1", "n2", "n10"]), ("Copy 4 fit for jobs", ["constructor", ODD, *LONG])):
        click(page, "button", button)
        page.find_element(By.ID, "q").send_keys(Keys.CONTROL, "v")
        (limit,) = shlex.split(page.find_element(By.ID, "q").get_property("value"))
        inventory.subset(limit)
        inventory.clear_pattern_cache()
        assert {host.name for host in inventory.get_hosts()} == set(hosts)
        press(page, Keys.ESCAPE, Keys.ESCAPE)


def test_trends_changes_and_left_out_checks_name_their_hosts(page, url):
    click(page, "nav a", "Trends")
    assert "constructorNPU 0: hccs_errors rose by 90on 3 days, last on 2027-01-14" in texts(page, ".row")
    charts = [chart.get_attribute("aria-label") for chart in page.find_elements(By.CLASS_NAME, "chart")]
    assert "2027-01-12: 10, 2027-01-13: 20, 2027-01-14: 60" in charts
    click(page, "nav a", "Changes")
    assert [row.partition(" → ")[0] for row in texts(page, ".row")] == [f"{ODD}driver: 23.0.0"]
    go(page, url, "view=left-out&rule=cdi-missing&q=n1,n10")
    click(page, "#view summary")
    assert texts(page, ".names a") == ["n1", "n10"]


def test_each_view_fits_a_phone_and_keeps_text_as_text(browser, url):
    views = ("", "host=n2", f"host={LONG[0]}", "host=away", "view=trends", "view=changes", "view=left-out")
    with phone(browser, url):
        for view in views:
            browser.execute_script("location.hash = arguments[0]", view)
            settle(browser)
            spills = "return [...document.querySelectorAll('html, .tile, .card')].filter((node) => node.scrollWidth > node.clientWidth)"  # noqa: E501
            assert (browser.execute_script("return innerWidth"), browser.execute_script(spills)) == (390, []), view
            assert not browser.find_elements(By.CSS_SELECTOR, "img, [src], [href]:not([href^='#'])")


def test_the_page_shows_each_port_of_a_burn_in_against_its_peers(browser, lab, tmp_path):
    hosts = [probe(lab("A2", cards=[0, 1], addressed=True))]
    hosts[0].burn_in = json.loads((PROJECT / "tests/stored/burn-in-schema-1.json").read_text())["hosts"]["n01"]
    sound = {**hosts[0].burn_in, "ports": hosts[0].burn_in["ports"][:1], "chips": []}
    hosts.append(replace(hosts[0], name="n02", burn_in=sound))
    for nights in (1, 0):
        remember(tmp_path / "history", hosts, NOW - timedelta(days=nights))
    url, slow = written(tmp_path, hosts), "✕ slowNPU 1 port98.0 Gb/s, and its peers reach 196.0 Gb/s"
    go(browser, url, "view=burn-in")
    assert texts(browser, ".row")[0] == f"n01{slow}"
    assert [meter.get_property("value") for meter in browser.find_elements(By.TAG_NAME, "meter")] == [0.5, 1, 1, 1]
    assert texts(browser, "#view button") == ["Copy 1 host"]
    click(browser, ".row a")
    trend = "NPU 1 port: traffic was slow in a burn-in 2 timeson 2 days, last on 2027-01-15"
    assert {slow, trend} <= set(texts(browser, ".row"))


def test_a_run_without_hosts_says_why(browser, tmp_path):
    browser.get(written(tmp_path, []))
    assert (rules(browser), texts(browser, ".count")) == (["no-hosts"], ["This run"])


def test_a_large_fleet_is_drawn_on_request(browser, lab, tmp_path):
    model = probe(lab("A3", super_pod=1, cards=[0], addressed=True), gate_rules="cdi-missing")
    browser.get(written(tmp_path, [copy_of(model, f"n{number}", number) for number in range(1024)]))
    assert (len(names(browser)), len(texts(browser, ".group"))) == (24, 22)
    assert browser.execute_script("return document.querySelectorAll('*').length") < 1000
    click(browser, "#map .more")
    assert names(browser) == [f"n{number}" for number in range(224)]
    press(browser, "/", "n1023")
    assert (names(browser), texts(browser, "#causes .count")) == (["n1023"], ["1 of 1,024 hosts"])


@pytest.fixture(scope="module")
def week(tmp_path_factory):
    """The page of 200 hosts, on the morning of the fourth night. The snapshot is from 30 hours ago."""
    nights = Nights(tmp_path_factory.mktemp("week"), 200, datetime.now(UTC) - timedelta(hours=30 + 78))
    old = {"n010": {"down": [1]}, "n020": {"alarm": 1}, "n021": {"alarm": 1}}
    few = [*old, "n011", "n012", "n030", "n031", "n050"]
    nights.gate(0, only=few)
    nights.gate(24, {**old, "n012": {"down": [1]}, "n030": {"hccs_errors": 100}, "n031": {"resent": 5}}, only=few)
    nights.hold("n020", "npu-health")
    nights.hold("n010", "link-down")
    nights.hold("n200", "by-request", ODD)
    nights.fence("n021", 1)
    nights.gate(48, {**old, "n030": {"hccs_errors": 300}, "n031": {"resent": 20}}, only=few)
    news = {"n011": {"down": [1]}, "n012": {"down": [1]}, "n050": {"fec": "no"}, "n020": {"off": True}}
    news |= {"n030": {"hccs_errors": 900}, "n031": {"resent": 60}}
    nights.gate(72, {**old, **news}, only=few)
    nights.gate(78, {**old, **news, "n150": {"down": [1]}}, only=nights.names[:-1], now=datetime.now(UTC))
    return (nights.folder / "gate.html").as_uri()


def fresh(browser, url, view=""):
    browser.get("about:blank")
    go(browser, url, view)


def test_findings_are_marked_ordered_and_filtered_by_their_past(browser, week):
    fresh(browser, week)
    assert re.fullmatch(r"Facts from .* UTC \(30 hours ago\) · judged [-\d :]+UTC.*", texts(browser, "#created")[0])
    assert rules(browser)[:5] == ["link-down", "host-unprobed", "link-fec", "part-worsening", "npu-link-errors"]
    assert texts(browser, ".cause:first-child summary .tag") == ["2 new", "1 recurring", "1 first"]
    first = texts(browser, "#causes .row")[0]
    assert re.fullmatch(r"n011port 1NPU 1 → leaf-1 400GE1/0/11 \(last seen .*\)newsince .* \(36 hours ago\)", first)
    for age, hosts in (("worse", ["n030"]), ("recurring", ["n012"]), ("new&severity=warn", ["n030", "n050"])):
        go(browser, week, f"age={age}")
        assert sorted(names(browser)) == hosts
    go(browser, week, "order=newest&rule=&q=n010+n050")
    assert rules(browser)[:2] == ["link-fec", "link-down"]
    for rule, amounts in (("npu-link-errors", ["100", "200", "600"]), ("rdma-counters", ["5", "15", "40"])):
        go(browser, week, f"rule={rule}")
        (chart,) = browser.find_elements(By.CSS_SELECTOR, "#causes .chart")
        assert re.findall(r": (\d+)", chart.get_attribute("aria-label")) == amounts


def test_who_is_out_is_shown_and_is_not_copied_with_the_others(browser, week):
    fresh(browser, week, "severity=blocking")
    assert texts(browser, "#map section button") == ["Copy 3 hosts", "Copy 2 already out"]
    go(browser, week, "rule=npu-health")
    assert texts(browser, "#causes button") == ["Copy 1 already out"]
    go(browser, week, "view=out")
    titles = ["n010 Out of service", "n020 Out of service", "n021 NPU 1 is fenced", "n200 Out of service"]
    assert texts(browser, ".hold h3") == titles
    assert re.search(
        "not probed.*Way back: .* once the gate has cleared it of host-unprobed, npu-h", texts(browser, ".hold")[1]
    )
    go(browser, week, "host=n200")
    assert re.search(f"outside this run.*{re.escape(ODD)}.*repair_hosts=n200", texts(browser, ".hold")[0])
    assert not browser.find_elements(By.TAG_NAME, "img")
    go(browser, week, "view=left-out&rule=link-down")
    assert [text.partition("Every check: ")[2] for text in texts(browser, "#view summary")] == [
        "the host was not probedn020",
        "the host is outside this runn200",
    ]


def test_a_switch_shows_its_ports_and_a_pasted_list_its_hosts(browser, week):
    fresh(browser, week, "q=leaf-1")
    assert (rules(browser), texts(browser, "#map h2")) == (["link-down"], ["15 ports, 3 with a fault"])
    assert texts(browser, "#map .row > a")[:4] == ["n010", "n011", "n012", "n001"]
    go(browser, week, "q=leaf-3")
    assert (rules(browser), texts(browser, "#map h2")) == ([], ["15 ports, 0 with a fault"])
    for pasted in ("n[011-012,150], n001", "n001\nn011\nn012\nn150\n", "'n001,n150' n[011:012] n999"):
        go(browser, week, urlencode({"q": pasted}))
        assert sorted(names(browser)) == ["n001", "n011", "n012", "n150"]
    assert "Not in this report: n999" in texts(browser, "#view .hint")
    go(browser, week, "")
    browser.execute_script("document.body.append(Object.assign(document.createElement('textarea'), {id: 'list'}))")
    browser.find_element(By.ID, "list").send_keys("n011\nn012\n", Keys.CONTROL, "a", "c")
    browser.find_element(By.ID, "q").send_keys(Keys.CONTROL, "v")
    assert names(browser) == ["n011", "n012"]
    for view in ("", "out", "trends", "left-out"):
        go(browser, week, f"view={view}&q=nowhere[")
        assert re.match(r"No [\w -]+ matches this filter. .* blocks 5 hosts", texts(browser, ".card.empty")[0])


def test_a_link_and_back_restore_the_open_findings_and_the_place(browser, week):
    def state():
        return texts(browser, "#causes [open] > summary h3"), texts(browser, "#causes .row > a")

    fresh(browser, week)
    click(browser, "#causes .more")
    start = state()
    click(browser, "#causes summary", "rdma-counters")
    opened, address = state(), browser.current_url
    assert opened == (
        [*start[0], "An error counter has grown since the last gate (too recent to be over)"],
        [*start[1], "n031"],
    )
    browser.execute_script("scrollTo(0, 300)")
    browser.execute_script("[...document.links].findLast((it) => it.text.startsWith('Link to')).click()")
    settle(browser)
    alone = browser.current_url
    browser.back()
    settle(browser)
    assert (state(), browser.execute_script("return scrollY")) == (opened, 300)
    browser.back()
    settle(browser)
    assert state()[0] == start[0]
    fresh(browser, week, address.partition("#")[2])
    assert (state()[0], browser.execute_script("return scrollY") > 0) == (opened[0], True)
    fresh(browser, week, alone.partition("#")[2])
    assert state() == (opened[0][-1:], ["n031"])


def test_the_picture_shows_rails_in_natural_order_and_keeps_text_as_text(browser, tmp_path):
    rails = {"npu10": "leaf-b", "npu2": "leaf-a"}
    places = {
        **{f"n{n}": Place(f"n{n}", tiers=["leaf-10", "spine"], domain=f"sp-{n}", rails=rails) for n in (10, 9, 1)},
        "n2": Place("n2", tiers=["leaf-10", "spine"], rails={"npu2": ODD}),
        "n11": Place("n11", tiers=["leaf-10", "spine"], chip="wider", rails={**rails, "npu12": "leaf-c"}),
        ODD: Place("n3", tiers=["leaf-9", "spine"], domain=ODD),
        LONG[0]: Place("n4", gaps=[ODD]),
    }
    (tmp_path / "topology.html").write_text(picture.page_text(Graph(places)), encoding="utf-8")
    with phone(browser, (tmp_path / "topology.html").as_uri()):
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 390
    browser.get((tmp_path / "topology.html").as_uri())
    boxes = ["No known switch 1 host", "spine 6 hosts", "leaf-9 1 host", "leaf-10 5 hosts"]
    assert (texts(browser, "#fabric h3"), texts(browser, "li")) == (boxes, [f"{LONG[0]}: {ODD}"])
    assert texts(browser, "dl *") == ["npu2", "leaf-a", "npu10", "leaf-b", "npu12", "leaf-c"]
    assert texts(browser, "#fabric a")[2:] == ["n1sp-1", f"n2npu2: {ODD}npu10: no switch", "n9sp-9", "n10sp-10", "n11"]
    hosts = browser.find_elements(By.CSS_SELECTOR, "#domains a")
    assert len({host.value_of_css_property("background-color") for host in hosts}) == 4
    made = datetime.strptime(texts(browser, "time")[0], "%Y-%m-%d %H:%M UTC").replace(tzinfo=UTC)
    assert (made.year, texts(browser, "img, a[href]")) == (datetime.now(UTC).year, [])
    written(tmp_path, [Host(ODD, failure="unreachable")])
    page_links.connect(tmp_path)
    browser.refresh()
    click(browser, "#domains a")
    assert texts(browser, "#host h2") == [f"{ODD} ? UNKNOWN"]
    go(browser, (tmp_path / "gate.html").as_uri(), "")
    click(browser, "nav a", "Topology")
    for query, found in (("n[9-11] n77", ["n9", "n10", "n11"]), ("leaf-c spine", ["n11"]), ("no switch", ["n2"])):
        go(browser, (tmp_path / "topology.html").as_uri(), urlencode({"q": query}))
        assert [re.match(r"n\d+", text)[0] for text in texts(browser, "#fabric a")] == found
    browser.find_element(By.ID, "q").send_keys("x")
    assert (texts(browser, "#found"), texts(browser, "section")) == (["This search shows 0 of the 7 hosts."], [])


def test_a_diagnosis_begins_with_its_verdict_keeps_text_as_text_and_fits_a_phone(browser, tmp_path):
    text = (PROJECT / "tests/stored/diagnosis-schema-1.json").read_text()
    report = json.loads(text.replace("n02", ODD).replace("x9", LONG[0]))
    page = diagnosis.write(tmp_path, report).as_uri()
    browser.get(page)
    (link,) = report["chain"]
    assert (texts(browser, "h1"), texts(browser, "img, script")) == ([report["summary"]], [])
    assert texts(browser, "h2") == ["Culprit", "What to do", "Who waited for whom", "Timeline", "Not read", "Notes"]
    assert texts(browser, ".chain > *") == [link["who"], f"waited: {link['where']}", link["waits_for"]]
    assert texts(browser, "li") == report["culprits"][0]["evidence"]
    assert texts(browser, ".row b") == [moment["who"] for moment in report["timeline"]]
    with phone(browser, page):
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 390
