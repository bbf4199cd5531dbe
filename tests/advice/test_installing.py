"""The command that adds an extra works however the package was installed."""

import shlex
from importlib import metadata

import pytest

from contextures import InputError
from contextures.runtime.errors import import_extra, install_command


def test_a_missing_library_names_those_of_its_extra():
    with pytest.raises(InputError, match="needs no_such_library") as refusal:
        import_extra("no_such_library", "neural")
    pip, install, *libraries = shlex.split(str(refusal.value).partition("Run: ")[2])
    assert (pip, install) == ("pip", "install")
    assert [library.partition(">=")[0] for library in libraries] == ["kornia", "torch"]


def test_a_clone_that_is_not_installed_names_itself(monkeypatch):
    def not_installed(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(metadata, "requires", not_installed)
    assert install_command("neural") == 'pip install ".[neural]"'
