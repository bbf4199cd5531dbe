"""We replace only what we wrote, and write nothing that more people may read than its source."""

import ctypes
import os
import stat
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from contextures import DataFile, load
from contextures.store import checkpoints
from contextures.workflows import fit_file

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses modes")
QUICKLY = "--context", "linear", "--no-raw"
FIT = "fit", "d.csv", "--target", "y", *QUICKLY, "-o", "run"


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(rng.normal(size=(40, 3)), columns=list("abc"))
    table["y"] = np.where(table["a"] > 0, "p", "n")
    table.loc[8:, "y"] = None
    before = os.umask(0o022)
    table.to_csv("d.csv", index=False)
    yield table
    os.umask(before)


def modes(*paths):
    files = [file for path in map(Path, paths) for file in (path, *path.glob("*"))]
    return {stat.S_IMODE(file.stat().st_mode) & 0o666 for file in files}


@pytest.mark.parametrize("edit", ["answers and notes", "notes alone", "a line less"])
def test_suggest_replaces_its_sheet_only_while_that_is_unchanged(cli, edit):
    line = "suggest", "d.csv", "-n", 5, "-o", "s.csv"
    cli(*line)
    cli(*line, "--seed", 1)
    sheet = pd.read_csv("s.csv")
    edits = {"answers and notes": sheet.assign(label="p", notes=""), "a line less": sheet[1:]}
    edits.get(edit, sheet.assign(a="look again")).to_csv("s.csv", index=False)
    before = Path("s.csv").read_bytes()
    assert "was not replaced" in cli(*line, status=2).err
    assert Path("s.csv").read_bytes() == before


@pytest.mark.slow
@pytest.mark.parametrize(
    "line", [("predict", "o.csv"), ("transform", "o.npy"), ("predict", "o.parquet")]
)
def test_an_output_is_replaced_until_it_is_changed(cli, line):
    command, out = line
    cli(*FIT)
    line = command, "run", "d.csv", "-o", out
    cli(*line)
    cli(*line)
    status, written = os.stat(out), Path(out).read_bytes()
    Path(out).write_bytes(changed := written[:-2] + b"?" + written[-1:])
    os.utime(out, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "--overwrite" in cli(*line, status=2).err and Path(out).read_bytes() == changed
    cli(*line, "--overwrite")
    assert Path(out).read_bytes() == written


@pytest.mark.slow
@pytest.mark.parametrize("name", ["report.html", "summary.json"])
def test_an_edited_report_or_summary_outlives_overwrite(cli, name):
    cli(*FIT)
    file = Path("run", name)
    file.write_bytes(edited := file.read_bytes().replace(b"d.csv", b"checked by me", 1))
    assert "Move it away" in cli(*FIT, "--overwrite", status=2).err
    load("run").save("run")
    assert file.read_bytes() == edited
    file.rename(name)
    cli(*FIT, "--overwrite")


@pytest.mark.slow
@pytest.mark.parametrize("private", ["d.csv", "l.csv", "home"])
def test_all_that_is_made_from_a_private_file_is_private(cli, table, private):
    Path("home").mkdir()
    table[["y"]].assign(by="me").to_csv("l.csv", index=False)
    np.save("home/teacher.npy", table[["a", "b"]])
    os.chmod(private, 0o700)
    given = "d.csv", "--target", "y", "--labels", "l.csv"
    teacher = "--context", "teacher:embeddings=home/teacher.npy"
    cli("fit", *given, *teacher, "--no-raw", "-o", "run")
    cli("score", *given, *teacher, "-o", "scores")
    cli("predict", "run", "d.csv", "-o", "p.csv")
    load("run").save("copy")
    assert modes("run", "scores", "p.csv", "copy") == {0o600}
    cli("suggest", *given, "-n", 3, "-o", "s.csv")
    assert modes("s.csv") == {0o644 if private == "home" else 0o600}


@pytest.mark.slow
def test_open_data_gives_open_files_and_those_close_when_the_data_does(cli):
    cli(*FIT)
    cli("predict", "run", "d.csv", "-o", "p.csv")
    assert modes("run", "p.csv") == {0o644}
    os.chmod("d.csv", 0o640)
    result = fit_file(DataFile("d.csv"), "y", contexts=["linear"], raw=False)
    os.remove("d.csv")
    result.save("run", overwrite=True)
    result.model.save("model")
    assert modes(*Path("run").iterdir(), "model") == {0o640}


def test_one_private_file_in_a_folder_makes_the_result_private(cli, table):
    Path("parts").mkdir()
    for at in range(2):
        table[at::2].to_parquet(f"parts/{at}.parquet", index=False)
    os.chmod("parts/1.parquet", 0o600)
    cli("fit", "parts", *FIT[2:], "--scheduler", "disk")
    cli("transform", "run", "parts", "--scheduler", "disk", "-o", "z")
    assert modes("run", "z") == {0o600}


@pytest.mark.slow
@pytest.mark.parametrize("why", ["its parent is closed", "it is a mount"])
def test_a_run_that_cannot_be_moved_is_filled_in_place(cli, monkeypatch, why):
    """The tests may run as root, who may write anywhere, so the refusals are simulated."""
    Path("volumes/run").mkdir(parents=True)
    volumes = Path("volumes").resolve()

    def refusing(name, is_refused):
        real = getattr(os, name)

        def call(path, *more, **options):
            if is_refused(Path(path).absolute(), *more):
                raise PermissionError(13, "Permission denied", str(path))
            return real(path, *more, **options)

        monkeypatch.setattr(os, name, call)

    for name in ("rename", "rmdir"):
        refusing(name, lambda *paths: volumes / "run" in map(Path, paths))
    library = ctypes.CDLL  # the C library itself, under no name, could swap the two folders
    monkeypatch.setattr(ctypes, "CDLL", lambda name, **how: name and library(name, **how))
    if why == "its parent is closed":
        refusing("mkdir", lambda path, *_: path.parent == volumes and not path.exists())
        monkeypatch.setattr(os, "access", lambda path, *_, **__: Path(path) != volumes)
        assert checkpoints.checkpoint_folder(volumes / "run").parent == volumes / "run"
        assert "may not write" in cli(*FIT[:-1], "volumes/new", status=2).err
    cli(*FIT[:-1], "volumes/run", "--dim", 1)
    Path("volumes/run/mine.txt").write_text("kept")
    cli(*FIT[:-1], "volumes/run", "--dim", 2, "--overwrite", "--no-review")
    assert load("volumes/run").n_components_ == 2 and os.listdir("volumes") == ["run"]
    written = {"model.json", "model.safetensors", "report.html", "shares.csv", "summary.json"}
    assert set(os.listdir("volumes/run")) == {"mine.txt", *written}
