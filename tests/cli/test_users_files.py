"""No command loses, replaces or exposes a file of the user's."""

import json
import os
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from contextures import ContextEncoder, InputError, evaluate, load
from contextures.contexts import Linear
from contextures.runtime.clock import timed_by
from contextures.store import atomic

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses modes, links and signals")
FIT = "fit", "X.npy", "--context", "linear", "--dim", 2, "--out", "run"
TRAIN = "fit", "X.npy", "--context", "noise", "--dim", 2, "--steps", 12, "--out", "run"


@pytest.fixture(autouse=True)
def X(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    np.save("X.npy", rows := rng.normal(size=(60, 3)))
    return rows


@pytest.fixture
def checkpoint(cli):
    """The file that an interrupted training leaves."""

    def interrupting_once_saved():
        if any(Path().glob("run.checkpoint/*")):
            raise KeyboardInterrupt
        return 0.0

    with timed_by(interrupting_once_saved):
        cli(*TRAIN, status=130)
    (file,) = Path("run.checkpoint").iterdir()
    return file


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


@pytest.mark.slow
@pytest.mark.parametrize("line", [FIT, TRAIN])
def test_a_folder_named_like_our_checkpoints_is_kept(cli, line):
    Path("run.checkpoint").mkdir()
    Path("run.checkpoint/0123456789abcdef.safetensors").write_text("mine")
    cli(*line)
    assert [file.read_text() for file in Path("run.checkpoint").iterdir()] == ["mine"]


@pytest.mark.slow
def test_resuming_on_changed_data_says_so_and_keeps_the_checkpoint(cli, checkpoint, X):
    before = checkpoint.read_bytes()
    np.save("X.npy", X[:50])
    assert "trained from the start" in cli(*TRAIN, "--resume").err
    assert checkpoint.read_bytes() == before
    np.save("X.npy", X)
    assert "from the start" not in cli(*TRAIN, "--resume", "--overwrite").err
    assert not checkpoint.parent.exists()


def test_a_checkpoint_with_a_block_of_zeros_is_refused(cli, checkpoint):
    content = bytearray(checkpoint.read_bytes())
    middle = len(content) // 2
    content[middle : middle + 4096] = bytes(4096)
    checkpoint.write_bytes(content)
    assert "damaged" in cli(*TRAIN, "--resume", status=2).err


@pytest.mark.parametrize("out", ["parts/a.parquet", "parts/new.parquet", "alias/a.parquet"])
def test_an_output_inside_an_input_folder_is_refused(cli, X, out):
    cli(*FIT)
    Path("parts").mkdir()
    Path("alias").symlink_to("parts")
    pd.DataFrame(X, columns=list("abc")).to_parquet("parts/a.parquet")
    before = Path("parts/a.parquet").read_bytes()
    assert "inside the input folder" in cli("transform", "run", "parts", "-o", out, status=2).err
    assert [file.read_bytes() for file in Path("parts").iterdir()] == [before]


@pytest.mark.slow
@pytest.mark.parametrize("has_links", [True, False])
def test_the_users_files_in_a_run_keep_their_identity(cli, monkeypatch, has_links):
    def no_links(*_):
        raise PermissionError

    cli(*FIT)
    Path("run/notes").mkdir()
    if not has_links:
        monkeypatch.setattr(atomic.os, "link", no_links)
    with open("run/notes/log.txt", "w") as log:
        before = [os.stat(path).st_ino for path in ("run", "run/notes", "run/notes/log.txt")]
        cli(*FIT[:5], 3, *FIT[6:], "--overwrite")
        log.write("written afterwards")
    assert [os.stat(path).st_ino for path in ("run", "run/notes", "run/notes/log.txt")] == before
    assert Path("run/notes/log.txt").read_text() == "written afterwards"
    assert load("run").n_components_ == 3 and sorted(os.listdir()) == ["X.npy", "run"]


def test_private_files_stay_private_and_links_stay_links(cli):
    cli(*FIT)
    Path("z.csv").touch()
    Path("link.csv").symlink_to("z.csv")
    modes = {"run": 0o700, "run/model.safetensors": 0o600, "run/report.html": 0o640, "z.csv": 0o600}
    for path, wanted in modes.items():
        os.chmod(path, wanted)
    cli(*FIT, "--overwrite")
    cli("transform", "run", "X.npy", "-o", "link.csv")
    assert {path: mode(path) for path in modes} == modes
    assert Path("link.csv").is_symlink() and len(pd.read_csv("z.csv")) == 60


def test_the_second_of_two_fits_to_one_new_run_is_kept_elsewhere(X):
    first, second = (evaluate(ContextEncoder(Linear(), width), X) for width in (1, 2))
    first.save("run")
    with pytest.raises(InputError, match=r"already exists.*kept in .*run-2"):
        second.save("run")
    assert [load(name).n_components_ for name in ("run", "run-2")] == [1, 2]


def test_saving_over_a_run_leaves_no_stale_report(cli, X):
    cli(*FIT)
    Path("run/mine.txt").write_text("kept")
    ContextEncoder(Linear(), 1).fit(X).save("run")
    assert sorted(os.listdir("run")) == ["mine.txt", "model.json", "model.safetensors"]


@pytest.mark.parametrize("name", ["summary.json", "model.json", "report.html"])
def test_a_users_file_with_one_of_our_names_is_never_replaced(cli, X, name):
    Path("run").mkdir()
    Path("run", name).write_text(json.dumps({"mine": True}))
    cli(*FIT, "--overwrite", status=2)
    with pytest.raises(InputError, match="holds other files"):
        ContextEncoder(Linear(), 1).fit(X).save("run")
    assert json.loads(Path("run", name).read_text()) == {"mine": True}


def test_a_failed_write_changes_nothing(cli, X, monkeypatch):
    cli(*FIT)
    before = {file: file.read_bytes() for file in Path("run").iterdir()}
    result = evaluate(ContextEncoder(Linear(), 1), X)
    result.model.unsavable_ = object()
    with pytest.raises(InputError, match="cannot be saved"):
        result.save("run", overwrite=True)
    assert {file: file.read_bytes() for file in Path("run").iterdir()} == before
    assert sorted(os.listdir()) == ["X.npy", "run"]


@pytest.mark.slow
def test_a_request_to_terminate_leaves_no_draft(cli, rng):
    cli(*FIT)
    np.save("many.npy", rng.normal(size=(2_000_000, 3)))
    line = [sys.executable, "-m", "contextures", "transform", "run", "many.npy", "-o", "z.csv"]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
        while not list(Path().glob(".partial-*")):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGTERM)
        told = process.stderr.read()
    assert process.returncode == 130 and "Interrupted" in told and "Traceback" not in told
    assert sorted(os.listdir()) == ["X.npy", "many.npy", "run"]


def test_the_draft_of_a_killed_run_goes_with_the_next_run_to_that_output():
    writing = (
        "import pathlib, sys\n"
        "from contextures.store.atomic import new_file\n"
        "with new_file(pathlib.Path('z.csv')):\n"
        "    print(flush=True), sys.stdin.read()\n"
    )

    def n_drafts_after_writing(name):
        with atomic.new_file(Path(name)) as draft:
            draft.write_text("done")
        return len(list(Path().glob(".partial-*")))

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", writing], **pipes) as process:
        process.stdout.readline()
        assert n_drafts_after_writing("z.csv") == 1
        process.kill()
    assert n_drafts_after_writing("other-z.csv") == 1
    assert n_drafts_after_writing("z.csv") == 0


@pytest.mark.parametrize("module", ["cyclopts", "numpy"])
def test_ctrl_c_during_an_import_gives_no_traceback(module):
    code = (
        "import signal, sys\n"
        f"sys.addaudithook(lambda e, a: e == 'import' and a[0] == {module!r}"
        " and signal.raise_signal(signal.SIGINT))\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from contextures.cli import main\n"
        "sys.exit(main())"
    )
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, FIT)], capture_output=True, text=True
    )
    assert done.returncode == 130 and "Traceback" not in done.stderr
