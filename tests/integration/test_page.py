import pytest
from selenium.webdriver.common.by import By

from plugins.plugin_utils._report.burn_in import add_burn_in
from plugins.plugin_utils._report.document import Run, build_report
from plugins.plugin_utils._report.page import page_text
from plugins.plugin_utils._topology import picture
from plugins.plugin_utils._topology.graph import Graph, Place
from tests.browser import copy_of, firefox
from tests.support import PROJECT, probe

ODD = "</script><img src=x onerror=alert(1)><!-- {{ 6 * 7 }} $data"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with firefox(tmp_path_factory.mktemp("home")) as started:
        yield started


def show(browser, tmp_path, hosts, run=None):
    (tmp_path / "gate.html").write_text(page_text(build_report(hosts, run), hosts))
    browser.get((tmp_path / "gate.html").as_uri())


def texts(browser, selector):
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map((node) => node.textContent)", selector
    )


def test_the_page_shows_and_filters_and_keeps_text_as_text(browser, lab, tmp_path):
    sick = lab("A3", super_pod=7, cards=[0], planted={"alarm": 1, "port": [0, {"switch": ODD}]})
    hosts = [
        probe(host, cdi_state="absent", gate_skip_rules="npu-count")
        for host in (sick, lab("A5", name="n02", planted={"old_ranktable": 1}), lab(name="n03", hcas=1))
    ]
    hosts[2].name = ODD
    show(browser, tmp_path, hosts, Run(baseline_names={"n01", "n02"}))
    assert texts(browser, "h1") == ["Gate FAIL: 3 hosts (1 pass, 2 fail)"]
    assert texts(browser, "#map h3") == ["A3, super pod 7: 0 of 1 pass", "A5: 0 of 1 pass", "No NPUs: 1 of 1 pass"]
    assert texts(browser, "#changes td") == [ODD, "host", "absent", "present"]

    browser.find_element(By.CSS_SELECTOR, ".tile").click()
    assert texts(browser, "#host td")[:6] == ["0", "0", "OK", "UP", "-", f"{ODD} 400GE1/0/1"]
    assert texts(browser, "article b") == ["FAIL npu-health "]
    browser.find_element(By.CSS_SELECTOR, ".tile").click()
    browser.find_element(By.ID, "search").send_keys("ei0014")
    assert (texts(browser, "article b"), texts(browser, ".tile:not([hidden])")) == (
        ["FAIL ranktable-generation "],
        ["n02"],
    )
    assert texts(browser, "img, [src], [href]") == []


def test_the_picture_nests_hosts_in_their_switches_and_keeps_text_as_text(browser, tmp_path):
    places = {
        ODD: Place("n1", tiers=[ODD, "spine"], domain=ODD, rails={"npu0": f'"{ODD}'}),
        "n2": Place("n2", gaps=[ODD]),
    }
    (tmp_path / "topology.html").write_text(picture.page_text(Graph(places)))
    browser.get((tmp_path / "topology.html").as_uri())
    assert texts(browser, "#fabric h3") == ["No known switch 1 host", "spine 1 host", f"{ODD} 1 host"]
    assert texts(browser, "#fabric section section span, #domains span, li") == [f"n2: {ODD}", ODD, ODD]
    assert texts(browser, "img, script") == []


def test_a_fleet_of_4096_hosts_costs_one_element_a_host(browser, lab, tmp_path):
    model = probe(lab("A3", super_pod=1, addressed=True), gate_rules="cdi-missing")
    show(browser, tmp_path, [copy_of(model, f"n{number:04}", number) for number in range(4096)])
    assert (len(texts(browser, ".tile")), len(texts(browser, "#map h3"))) == (4096, 86)
    assert browser.execute_script("return document.querySelectorAll('*').length") < 5000
    browser.find_element(By.ID, "search").send_keys("n4095")
    assert (texts(browser, ".tile:not([hidden])"), texts(browser, "article td")[0]) == (["n4095"], "n4095")


def test_the_page_shows_each_port_of_a_burn_in_against_its_peers(browser, lab, tmp_path):
    hosts = [probe(lab("A2", cards=[0, 1], addressed=True))]
    add_burn_in(hosts, PROJECT / "tests/stored/burn-in-schema-1.json")
    show(browser, tmp_path, hosts)
    browser.find_element(By.CSS_SELECTOR, ".tile").click()
    assert texts(browser, ".load td")[6:11] == ["1", "98", "196", "50%", "slow"]
    assert [meter.get_property("value") for meter in browser.find_elements(By.CSS_SELECTOR, ".load meter")] == [1, 0.5]
