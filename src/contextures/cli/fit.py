"""The commands that fit a model: fit and demo."""

import os
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from contextures.cli.filling import check_fill_beside, print_filled, save_and_fill
from contextures.cli.options import (
    DataOptions,
    Flag,
    Output,
    PretrainedOptions,
    Repeated,
    RunOptions,
    TaskName,
    TrainOptions,
)
from contextures.cli.shares import print_shares
from contextures.cli.starting import importing
from contextures.cli.terminal import WIDTH, print_answers, print_json, print_table
from contextures.runtime.advice import (
    calling,
    current_call,
    retry,
    wrapped,
)
from contextures.runtime.advice.shell import ShellCall
from contextures.runtime.errors import counted
from contextures.runtime.notices import Code


class TrainingFailed(Exception):
    """The run was written, with the last good weights."""


def fit(
    data: Path,
    /,
    *,
    out: Output,
    target: str | None = None,
    fill: Path | None = None,
    by: Repeated = (),
    task: TaskName | None = None,
    group: str | None = None,
    forward: str | None = None,
    guess: str | None = None,
    known_before: Repeated = (),
    metric: str | None = None,
    keep: Literal["model", "linear", "trees"] = "model",
    review: bool = True,
    carry_model: Flag = False,
    context: Repeated = (),
    dim: int | None = None,
    probe: Literal["auto", "polynomial", "inverse_laplacian", "truncated"] = "auto",
    raw: bool = True,
    fine_tune: bool | None = None,
    solver: str = "auto",
    time_limit: float | None = None,
    scheduler: str | None = None,
    overwrite: Flag = False,
    resume: Flag = False,
    source: DataOptions = DataOptions(),
    train: TrainOptions = TrainOptions(),
    pretrained: PretrainedOptions = PretrainedOptions(),
    run: RunOptions = RunOptions(),
) -> None:
    """Learn from all rows, fit the labels, and report whether it helped.

    Args:
        data: A table (.csv, .tsv, .parquet, .xlsx), a matrix (.npy, .npz) or a folder of images
            or recordings.
        out: The folder for the model, summary.json and report.html.
        target: The column to predict. An empty cell marks an unlabelled row. Without a target,
            only an encoder is learned.
        fill: Also write your own rows with the target filled in: .csv, .tsv, .parquet or .xlsx.
            With --scheduler, it may be a new folder.
        by: A column, such as a region, in whose segments to count too. Repeat it for several.
        task: By default text is classes, and for whole numbers the rows say if they are amounts.
        group: A column, such as a customer, whose rows are held out together.
        forward: A column of times. The model is tested on rows later than those it trains on.
        guess: A column of cheap labels, such as a language model's, which is empty where there is
            none. The model learns from them, and the target's true labels correct and test them.
        known_before: A column that is known before the answer, though it seems to give it away.
            Repeat it for several.
        metric: What the report judges by: accuracy, balanced_accuracy, average_precision,
            roc_auc, rmse or mae; for tags, micro_f1 or macro_f1.
        keep: What to save: the model, or the linear or the trees baseline.
        review: Write review.html and held-out.csv, which hold some of your rows and labels.
        carry_model: Save the pretrained model in the run too, to predict without a network.
        context: A context to try, such as neighbors:k=30. Repeat it for several.
        dim: The number of components that transform gives. By default the labels choose it.
            Without those it is 64 for one context, and at most 128 for the default mix.
        probe: The kind of probe on a contexture.
        raw: Whether models of the raw columns may join the blend.
        fine_tune: Also try going on with the labels, from the fit's network or the text --model.
            By default texts get it if torch is installed and it takes a few minutes at most.
        solver: auto, dense, iterative, landmarks, anchors or neural.
        time_limit: Seconds to aim for, with the reading, the test and the report, but not --fill.
        scheduler: The address of a Dask scheduler, "local" for a cluster on this machine, or "disk"
            to read a part at a time. DATA must then be Parquet files or a .npy file.
        overwrite: Replace an existing run.
        resume: Go on from the checkpoint that an interrupted network left beside --out.
    """
    with importing():
        from contextures.encoders.pretrained import check_can_carry
        from contextures.encoders.resources import resources
        from contextures.store.checkpoints import checkpoint_folder, clearing_checkpoints
        from contextures.store.runs import check_run
        from contextures.workflows import fit_file

    check_run(out, with_model=True, overwrite=overwrite)
    file = source.file(
        data, scheduler=scheduler, forward=forward, guess=guess, **pretrained.arguments()
    )
    if fill:
        check_fill_beside(out, file, target, fill)
    if carry_model:
        with resources(**run.resources()):
            check_can_carry(file.model)
    with _offering_to_resume(checkpoint_folder(out)), clearing_checkpoints():
        result = fit_file(
            file,
            target,
            task=task,
            group=group,
            by=by,
            known_before=known_before,
            metric=metric,
            keep=keep,
            contexts=context,
            n_components=dim,
            probe=probe,
            raw=raw,
            fine_tune=fine_tune,
            time_limit=time_limit,
            checkpoints=checkpoint_folder(out),
            resume=resume,
            solver=train.solver(solver),
            scale=source.scale,
            random_state=run.seed,
            **run.resources(),
        )
        if _is_first_rank():
            save_and_fill(result, lambda: result.save(out, overwrite, review, carry_model), fill)
            _print_summary(result.exact, out, run.json)
            print_filled(result.exact, fill, run.json)
            _print_next_steps(result.exact, run.json)
    for notice in result.summary["notices"]:
        if notice["code"] == Code.TRAINING_FAILED:
            raise TrainingFailed(notice["text"])


