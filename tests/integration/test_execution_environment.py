"""ansible-builder reads the definitions. These two commands need no container engine."""

import yaml

from tests.integration.test_tower import call
from tests.support import PROJECT

NEEDS = ("apprise", "ClusterShell", "kubernetes")


def test_the_example_image_gets_what_publish_and_a_drain_need(tmp_path):
    result = call("ansible-builder", "create", "-f", PROJECT / "examples/awx/execution-environment.yml", cwd=tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr
    build = tmp_path / "context/_build"
    assert (build / "requirements.txt").read_text() == (PROJECT / "meta/ee-requirements.txt").read_text()
    assert yaml.safe_load((build / "requirements.yml").read_text()) == {"collections": [{"name": "kubernetes.core"}]}


def test_an_image_with_the_collection_gets_its_libraries(tmp_path):
    collection = tmp_path / "ansible_collections/npufleet/ascend"
    collection.parent.mkdir(parents=True)
    collection.symlink_to(PROJECT)
    result = call("ansible-builder", "introspect", tmp_path, cwd=tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr
    assert tuple(line.partition(">=")[0] for line in yaml.safe_load(result.stdout)["python"]) == NEEDS
