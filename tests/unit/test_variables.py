"""Variables and tags, as a tired operator types them."""

from typing import TypedDict

import pytest

from plugins.module_utils._host.errors import Refusal
from plugins.plugin_utils._fleet.mistakes import meant_by, refuse_hiding_blanks, refuse_near_misses
from plugins.plugin_utils._fleet.settings import (
    HOST_ROLES,
    agreed,
)
from plugins.plugin_utils._fleet.tags import is_alone, tagging
from plugins.plugin_utils._ranktable.jobs import jobs_of, obstacle
from plugins.plugin_utils._rollout.targets import parse_targets
from tests.support import PROJECT, EverySetting, settings_from

ROLES = ["hccn", "ranktable", "cdi", "transport", "node_check"]
WAIVER = {"rule": "npu-health", "reason": "RMA", "expires": "2027-01-15"}


@pytest.mark.parametrize(
    ("name", "given", "value"),
    [
        *(("gate_enforce", word, True) for word in ("y", "t", "", " ", None, "Yes ")),
        ("gate_enforce", "no", False),
        *(("npufleet_converge_roles", blank, ROLES) for blank in ("", " , ")),
        ("npufleet_converge_roles", [], []),
        ("npufleet_converge_roles", "cdi, hccn,", ["cdi", "hccn"]),
        ("gate_skip_rules", ["a ", None, "b"], ["a", "", "b"]),
        ("topology_block_sizes", "4, 8", [4, 8]),
        ("gate_cabling_plan", "plan.csv ", "plan.csv"),
        ("gate_snapshot_max_age", "0", 0),
    ],
)
def test_a_value_is_read_through_its_spec(name, given, value):
    assert settings_from({name: given}, EverySetting)[name] == value


def test_a_blank_field_within_a_variable_is_unset_unless_that_would_widen_a_waiver():
    settings = settings_from(
        {"npufleet_expect": {"npu_count": ""}, "gate_waivers": [{**WAIVER, "hosts": None}, WAIVER]}
    )
    assert settings["npufleet_expect"]["npu_count"] is None
    assert [waiver["hosts"] for waiver in settings["gate_waivers"]] == [[], None]


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"gate_enforce": "ture"}, "gate_enforce"),
        *(({"gate_snapshot_max_age": age}, "not a number of 0 or more") for age in ("nan", float("inf"), -1, "a day")),
        ({"npufleet_converge_roles": "cid"}, "npufleet_converge_roles takes hccn, .*not 'cid'"),
        ({"npufleet_expect": {"min_driver_version": "latest"}}, "'latest', not a version"),
        ({"npufleet_expect": {"min_driver_version": ">=25.2"}}, "not a version"),
        ({"gate_waivers": [{**WAIVER, "reason": " "}]}, "gate_waivers.reason is blank"),
    ],
)
def test_a_wrong_value_is_refused(variables, cause):
    with pytest.raises(Refusal, match=cause):
        settings_from(variables)


@pytest.mark.parametrize(
    ("name", "real"),
    [
        ("npufleet_expects", "npufleet_expect"),
        ("npuflet_expect", "npufleet_expect"),
        ("gate_pings", "gate_ping"),
        ("gate_pnig", "gate_ping"),
        ("GATE_PING", "gate_ping"),
        ("gate-ping", "gate_ping"),
        ("npufleet_gate_ping", "gate_ping"),
        ("gate_cable_plan", "gate_cabling_plan"),
        ("hccn_rail", "hccn_rails"),
        *((name, None) for name in ("nvidia_driver_version", "my_gate_ping", "gate_port", "gateway", "hccl_ports")),
        *((name, None) for name in ("_gate_pings", "npufleet_site", "topology_ports", "probe_url")),
    ],
)
def test_a_near_miss_is_told_from_another_roles_variable(name, real):
    assert meant_by(name) == real


def test_a_near_miss_is_refused_only_while_the_real_name_is_unset():
    def check(variables, declared=(), ignored=()):
        refuse_near_misses(variables, HOST_ROLES, declared.__contains__, lambda: ignored)

    for variables in (
        {"gate_pings": True},
        {"gate_pings": True, "gate_ping": False},
        {"gate_pings": 1, "gate_ping": ""},
    ):
        with pytest.raises(Refusal, match="gate_pings is not one of our variables, and gate_ping is unset"):
            check(variables)
    with pytest.raises(Refusal, match="npufleet_hosts is unset"):
        check({"npufleet_host": "n01"})
    check({"gate_pings": 3, "gate_ping": True})
    check({"gate_pings": 3, "gate_ping": False}, declared=["gate_ping"])
    check({"gate_pings": 3}, ignored=["gate_pings"])
    check({"npufleet_host": {"hostname": "n01"}, "driver_versions": "the gate does not read the role driver"})


