import os
from pathlib import Path

import pytest

from tests.lab.fleet import Fleet


@pytest.fixture
def fleet():
    """The scenario's lab, with the inventory that molecule has made."""
    found = Fleet(Path(os.environ["MOLECULE_EPHEMERAL_DIRECTORY"], "lab"))
    found.inventory = Path(os.environ["MOLECULE_INVENTORY_FILE"]).parent
    return found
