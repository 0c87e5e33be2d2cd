import json
import shutil

import yaml

from tests.integration.outputs import succeeded
from tests.support import PROJECT


def test_the_built_collection_documents_itself_and_converges_the_example_inventory(fleet_of):
    groups = yaml.safe_load((PROJECT / "examples/inventory/hosts.yml").read_text())["all"]["children"]
    products = {"a2": {"product": "A2", "hcas": 2}, "a5": {"product": "A5", "hcas": 2}, "storage": {"hcas": 2}}
    fleet = fleet_of(
        {next(iter(members["hosts"])): {**products[name], "groups": [name]} for name, members in groups.items()}
    )
    shutil.copytree(PROJECT / "examples/inventory/group_vars", fleet.folder / "group_vars")
    (fleet.folder / "collections/ansible_collections/npufleet/ascend").unlink()
    succeeded(fleet.run("ansible-galaxy", "collection", "install", "--offline", PROJECT))
    assert not (fleet.folder / "collections/ansible_collections/npufleet/ascend/tests").exists()

    for kind, folder in (("module", "modules"), ("filter", "filter"), ("inventory", "inventory")):
        names = [f"npufleet.ascend.{path.stem}" for path in (PROJECT / "plugins" / folder).glob("*.py")]
        text = succeeded(fleet.run("ansible-doc", "--json", "--type", kind, *names, PYTHONWARNINGS="ignore")).stdout
        assert sorted(json.loads(text[text.index("{") :])) == sorted(names)
    succeeded(fleet.play("converge", "-e", "ansible_become=false"))
    assert (len(fleet.report["hosts"]), fleet.report["findings"]) == (3, [])
