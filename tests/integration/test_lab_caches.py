"""The lab's ansible-playbook reuses what earlier runs have packed, but never after an edit."""

import re
import uuid

from tests.integration.outputs import succeeded

MODULE = """\
from ansible.module_utils.basic import AnsibleModule
from ..module_utils.words import WORD
AnsibleModule({}).exit_json(said=f"{WORD} from {__file__.rpartition('/')[2]}")
"""
PLAY = [{"hosts": "all", "gather_facts": False, "tasks": [{"npufleet.ascend.say": {}}]}]


def test_a_payload_is_packed_once_for_each_source(fleet_of):
    fleet = fleet_of({"n01": {}})
    collection = fleet.folder / "collections/ansible_collections/npufleet/ascend"
    collection.unlink()
    # The comment keeps out what earlier runs of this test have packed.
    files = {"meta/runtime.yml": f"{{}}  # {uuid.uuid4()}", "plugins/modules/say.py": MODULE}

    def play(word):
        """Returns what the module said, and whether Ansible has packed it."""
        for name, text in {**files, "plugins/module_utils/words.py": f"WORD = {word!r}"}.items():
            (collection / name).parent.mkdir(parents=True, exist_ok=True)
            (collection / name).write_text(text)
        output = succeeded(fleet.play(PLAY, "-vvvvv")).stdout
        return re.findall(r'"said": "(.*)"', output), "Including module_utils file" in output

    assert play("old") == (["old from say.pyc"], True)
    assert play("old") == (["old from say.pyc"], False)
    assert play("new") == (["new from say.pyc"], True)
