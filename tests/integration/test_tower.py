"""Jobs under ansible-runner, from a copy of this repository as an AWX project."""

import json
import os
import shutil
import subprocess
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread
from urllib.request import ProxyHandler, build_opener
from xml.etree import ElementTree

import jinja2
import pytest
import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from plugins.plugin_utils._fleet.settings import ALL_ROLES, options
from tests.integration.test_gate_playbook import AWAY
from tests.lab.dead_job import link_dropped
from tests.lab.fleet import CACHED, CONFIG, TOOLS
from tests.lab.programs import BUNDLED_COLLECTIONS
from tests.support import PROJECT

TASKS = yaml.safe_load((PROJECT / "examples/awx/configure.yml").read_text())[0]["tasks"]
REPAIR_TASKS = yaml.safe_load((PROJECT / "examples/awx/repair.yml").read_text())[0]["tasks"]
GOOD, BAD = {"hcas": 1}, {"hcas": 1, "faults": {"hca_down": "mlx5_0"}}
TOWER = {"awx_job_id": 1, "npufleet_report_dir": "{{ lookup('env', 'AWX_ISOLATED_DATA_DIR') }}"}


def call(*command, cwd, data=b"", **variables):
    environment = {**os.environ, "PATH": f"{CACHED}:{TOOLS}:{os.environ['PATH']}", **variables}
    return subprocess.run(command, cwd=cwd, env=environment, input=data, capture_output=True, timeout=600, check=False)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """As AWX prepares one: the checkout, and what its collections/requirements.yml asks for."""
    folder = tmp_path_factory.mktemp("awx")
    shutil.copytree(PROJECT, folder / "project", ignore=shutil.ignore_patterns(".*", "tests", "__pycache__"))
    command = (
        "ansible-galaxy",
        "collection",
        "install",
        "--offline",
        "-r",
        "collections/requirements.yml",
        "-p",
        folder / "collections",
    )
    result = call(*command, cwd=folder / "project", ANSIBLE_HOME=str(folder / "home"))
    assert result.returncode == 0, result.stderr
    return folder


def job(project, fleet, playbook, variables=None, hosts=None, limit=None):
    """Through transmit, worker and process. Returns the status, the artifacts, and the folder that came back."""
    folder = fleet.folder / f"job-{len(list(fleet.folder.glob('job-*')))}"
    shutil.copytree(project / "project", folder / "in/project")
    inventory = yaml.safe_load(fleet.inventory.read_text())
    inventory["all"]["hosts"] = {
        name: own for name, own in inventory["all"]["hosts"].items() if hosts is None or name in hosts
    }
    environment = {
        "ANSIBLE_COLLECTIONS_PATH": str(project / "collections"),
        "ANSIBLE_CONFIG": str(CONFIG),
        "ANSIBLE_HOME": str(folder / "home"),
        "ANSIBLE_PIPELINING": "true",
    }
    for path, content in (
        ("inventory/hosts.yml", inventory),
        ("env/extravars", {**TOWER, **(variables or {})}),
        ("env/envvars", environment),
    ):
        (folder / "in" / path).parent.mkdir(exist_ok=True)
        (folder / "in" / path).write_text(yaml.safe_dump(content))
    sent = call("ansible-runner", "transmit", "in", "-p", playbook, *(["--limit", limit] if limit else []), cwd=folder)
    worked = call(
        "ansible-runner", "worker", "--private-data-dir", folder / "node", "--delete", cwd=folder, data=sent.stdout
    )
    (folder / "out").mkdir()
    call("ansible-runner", "process", "out", cwd=folder, data=worked.stdout)
    assert not (folder / "node").exists()
    artifacts = next((folder / "out").rglob("status")).parent
    events = (json.loads(path.read_text()) for path in (folder / "out").rglob("job_events/*.json"))
    stats = next(event["event_data"]["artifact_data"] for event in events if event["event"] == "playbook_on_stats")
    return (artifacts / "status").read_text(), stats, artifacts


@pytest.mark.parametrize(
    ("hosts", "limit", "verdict", "failed"),
    [
        ({"a": GOOD, "b": GOOD}, None, "pass", []),
        ({"a": GOOD, "b": BAD}, None, "fail", ["b"]),
        ({"a": GOOD, "b": {"vars": AWAY}}, None, "fail", ["b"]),
        ({"a": {"vars": AWAY}, "b": {"vars": AWAY}}, None, "fail", ["a", "b"]),
        ({}, None, "fail", []),
        ({"a": GOOD, "b": BAD}, "a", "pass", []),
    ],
    ids=["good", "bad", "unreachable", "all-unreachable", "empty", "limit"],
)
def test_status_artifacts_and_report(project, fleet_of, hosts, limit, verdict, failed):
    status, stats, folder = job(project, fleet_of(hosts), "playbooks/gate.yml", limit=limit)
    published, seen = stats["npufleet_gate"], [limit] if limit else list(hosts)
    assert (status, published["verdict"], published["failed_hosts"]) == (
        {"pass": "successful", "fail": "failed"}[verdict],
        verdict,
        failed,
    )
    assert (published["good_hosts"], published["counts"]["pass"]) == (
        [name for name in seen if name not in failed],
        len(seen) - len(failed),
    )
    assert list(json.loads((folder / "gate.json").read_text())["hosts"]) == seen
    assert ElementTree.parse(folder / "gate.xml").getroot()[0].get("tests") == str(len(seen) + 1)
    assert (folder / "gate.html").read_text().startswith("<!doctype html>")
    assert (published["url"], published["summary"][-1].startswith("Tower deletes a job's files")) == ("", True)