def demo(
    *, out: Output = Path("demo-run"), overwrite: Flag = False, run: RunOptions = RunOptions()
) -> None:
    """Run the main job on scikit-learn's 1,797 handwritten digits, with 100 of them labelled.

    Args:
        out: The folder for the model, the report and digits.csv.
        overwrite: Replace an existing run.
    """
    from contextures.store.runs import check_run
    from contextures.workflows.demo import DATA_FILE, run_demo

    check_run(out, with_model=True, overwrite=overwrite)
    with calling(_fit_like_demo(out / DATA_FILE, out)):
        result = run_demo(run.seed, **run.resources())
        result.save(out, overwrite)
    summary = result.exact
    _print_summary(summary, out, run.json)
    if not run.json:
        n_hidden = summary["rows"] - summary["labelled"]
        accuracy = summary["hidden_accuracy"]
        print(f"On the {n_hidden:,} digits whose labels were hidden, {accuracy:.1%} are right.")
        print(
            "With only {labels} labels, {random:.1%} of new digits are right if they are drawn at "
            "random, and {chosen:.1%} if suggest chooses them.".format(**summary["loop"])
        )
    _print_next_steps(summary, run.json)


@contextmanager
def _offering_to_resume(checkpoints: Path) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt as interruption:
        if checkpoints.exists():
            interruption.add_note(retry("To go on from where it stopped", resume=True))
        raise


def _fit_like_demo(data: Path, out: Path) -> ShellCall:
    """Return the command that fits the demo's model from its saved data, for advice to repeat."""
    typed = current_call()
    assert isinstance(typed, ShellCall)
    fitting = replace(typed, command="fit", paths=(str(data),))
    return fitting.with_changes({"target": "digit", "scale": False, "out": out, "overwrite": None})


def _is_first_rank() -> bool:
    """Under torchrun, only the first process writes and prints."""
    return os.environ.get("RANK", "0") == "0" or os.environ.get("WORLD_SIZE", "1") == "1"


def _print_summary(summary: dict[str, Any], out: Path, json: bool) -> None:
    from contextures.report import guesses
    from contextures.report.fine_tuning import fine_tuning_text
    from contextures.report.questions import headlines
    from contextures.report.words import (
        METHODS,
        basis_text,
        ranking_table,
        retention_text,
        score_table,
        shortcut_text,
        undermining,
    )
    from contextures.store.runs import REPORT

    if json:
        print_json(summary)
        return
    for finding in undermining(summary):
        print(wrapped(f"Before you trust the score: {finding}", WIDTH), end="\n\n")
    print_shares(summary, at_top=True)
    if summary["saved"] in ("linear", "trees"):
        print("All but the two verdicts and the table of scores is about the saved baseline.\n")
    if basis := basis_text(summary):
        print(textwrap.fill(basis, WIDTH, break_on_hyphens=False), end="\n\n")
    if summary["evaluation"]:
        print_answers({key: summary["overview"][key] for key in ("good", "sure")})
    print_answers(summary["answers"])
    if summary["evaluation"]:
        print_table(*score_table(summary))
        print("", *map(" ".join, headlines(summary).values()), sep="\n")
    elif not summary["task"]:
        print_table(*ranking_table(summary["contexts"]))
    if summary["guesses"]:
        print(f"\n{textwrap.fill(guesses.in_words(summary), WIDTH)}")
    print_shares(summary, at_top=False)
    if summary["kept"]:
        print(f"\nIt keeps {retention_text(summary['kept'])[0]}")
    if summary["group_shortcut"]:
        print(f"\n{textwrap.fill(shortcut_text(summary), WIDTH)}")
    if summary["fine_tuning"]:
        print(f"\n{textwrap.fill(fine_tuning_text(summary['fine_tuning']), WIDTH)}")
    if summary["training"]:
        print(f"\nWhat next? {summary['training']['next_step']}")
    width = counted(summary["n_components"], "component")
    print(f"\nThe encoder is {summary['context']}, with {width}.")
    saved = (
        METHODS[summary["saved"]].lower() if summary["saved"] in ("linear", "trees") else "model"
    )
    print(f"Saved the {saved} in {out}. Open {out / REPORT} for the report.")


def _print_next_steps(summary: dict[str, Any], json: bool) -> None:
    if not json and summary["overview"] and (steps := summary["overview"]["next"]):
        print("\nWhat next?", *(wrapped(step, WIDTH, "  ") for step in steps), sep="\n")
