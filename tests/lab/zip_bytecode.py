"""Lets the tests' Python keep the bytecode of what it imports from a zip, as it does for files.

Ansible ships each task as a zip of sources, and compiling them again and again would take a quarter of the tests' time.
"""

import _imp
import marshal
import os
import sys
import zipimport

_FOLDER = os.path.join(sys.prefix, "zip-bytecode")
_compile = zipimport._compile_source


def _compile_once(path, source):
    kept = os.path.join(_FOLDER, _imp.source_hash(0, source).hex())
    if os.access(kept, os.R_OK):
        with open(kept, "rb") as stream:
            code = marshal.loads(stream.read())
        _imp._fix_co_filename(code, path)
        return code
    code = _compile(path, source)
    if os.access(_FOLDER, os.W_OK):
        # Hosts have their own process ids, so those would not be unique.
        partial = f"{kept}.{os.urandom(8).hex()}"
        with open(partial, "wb") as stream:
            stream.write(marshal.dumps(code))
        os.replace(partial, kept)
    return code


zipimport._compile_source = _compile_once
