"""Only Ansible itself can show which variables an import brings into a play."""

from tests.integration.outputs import succeeded
from tests.support import findings


def test_a_roles_default_declares_nothing_and_the_same_value_from_the_user_does(fleet_of):
    card = {"product": "A2", "cards": [0], "ports": False}
    fleet = fleet_of({"plain": card, "inventory": {**card, "vars": {"cdi_state": "present"}}, "included": card})
    (fleet.folder / "site.yml").write_text("cdi_state: present\n")
    tasks = [
        {"include_vars": "site.yml", "when": "inventory_hostname == 'included'"},
        {"import_role": {"name": "npufleet.ascend.cdi"}, "when": False},
        {"import_role": {"name": "npufleet.ascend.gate"}, "vars": {"gate_enforce": False}},
    ]
    succeeded(fleet.play([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))
    assert fleet.report["hosts"] == {"plain": "pass", "inventory": "fail", "included": "fail"}
    assert findings(fleet.report) == {"cdi-missing": "fail"}
