"""The collection as a user gets it, and as Galaxy would judge it."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.integration.outputs import succeeded
from tests.lab.programs import NEWEST_CONTROLLER, PUBLISHING, SANITY, SANITY_HOME
from tests.support import NPU_SPEC, PROJECT, findings

INSTALLED = "collections/ansible_collections/npufleet/ascend"
KINDS = {"module": "modules", "filter": "filter", "lookup": "lookup", "inventory": "inventory", "callback": "callback"}


def run(folder, program, *arguments, **variables):
    """With Ansible's own defaults, which the lab's settings would hide."""
    environment = {
        **{name: value for name, value in os.environ.items() if not name.startswith(("ANSIBLE_", "GIT_"))},
        "PATH": f"{Path(program).parent}:{os.environ['PATH']}",
        "HOME": str(folder),
        "ANSIBLE_COLLECTIONS_PATH": str(folder / "collections"),
        "ANSIBLE_REMOTE_TMP": str(folder / "remote"),
        "LC_ALL": "C.UTF-8",
        **variables,
    }
    return subprocess.run(
        [program, *arguments],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
        check=False,
    )


def install(folder, source):
    (folder / INSTALLED).unlink(missing_ok=True)
    succeeded(run(folder, NEWEST_CONTROLLER / "ansible-galaxy", "collection", "install", "--offline", source))
    assert not (folder / INSTALLED / "tests").exists()
    return folder / INSTALLED


def play(fleet, name):
    options = ("-e", "ansible_become=false", "-e", f"ansible_python_interpreter={NEWEST_CONTROLLER / 'python'}")
    playbook = f"npufleet.ascend.{name}"
    result = run(fleet.folder, NEWEST_CONTROLLER / "ansible-playbook", "-i", fleet.inventory, playbook, *options)
    assert "WARNING" not in result.stdout, result.stdout
    assert [line for line in result.stdout.splitlines() if "Warning:" in line and INSTALLED in line] == []
    return result


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    succeeded(run(folder, NEWEST_CONTROLLER / "ansible-galaxy", "collection", "build", PROJECT))
    (built,) = folder.glob("npufleet-ascend-*.tar.gz")
    return built


@pytest.mark.parametrize("library", ["kubernetes", "ClusterShell"])
def test_the_newest_controller_lacks_the_optional_libraries(tmp_path, library):
    assert "ModuleNotFoundError" in run(tmp_path, NEWEST_CONTROLLER / "python", "-c", f"import {library}").stdout


def test_the_tarball_converges_the_example_inventory_on_the_newest_ansible(fleet_of, tarball):
    groups = yaml.safe_load((PROJECT / "examples/inventory/hosts.yml").read_text())["all"]["children"]
    products = {"a2": {"product": "A2", "hcas": 2}, "a5": {"product": "A5", "hcas": 2}, "storage": {"hcas": 2}}
    # The names all end in 01, which would give the hosts' HCAs the same addresses.
    fleet = fleet_of(
        {
            next(iter(members["hosts"])): {**products[name], "groups": [name], "number": number}
            for number, (name, members) in enumerate(groups.items(), 1)
        }
    )
    shutil.copytree(PROJECT / "examples/inventory/group_vars", fleet.folder / "group_vars")
    install(fleet.folder, tarball)
    assert play(fleet, "gate").returncode == 2
    assert "hccn-drift" in findings(fleet.report)
    succeeded(play(fleet, "converge"))
    assert (len(fleet.report["hosts"]), fleet.report["findings"]) == (3, [])


def test_a_git_url_converges_a_host_on_the_newest_ansible(fleet_of):
    fleet = fleet_of({"n01": {"product": "A2", "cards": [0], "addressed": True}})
    # A repository of the files as they are now, which a clone of the checkout would not be.
    repository = fleet.folder / "ascend.git"
    git = (shutil.which("git"), "-c", "user.name=lab", "-c", "user.email=", f"--git-dir={repository}")
    succeeded(run(fleet.folder, *git, "init", "--bare"))
    for command in (("add", "--all"), ("commit", "--quiet", "--message=Test")):
        succeeded(run(fleet.folder, *git, f"--work-tree={PROJECT}", *command))
    install(fleet.folder, f"git+file://{repository}")
    succeeded(play(fleet, "converge"))
    assert fleet["n01"].path(NPU_SPEC).is_file()
    succeeded(play(fleet, "gate"))
    assert fleet.report["hosts"] == {"n01": "pass"}


def test_galaxy_imports_the_tarball_and_documents_every_plugin(tmp_path, tarball):
    # Its ansible-lint takes a minute, and `make lint` has run the same profile.
    command = (PUBLISHING / "python", "-m", "galaxy_importer.main", tarball)
    assert "ERROR" not in succeeded(run(tmp_path, *command, GALAXY_IMPORTER_RUN_ANSIBLE_LINT="no")).stdout
    contents = json.loads((tmp_path / "importer_result.json").read_text())["docs_blob"]["contents"]
    documented = {(item["content_type"], item["content_name"]) for item in contents if item["doc_strings"]}
    plugins = {(kind, path.stem) for kind, folder in KINDS.items() for path in PROJECT.glob(f"plugins/{folder}/*.py")}
    assert documented == plugins


def test_antsibull_docs_accepts_the_documentation(tmp_path, tarball):
    options = ("--plugin-docs", "--disallow-unknown-collection-refs", "--skip-rstcheck")
    succeeded(
        run(tmp_path, PUBLISHING / "antsibull-docs", "lint-collection-docs", *options, install(tmp_path, tarball))
    )


def test_the_sanity_tests_pass(tmp_path, tarball):
    collection = install(tmp_path, tarball)
    shutil.copytree(PROJECT / "tests/sanity", collection / "tests/sanity")
    result = run(collection, PUBLISHING / "ansible-test", *SANITY, HOME=str(SANITY_HOME))
    assert result.returncode == 0, result.stdout
    assert 'Running sanity test "validate-modules"' in result.stdout
    assert "Installing requirements" not in result.stdout
