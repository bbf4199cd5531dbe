"""Kills, full disks and Ctrl-C leave earlier results whole."""

import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from contextures import load

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses fork and signals")

# Replaces a run again and again. The n-th try meets its fault at its n-th call to the system.
EVERY_MOMENT = """
import errno, itertools, json, os, shutil, sys
from pathlib import Path
from contextures.store.runs import new_run, write_report
from contextures.store.stamps import stamp

def write(run, text):
    with new_run(run, with_model=True, overwrite=True) as folder:
        (folder / "summary.json").write_text(json.dumps({"data": text, "notes": []}))
        write_report(folder, text)
        (folder / "model").write_text(text)
        stamp(folder / "model")

def fail(event, _):
    if event.split(".")[0] in ("open", "os", "shutil", "ctypes") and next(calls) == moment:
        if sys.argv[1] == "kill":
            os._exit(1)
        raise OSError(errno.ENOSPC, "No space left on device")

for moment in itertools.count():
    write(run := Path(str(moment), "run"), "old")
    (run / "mine").write_text("kept")
    if not os.fork():
        calls = itertools.count()
        sys.addaudithook(fail)
        try:
            write(run, "new")
        finally:
            os._exit(next(calls) > moment)
    if not os.wait()[1]:
        break
"""


@pytest.fixture
def fit(cli, rng, tmp_path):
    """The arguments that would replace a finished run."""
    np.save(tmp_path / "X.npy", rng.normal(size=(400, 8)))
    line = ["fit", tmp_path / "X.npy", "--context", "rbf", "--out", tmp_path / "run"]
    cli(*line, "--dim", 2)
    return [*map(str, line), "--overwrite"]


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["kill", "full disk"])
def test_a_fault_at_any_moment_leaves_one_whole_run(fault, tmp_path):
    subprocess.run([sys.executable, "-c", EVERY_MOMENT, fault], cwd=tmp_path, check=True)
    found = []
    for run in tmp_path.glob("*/run"):
        found.append(text := (run / "model").read_text())
        assert (run / "report.html").read_text().split()[0] == text
        assert text in (run / "summary.json").read_text()
        assert (run / "mine").read_text() == "kept"
    assert found.count("old") > 10 and found.count("new") > 1


def test_a_write_that_fails_gets_a_message_and_changes_nothing(fit, cli, tmp_path):
    import resource

    apply = ["transform", tmp_path / "run", tmp_path / "X.npy", "-o"]
    lines = [fit, *([*apply, tmp_path / f"z.{kind}"] for kind in ("csv", "npy", "parquet"))]
    for line in lines[1:]:
        cli(*line)
    before = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        errors = [cli(*line, status=1).err for line in lines]
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert all("File too large" in error and "Nothing was changed" in error for error in errors)
    assert before == {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}


@pytest.mark.slow
def test_ctrl_c_exits_cleanly(fit, tmp_path):
    code = """
import itertools
from contextures.cli import main
from contextures.runtime.clock import timed_by
with timed_by(itertools.count(0, 60).__next__):  # so that progress is told at once
    exit(main())
"""
    line = [sys.executable, "-c", code, *fit, "--steps", "100000", "--learning-rate", "1e-5"]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
        next(text for text in process.stderr if text.startswith("Training"))
        process.send_signal(signal.SIGINT)
        rest = process.stderr.read()
    assert process.returncode == 130 and "Interrupted" in rest and "Traceback" not in rest
    assert load(tmp_path / "run").n_components_ == 2


@pytest.mark.slow
def test_a_european_export_gives_the_same_predictions(shop, cli, tmp_path):
    messy = shop.to_csv(index=False, sep=";", decimal=",", na_rep="N/A", lineterminator="\r\n")
    texts = (
        shop.to_csv(index=False),
        "\ufeffOrders\r\n\r\n" + messy.replace("no\r", "no\r\n;;;;;\r"),
    )
    for number, text in enumerate(texts):
        (data := tmp_path / f"{number}.csv").write_bytes(text.encode())
        cli("fit", data, "--target", "returned", "--id", "order", "--out", tmp_path / str(number))
        cli("predict", tmp_path / str(number), data, "-o", tmp_path / f"{number}.parquet")
    pd.testing.assert_frame_equal(*(pd.read_parquet(tmp_path / f"{n}.parquet") for n in (0, 1)))
