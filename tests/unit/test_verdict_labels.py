"""The verdict of a host over several runs, and each host's own settings."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._host.errors import Refusal
from plugins.module_utils._host.files import HostFiles
from plugins.module_utils._labels import verdict_file
from plugins.module_utils._labels.standing import Coverage, Standing, settled
from plugins.plugin_utils._fleet.host import Host
from plugins.plugin_utils._labels.changes import HOST, REASONS, TAINT
from plugins.plugin_utils._labels.fleet import label_nodes
from plugins.plugin_utils._labels.plan import Verdicts, plan
from plugins.plugin_utils._report.document import Assessment, GateRun
from plugins.plugin_utils._topology.graph import Graph
from tests.graphs import node
from tests.lab import faults
from tests.support import EverySetting, probe, settings_from

KEY, NOW = "npufleet.io/gate", datetime(2027, 1, 15, tzinfo=UTC)
RULES = ["fabric-ping", "npu-health", "cable-peers"]
OWNER = {"manager": "npufleet", "operation": "Apply"}


class Nodes:
    """The few calls that labelling makes. The scenario `kubernetes` has a real server."""

    def __init__(self, *names):
        self.nodes = {name: node(name, {}, {}) for name in names}
        for one in self.nodes.values():
            one["metadata"].update(uid="1", resourceVersion="1")

    def items(self, _path):
        return list(self.nodes.values())

    def get(self, path):
        return self.nodes[path.rpartition("/")[2]]

    def apply(self, path, body, _force=False):
        labels = body["metadata"]["labels"]
        owned = {"f:metadata": {"f:labels": {f"f:{key}": {} for key in labels}}}
        self.get(path)["metadata"].update(labels=labels, managedFields=[{**OWNER, "fieldsV1": owned}])

    def merge(self, path, body):
        found = self.get(path)
        merged = {**found["metadata"]["annotations"], **body["metadata"]["annotations"]}
        found["metadata"]["annotations"] = {key: value for key, value in merged.items() if value}
        found["spec"].update(body.get("spec", {}))


class Site:
    """One host, published to one target."""

    def __init__(self, host, target):
        self.host, self.target, self.api, self.said = host, target, Nodes("n01"), ""
        self.now = NOW - timedelta(minutes=1)

    def publish(self, extra=None, *, reachable=True, checks=None, as_roll=False, **inventory):
        own = {"node_labels_target": self.target, "node_labels_taint": self.target == "api", "probe_health": True}
        variables = {**own, **inventory, **(extra or {})}
        host = probe(self.host, **variables) if reachable else Host("n01", failure="unreachable")
        host.checks = checks
        gate = Assessment([host], GateRun(extra_variables=extra or {}))
        good = gate.report()["good_hosts"]
        verdicts = Verdicts(good, [] if good else ["n01"], [] if as_roll else gate.coverage())
        settings = {"n01": settings_from(variables, EverySetting)}
        self.now += timedelta(minutes=1)
        found = plan([host], settings, None, verdicts, self.now)
        if self.target == "api":
            self.said = " ".join(
                label_nodes(self.api, found.identities, found.wanted, found.shared, settings)["summary"]
            )
        else:
            share = found.shares["n01"]
            written = verdict_file.converge(HostFiles(str(self.host.root)), share["files"], share["verdict"], False)
            self.said = " ".join(written["warnings"])
        return self.label()

    def label(self):
        if self.target == "api":
            found = self.api.get("n01")
            label = found["metadata"]["labels"].get(KEY)
            assert found["spec"].get("taints", []) == [TAINT] * (label == "fail")
            return label
        exists = self.host.path(verdict_file.PATH).exists()
        return self.host.read(verdict_file.PATH).partition(f"{KEY}=")[2].strip() if exists else None

    def store(self, reasons):
        """A failure. Release 0.1.0 stored no reasons."""
        self.host.write(verdict_file.PATH, f"# blocked by: {reasons}\n" * bool(reasons) + f"{KEY}=fail\n")
        self.api.apply("n01", {"metadata": {"labels": {KEY: "fail"}}})
        self.api.merge("n01", {"metadata": {"annotations": {REASONS: reasons}}, "spec": {"taints": [TAINT]}})


@pytest.fixture(params=["api", "nfd"])
def site(request, lab):
    return Site(lab("A2", cards=[0], addressed=True, hcas=1), request.param)


def test_a_narrowed_run_does_not_clear_an_alarm(site):
    assert site.publish() == "pass"
    faults.plant(site.host, {"alarm": 0})
    assert site.publish() == "fail"
    for narrowing in ({"gate_rules": "rdma-gid"}, {"gate_skip_rules": "npu-health"}):
        assert (site.publish(narrowing), site.publish(**narrowing)) == ("fail", "fail")
        assert "still blocked by npu-health" in site.said
    assert site.publish(gate_skip_rules="npu-health", node_labels_forget="npu-health") == "pass"


@pytest.mark.parametrize(
    ("reasons", "words", "clearing"),
    [
        ("fabric-ping", "still blocked by fabric-ping", {"node_labels_forget": "fabric-ping"}),
        ("npu-count", "still blocked by npu-count", {"npufleet_expect": {"npu_count": 1}}),
        ("site-fan", "still blocked by site-fan", {"checks": [{"id": "site-fan", "passed": True, "message": "m"}]}),
        (None, "no record says why", {"node_labels_forget": "unrecorded"}),
    ],
)
def test_neither_a_plain_run_nor_a_roll_clears_what_it_has_not_checked(site, reasons, words, clearing):
    site.store(reasons)
    assert (site.publish(as_roll=True), site.publish()) == ("fail", "fail")
    assert words in site.said
    assert site.publish(**clearing) == "pass"


@pytest.mark.parametrize("run", [{}, {"as_roll": True}, {"extra": {"gate_rules": "npu-health"}}])
def test_a_run_that_checks_the_reason_clears_it(site, run):
    site.store("npu-health")
    assert site.publish(**run) == "pass"


def test_an_old_block_of_a_host_with_nothing_to_ping_ends_with_a_whole_gate(lab):
    site = Site(lab(hcas=1), "api")
    site.store(None)
    assert (site.publish({"gate_rules": "rdma-gid"}), site.publish()) == ("fail", "pass")


@pytest.mark.parametrize("narrowing", [{"gate_rules": "rdma-gid"}, {"gate_skip_rules": "npu-health"}])
def test_only_a_standing_narrowing_gives_a_first_pass(site, narrowing):
    assert site.publish(narrowing) is None
    assert "narrowed" in site.said
    assert (site.publish(**narrowing), site.publish(narrowing)) == ("pass", "pass")


def test_a_host_that_was_not_seen_loses_its_pass_until_a_whole_gate(site):
    assert (site.publish(), site.publish(reachable=False)) == ("pass", "fail")
    assert site.target == "nfd" or site.api.get("n01")["metadata"]["labels"]["npufleet.io/generation"] == "A2"
    assert (site.publish({"gate_rules": "rdma-gid"}), site.publish()) == ("fail", "pass")


def test_an_unreachable_host_finds_the_node_that_is_named_after_its_hostname(lab):
    host, api = probe(lab(hcas=1)), Nodes("n01")
    host.name, settings = "10.0.0.1", {"10.0.0.1": settings_from({}, EverySetting)}
    for seen, verdicts in ((host, Verdicts([host.name])), (Host(host.name, failure="no"), Verdicts([], [host.name]))):
        found = plan([seen], settings, None, verdicts, NOW)
        label_nodes(api, found.identities, found.wanted, found.shared, settings)
    metadata = api.get("n01")["metadata"]
    assert (metadata["labels"][KEY], metadata["annotations"][HOST]) == ("fail", "10.0.0.1")


def test_a_pass_in_a_file_can_end_and_a_narrowed_run_does_not_renew_it(lab):
    site = Site(lab(hcas=1), "nfd")
    site.publish(node_labels_pass_hours=30)
    site.publish({"gate_rules": "rdma-gid"}, node_labels_pass_hours=40)
    assert site.host.read(verdict_file.PATH) == f"# +expiry-time=2027-01-16T06:00:00Z\n{KEY}=pass\n"


def test_a_run_with_older_facts_does_not_clear_what_a_newer_one_has_found():
    found = settled(Standing(True), False, Coverage(["npu-health"], now="03:05"))
    late = Coverage(cleared=["npu-health", "full-gate"], asked_at="03:00", now="03:10")
    assert settled(found, True, late) == found
    assert settled(found, True, late._replace(asked_at="03:06")).passes
    # The block was written by a clock that was ahead.
    assert settled(found, True, late._replace(now="03:01")).passes


def test_a_run_without_the_variable_leaves_a_taint_until_the_node_passes(lab):
    site = Site(lab(hcas=1), "api")
    site.store("fabric-ping")
    assert site.publish(node_labels_taint=None) == "fail"
    assert site.publish(node_labels_taint=None, node_labels_forget="fabric-ping") == "pass"


def test_a_waiver_does_not_clear_a_label_and_a_mistyped_rule_is_refused(site):
    faults.plant(site.host, {"alarm": 0})
    waivers = [{"rule": "npu-health", "reason": "ordered", "expires": "2999-01-01"}]
    assert (site.publish(), site.publish(gate_waivers=waivers)) == ("fail", "fail")
    with pytest.raises(Refusal, match="n01: node_labels_forget: 'fabric-pnig' is not a rule"):
        site.publish(node_labels_forget="fabric-pnig")


@pytest.mark.parametrize(("hours", "unending"), [(None, ["n01"]), (30, [])])
def test_a_pass_in_the_file_of_a_host_that_is_off_must_end_by_itself(hours, unending):
    settings = {"n01": settings_from({"node_labels_target": "nfd", "node_labels_pass_hours": hours}, EverySetting)}
    assert plan([Host("n01", failure="off")], settings, None, Verdicts([], ["n01"]), NOW).unending == unending


RUNS = st.tuples(
    st.sets(st.sampled_from([*RULES, "host-unprobed"]), max_size=2), st.sets(st.sampled_from(RULES)), st.booleans()
)


@given(st.lists(RUNS, max_size=8))
def test_a_pass_means_that_each_block_was_checked_again_and_that_a_whole_gate_has_seen_the_host(runs):
    standing, open_blocks, is_seen = Standing(), set(), False
    for blocked_by, unchecked, is_narrowed in runs:
        is_probed = "host-unprobed" not in blocked_by
        cleared = {*RULES, "host-unprobed", *["full-gate"] * (not is_narrowed)}
        coverage = Coverage(sorted(blocked_by), sorted(cleared - unchecked - blocked_by) if is_probed else ())
        standing = settled(standing, not blocked_by, coverage) or standing
        open_blocks = (open_blocks & unchecked if is_probed else open_blocks) | blocked_by
        is_seen = is_probed and (is_seen or not is_narrowed)
        assert bool(standing.passes) == (is_seen and not open_blocks)
        assert (settled(standing, not blocked_by, coverage) or standing) == standing


def planned(lab, first, second):
    hosts = [probe(lab(name=name, hcas=1)) for name in ("n01", "n02")]
    settings = {"n01": settings_from(first, EverySetting), "n02": settings_from(second, EverySetting)}
    return plan(hosts, settings, Graph({}), Verdicts([], ["n01", "n02"]), NOW), settings


def test_each_host_has_its_own_keys_and_taint(lab):
    found, settings = planned(lab, {}, {"node_labels_keys": {"gate": "a.b/c"}, "node_labels_taint": "y"})
    api = Nodes("n01", "n02")
    label_nodes(api, found.identities, found.wanted, found.shared, settings)
    assert [("a.b/c" in one["metadata"]["labels"], one["spec"]) for one in api.items("")] == [
        (False, {}),
        (True, {"taints": [TAINT]}),
    ]


@pytest.mark.parametrize(("first", "on_api", "in_files"), [("none", ["n02"], []), ("nfd", ["n02"], ["n01"])])
def test_each_host_has_its_own_target(lab, first, on_api, in_files):
    found, _ = planned(lab, {"node_labels_target": first, "node_labels_max_tainted": 3}, {})
    assert (list(found.wanted), list(found.shares)) == (on_api, in_files)


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ({"node_labels_max_tainted": 3}, "node_labels_max_tainted differs between n01 and n02"),
        ({"npufleet_kubeconfig": "other"}, "npufleet_kubeconfig differs between n01 and n02"),
        ({"node_labels_presets": "topograph"}, "the key of tier_0.* differs between n01 and n02"),
        ({"node_labels_pass_hours": 2}, "n02: node_labels_pass_hours needs the target nfd"),
        ({"node_labels_target": "nfd", "node_labels_pass_hours": 0}, "n02: node_labels_pass_hours is 0"),
        ({"node_labels_target": "nfd", "node_labels_taint": True}, "n02: node_labels_taint needs the API"),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_refused(lab, second, cause):
    with pytest.raises(Refusal, match=cause):
        planned(lab, {}, second)
