"""The check of private names finds a planted use, and lets a package use its own."""

import runpy
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[1] / "scripts" / "private_names.py"
OWNER = "class Box:\n    def _open(self): ...\n\ndef _make(): ...\n"


@pytest.mark.parametrize(
    ("use", "name"),
    [
        ("box._open()", "_open"),
        ("getattr(box, '_open')", "_open"),
        ("from contextures.core.box import _make", "_make"),
    ],
)
def test_only_another_packages_use_is_listed(use, name, tmp_path):
    for path, code in {"core/box.py": OWNER, "core/friend.py": use, "cli/user.py": use}.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(code)
    foreign_uses = runpy.run_path(str(SCRIPT))["foreign_uses"]
    assert foreign_uses(tmp_path) == [f"{Path('cli/user.py')}:1: {name}"]