@pytest.mark.parametrize("blank", ["", " , ", None, "{{ nothing }}"])
@pytest.mark.parametrize(
    ("name", "value", "harmless"), [("hccn_rails", [{}], []), ("probe_health", False, True), ("gate_checks", [{}], "")]
)
def test_a_blank_is_refused_only_where_it_hides_a_value(blank, name, value, harmless):
    def check(hidden):
        places = [("the group a2", hidden), ("-e", blank)]
        refuse_hiding_blanks({name: blank}, HOST_ROLES, lambda _: "", lambda _: places)

    check(harmless)
    with pytest.raises(Refusal, match=f"{name} is blank, which hides its value from the group a2"):
        check(value)


def test_a_blank_setting_of_a_target_leaves_the_hosts_own():
    targets = parse_targets({"A2": {"settings": {"hccn_rails": "", "cdi_state": "absent"}}})
    assert targets["A2"].settings == {"cdi_state": "absent"}


def test_a_run_wide_variable_has_one_value():
    same, kind = (
        {"a": {"gate_max_failed": 1}, "b": {"gate_max_failed": "1"}},
        TypedDict("Limit", {"gate_max_failed": object}),
    )
    assert agreed(same, kind) == {"gate_max_failed": 1}
    with pytest.raises(Refusal, match="gate_max_failed differs between a and c: 1 and unset"):
        agreed({**same, "c": {"gate_max_failed": None}}, kind)


@pytest.mark.parametrize(
    ("only", "skipped", "roles"),
    [
        (["all"], [], ROLES),
        (["cdi", "hccn"], [], ["hccn", "cdi"]),
        (["all"], ["hccn", "other"], ROLES[1:]),
        (["converge", "cdi"], [], ROLES),
        (["cdi"], ["cdi"], []),
    ],
)
def test_tags_choose_the_roles_of_converge(only, skipped, roles):
    found = tagging("converge", only, skipped, alone=True)
    assert found == {"tag": "always", "roles": roles, "refusal": None}
    in_site = tagging("converge", only, skipped, alone=False)["tag"]
    assert (in_site not in skipped and ("all" in only or in_site in only)) == bool(roles)


@pytest.mark.parametrize(
    ("only", "skipped"), [(["gaet"], []), (["untagged"], []), (["all"], ["gate"]), (["all"], ["all"])]
)
def test_other_tags_are_refused_alone_and_skip_us_in_a_sites_playbook(only, skipped):
    alone = tagging("gate", only, skipped, alone=True)
    assert ("Its tags are: gate" in alone["refusal"], alone["tag"] == "always") == (True, True)
    assert tagging("gate", only, skipped, alone=False) == {"tag": "gate", "roles": [], "refusal": None}


def test_tags_under_which_no_task_could_refuse():
    with pytest.raises(Refusal, match="--skip-tags always would leave"):
        tagging("gate", ["gate"], ["always"], alone=True)


def test_a_file_that_only_imports_a_playbook_is_that_playbook(tmp_path):
    imported = "- ansible.builtin.import_playbook: npufleet.ascend.gate\n"
    for text, alone in ((imported, True), (imported + "  tags: npu\n", False), (imported * 2, False), ("[", False)):
        (tmp_path / "site.yml").write_text(text)
        assert is_alone("gate", str(tmp_path / "site.yml")) == alone
    assert [is_alone("gate", word) for word in (str(PROJECT / "playbooks/gate.yml"), "npufleet.ascend.collect")] == [
        True,
        False,
    ]


def test_each_group_has_its_own_job_tables():
    declared = [{"dest": "a2.json"}, {"dest": "both.json", "hosts": "gpu"}, {"dest": "./a2.json", "hosts": ["n02"]}]
    a2, both, rival = settings_from({"ranktable_jobs": declared})["ranktable_jobs"]
    jobs = jobs_of({"cpu": [], "n01": [a2], "n02": [a2, both]}, {"gpu": ["n02", "n09"]}.get)
    assert {job["dest"]: job["hosts"] for job in jobs} == {"a2.json": ["n01", "n02"], "both.json": ["n02", "n09"]}
    assert [obstacle(job, ["cpu"], {"n09"}) for job in jobs] == [None, "the gate blocks n09"]
    assert obstacle(jobs[0], ["n02"], ()).startswith("this run leaves out n02.")
    with pytest.raises(Refusal, match=r"n01 and n02 describe \./a2\.json in different ways"):
        jobs_of({"n01": [a2], "n02": [rival]}, list)
