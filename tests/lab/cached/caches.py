"""Keeps what each run of ansible-playbook would parse, compile and pack anew. Ansible and every module still run.

Each entry is named by a digest of all that it was made from, so none is ever stale.
"""

import _imp
import atexit
import hashlib
import marshal
import os
import pickle
from importlib.util import MAGIC_NUMBER, source_hash
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[3] / ".build/cache"
# A module from anywhere else is packed in each run, because the digest does not cover it.
_SHARED_PAYLOADS = ("ansible.modules.", "ansible_collections.npufleet.ascend.")
# PEP 552: bytecode that Python takes without a look at the source.
_UNCHECKED = (1).to_bytes(4, "little")


def _save(path, content):
    """Writes the file whole, because other runs read the folder at the same time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    staged = path.with_name(f".{os.getpid()}")
    staged.write_bytes(content)
    staged.replace(path)


def _compile(source, filename, **options):
    path = FOLDER / "code" / hashlib.sha256(MAGIC_NUMBER + os.fsencode(source)).hexdigest()
    if not path.exists():
        _save(path, marshal.dumps(compile(source, filename, **options)))
    code = marshal.loads(path.read_bytes())
    _imp._fix_co_filename(code, filename)
    return code


def _keep_bytecode_of_collections():
    """Ansible's loader of collections would compile each file at each import."""
    from ansible.utils.collection_loader import _collection_finder

    _collection_finder.compile = _compile


def _keep_routing_tables():
    """Ansible would parse its own long table at each start."""
    from ansible.utils.collection_loader import _collection_finder

    parse = _collection_finder._meta_yml_to_dict

    def parse_once(text, name):
        path = FOLDER / "routing" / hashlib.sha256(MAGIC_NUMBER + os.fsencode(text)).hexdigest()
        if not path.exists():
            _save(path, pickle.dumps(parse(text, name)))
        return pickle.loads(path.read_bytes())

    _collection_finder._meta_yml_to_dict = parse_once


def _put_bytecode_into_payloads():
    """A host's Python takes the bytecode in place of the source beside it. Another release takes the source."""
    from ansible.executor import module_common

    add_module = module_common._add_module_to_zip

    def add_module_and_bytecode(payload, *arguments):
        add_module(payload, *arguments)
        for name in payload.namelist():
            source = payload.read(name)
            code = _compile(source, f"/payload/{name}", mode="exec", dont_inherit=True)
            payload.writestr(f"{name}c", MAGIC_NUMBER + _UNCHECKED + source_hash(source) + marshal.dumps(code))

    module_common._add_module_to_zip = add_module_and_bytecode


def _payload_folder(collection):
    from ansible.release import __version__

    digest = hashlib.sha256(MAGIC_NUMBER + __version__.encode() + Path(__file__).read_bytes())
    for path in sorted([*collection.glob("plugins/module*/**/*.py"), collection / "meta/runtime.yml"]):
        digest.update(bytes(path.relative_to(collection)) + hashlib.sha256(path.read_bytes()).digest())
    return FOLDER / "payloads" / digest.hexdigest()


def _new_payloads(source, target):
    """Ansible's unfinished files and its locks lie beside the payloads."""
    found = (path for path in source.glob("*") if path.name.startswith(_SHARED_PAYLOADS))
    return [path for path in found if not path.name.endswith(("-part", ".lock")) and not (target / path.name).exists()]


def _share_payloads():
    """Ansible's own cache lasts for one run. It starts with the payloads of earlier runs, and leaves them its own."""
    from ansible import constants

    places = (Path(folder, "ansible_collections/npufleet/ascend") for folder in constants.COLLECTIONS_PATHS)
    collection = next(filter(Path.exists, places), None)
    # Molecule's first playbooks run before the lab is built.
    if not collection:
        return
    own, shared = Path(constants.DEFAULT_LOCAL_TMP, "ansiballz_cache"), _payload_folder(collection)
    own.mkdir()
    for path in _new_payloads(shared, own):
        (own / path.name).symlink_to(path)

    @atexit.register
    def leave_payloads():
        packed = _new_payloads(own, shared)
        # After an edit during the run, nobody knows which source a payload has.
        if packed and collection.exists() and _payload_folder(collection) == shared:
            for path in packed:
                _save(shared / path.name, path.read_bytes())


def install():
    _keep_bytecode_of_collections()
    _keep_routing_tables()
    _put_bytecode_into_payloads()
    _share_payloads()