@pytest.fixture
def reports_url(tmp_path):
    """As the web server of storage.yml offers the volume."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "volume/reports")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_the_example_keeps_each_jobs_page_and_the_history_on_its_volume(project, fleet_of, tmp_path, reports_url):
    templates = (task.get("awx.awx.job_template", {}) for task in TASKS)
    saved = next(template["extra_vars"] for template in templates if template.get("name") == "npufleet gate")
    site = {"volume": tmp_path / "volume", "reports_url": reports_url, "fleet_size": 1}
    variables = {name: jinja2.Template(value).render(site) for name, value in saved.items()}
    fleet = fleet_of({"b": BAD})
    jobs = [job(project, fleet, "playbooks/gate.yml", {**variables, "awx_job_id": number}) for number in (7, 8)]

    for number, (status, stats, _) in zip((7, 8), jobs, strict=True):
        url = stats["npufleet_gate"]["url"]
        assert (status, url) == ("failed", f"{reports_url}/{number}/gate.html")
        assert stats["npufleet_gate"]["summary"][-1] == f"Open {url}"
        with build_opener(ProxyHandler({})).open(url, timeout=30) as answer:
            page = answer.read().decode()
        assert "rdma-port-down" in page
        assert ("gate_history holds no earlier reading" in page) == (number == 7)


def test_a_diagnosis_is_an_artifact(project, fleet_of):
    templates = (task.get("awx.awx.job_template", {}) for task in TASKS)
    template = next(one for one in templates if one.get("name") == "npufleet diagnose")
    host = {"product": "A2", "cards": [0], "addressed": True}
    fleet = fleet_of(dict.fromkeys(("n1", "n2", "n3"), host), all={"probe_health": False})
    link_dropped(list(fleet), fleet["n2"], 0)
    status, stats, folder = job(project, fleet, template["playbook"], {"gate_report_url": "http://reports/1/"})
    published, url = stats["npufleet_diagnosis"], "http://reports/1/diagnosis.html"
    assert (status, published["class"], published["culprits"][0]["host"]) == ("successful", "network", "n2")
    assert (published["url"], published["summary"][-1], (folder / "diagnosis.html").exists()) == (
        url,
        f"Open {url}",
        True,
    )


def test_slices_collect_and_one_job_judges_the_whole(project, fleet_of):
    twin = {"product": "A2", "cards": [0], "addressed": True, "number": 1}
    fleet = fleet_of({"a": twin, "b": twin, "c": GOOD, "d": GOOD}, all={"cdi_state": "absent"})
    sliced = {"awx_workflow_job_name": "npufleet gate", "awx_job_template_name": "npufleet gate"}
    for variables in (sliced, {"gate_fleet_size": "4"}):
        status, stats, _ = job(project, fleet, "playbooks/gate.yml", variables, hosts=["a", "c"])
        assert (status, "partial-fleet" in stats["npufleet_gate"]["summary"][1]) == ("failed", True)

    # A workflow merges its parents' artifacts by top-level key. The slice of d has died.
    merged = {"npufleet_failure": "collect: the disk is full"}
    for part in (["a", "c"], ["b"]):
        status, stats, _ = job(project, fleet, "playbooks/collect.yml", hosts=part)
        assert status == "successful"
        merged.update(stats)
    again = job(project, fleet, "playbooks/collect.yml", {**merged, "gate_snapshots": "artifacts"}, hosts=["b"])
    assert again[:2] == ("successful", {}), "without gate_ping, the second round has nothing to add"
    shutil.rmtree(fleet.folder / "hosts")
    status, stats, folder = job(project, fleet, "playbooks/gate.yml", {**merged, "gate_snapshots": "artifacts"})
    assert "An earlier job has failed: collect: the disk is full" in str(stats["npufleet_gate"]["summary"])
    assert (status, stats["npufleet_gate"]["good_hosts"]) == ("failed", ["c"])
    report = json.loads((folder / "gate.json").read_text())
    assert [(item["rule"], item["hosts"]) for item in report["findings"]] == [
        ("hccn-duplicate-address", ["a", "b"]),
        ("host-unprobed", ["d"]),
    ]
    status, _, folder = job(project, fleet, "examples/awx/fail.yml", stats)
    assert (status, "fatal: [localhost]" in (folder / "stdout").read_text()) == ("failed", True)


def _spec(described):
    keys = ("type", "elements", "required", "choices", "aliases")
    return {
        name: {
            **{key: option[key] for key in keys if key in option},
            **({"options": _spec(option["suboptions"])} if "suboptions" in option else {}),
        }
        for name, option in described.items()
    }


def test_the_awx_examples_fit_the_real_modules(tmp_path):
    calls = [(module, task[module]) for task in (*TASKS, *REPAIR_TASKS) for module in task if module.startswith("awx.")]
    result = call(
        "ansible-doc",
        "--json",
        *{module for module, _ in calls},
        cwd=tmp_path,
        ANSIBLE_COLLECTIONS_PATH=str(BUNDLED_COLLECTIONS),
        ANSIBLE_HOME=str(tmp_path),
    )
    manuals = json.loads(result.stdout)
    for module, arguments in calls:
        assert ArgumentSpecValidator(_spec(manuals[module]["doc"]["options"])).validate(arguments).error_messages == []
        assert "playbook" not in arguments or (PROJECT / arguments["playbook"]).is_file()
        questions = arguments.get("survey_spec", {}).get("spec", ())
        assert {item["variable"] for item in questions} - set(options(ALL_ROLES)) <= {"npufleet_hosts"}
        # A default is an extra variable, and AWX refuses a launch without the answer to a required question.
        assert [item for item in questions if item["required"] or "default" in item] == []
        for node in arguments.get("workflow_nodes", ()):
            own = node["unified_job_template"]
            assert own["type"] != "workflow_approval" or "workflow's job" in own["description"]


def test_both_examples_schedule_one_nightly_gate():
    schedules = [task["awx.awx.schedule"] for task in (*TASKS, *REPAIR_TASKS) if "awx.awx.schedule" in task]
    assert [it["unified_job_template"] for it in schedules if "DAILY" in it.get("rrule", "")] == ["npufleet fleet gate"]


@pytest.mark.parametrize(
    ("login", "starts"), [("/:ops:$6$salt$hash", True), ("/:ops:", False), ("ops:$6$salt$hash", False), (None, False)]
)
def test_the_report_server_starts_only_with_a_login(tmp_path, login, starts):
    pod = yaml.safe_load((PROJECT / "examples/awx/storage.yml").read_text())["items"][1]["spec"]["template"]["spec"]
    *shell, script = pod["containers"][0]["command"]
    if login:
        (tmp_path / "httpd.conf").write_text(login)
    result = call(*shell, script.replace("/login/", "").replace("exec httpd", "echo httpd"), cwd=tmp_path)
    assert (result.returncode == 0, b"-c httpd.conf" in result.stdout) == (starts, starts)


def test_every_failure_branch_ends_in_a_job_that_fails():
    templates = {
        task["awx.awx.job_template"]["name"]: task["awx.awx.job_template"]["playbook"]
        for task in TASKS
        if "awx.awx.job_template" in task
    }
    ends = []
    for task in TASKS:
        nodes = {
            node["identifier"]: node for node in task.get("awx.awx.workflow_job_template", {}).get("workflow_nodes", ())
        }
        edges = (edge for node in nodes.values() for edge in node.get("related", {}).get("failure_nodes", ()))
        ends += [nodes[edge["identifier"]] for edge in edges]
    assert [(templates[end["unified_job_template"]["name"]], "related" in end) for end in ends] == [
        ("examples/awx/fail.yml", False)
    ] * 8


@pytest.mark.parametrize("name", ["npufleet gate and repair", "npufleet fleet gate"])
def test_a_repair_follows_only_a_failed_gate_its_check_and_an_approval(name):
    templates = [task["awx.awx.job_template"] for task in (*TASKS, *REPAIR_TASKS) if "awx.awx.job_template" in task]
    jobs = {one["name"]: (one["playbook"], one.get("job_type")) for one in templates}
    workflows = (task.get("awx.awx.workflow_job_template", {}) for task in REPAIR_TASKS)
    nodes = next(workflow["workflow_nodes"] for workflow in workflows if workflow.get("name") == name)
    runs = {node["identifier"]: jobs.get(node["unified_job_template"]["name"], "approval") for node in nodes}
    gate, end = ("playbooks/gate.yml", None), ("examples/awx/fail.yml", None)
    check, repair = ("playbooks/repair.yml", "check"), ("playbooks/repair.yml", None)
    assert {
        (runs[node["identifier"]], kind, runs[edge["identifier"]])
        for node in nodes
        for kind, edges in node.get("related", {}).items()
        for edge in edges
    } == {
        (gate, "failure_nodes", check),
        (check, "success_nodes", "approval"),
        ("approval", "success_nodes", repair),
        *((step, "failure_nodes", end) for step in (check, "approval", repair)),
    }
