"""The commands of the labelling loop: suggest and label."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from contextures.cli.options import (
    DataOptions,
    Flag,
    Output,
    PretrainedOptions,
    RunOptions,
    TaskName,
)
from contextures.cli.terminal import print_json, print_warnings
from contextures.runtime.advice import (
    also,
    next_step,
    rerun,
    unused_name,
)
from contextures.runtime.errors import counted


def suggest(
    data: Path,
    /,
    *,
    out: Output,
    n: Annotated[int, Parameter(name=("-n", "--rows"))] = 20,
    target: str | None = None,
    goal: Literal["model", "count"] = "model",
    check: float = 0.2,
    task: TaskName | None = None,
    find: str | None = None,
    recall: float | None = None,
    like: str | None = None,
    found: Path | None = None,
    guess: str | None = None,
    scheduler: str | None = None,
    source: DataOptions = DataOptions(),
    pretrained: PretrainedOptions = PretrainedOptions(),
    run: RunOptions = RunOptions(),
) -> None:
    """Name the next rows to label, in a file to fill in with a spreadsheet.

    Args:
        data: A table, a matrix, or a folder of images or recordings.
        out: A new .csv, .tsv or .parquet file. Once it is filled in, pass it as --labels.
        n: How many rows to name.
        target: The column of labels, which need not exist yet. By default it is "label".
        goal: A good model, or a count of the classes, for which each row has a known chance.
        check: The share of the rows to draw at random. The report's test rests on those.
        task: By default text is classes, and for whole numbers the rows say if they are amounts.
        find: A class. Name its likeliest rows, and say how many are left and when to stop.
        recall: The share of that class to find before stopping. By default it is 0.95.
        like: A few words like the texts to find.
        found: A file for the rows found so far, as they came: .ris, .csv, .parquet or .xlsx.
        guess: A column of cheap labels, as for fit. It guides the choice, and is not shown.
        scheduler: As for fit.
    """
    from contextures.choosing.basis import Basis, basis_in_words
    from contextures.data.labels.picks import chances_of
    from contextures.data.labels.sheets import PICK_COLUMN
    from contextures.workflows import suggest_file

    sheet = suggest_file(
        source.file(data, scheduler=scheduler, guess=guess, **pretrained.arguments()),
        out,
        target,
        n=n,
        goal=goal,
        check=check,
        task=task,
        find=find,
        recall=recall,
        like=like,
        found=found,
        scale=source.scale,
        random_state=run.seed,
        **run.resources(),
    )
    n_random = int((chances_of(sheet[PICK_COLUMN]) > 0).sum())
    basis = sheet.attrs["rests_on"]
    in_words = sheet.attrs.pop("in_words", None)
    if run.json:
        written = str(out) if len(sheet) else None
        print_json({"rows": len(sheet), "random": n_random, **sheet.attrs, "out": written})
        return
    if in_words:
        print(in_words)
    if found and sheet.attrs["found"]:
        print(f"Wrote {counted(sheet.attrs['found'], 'found row')} to {found}.")
    elif found:
        print(f"Nothing is found yet, so {found} has no rows.")
    if sheet.empty:
        return
    if sheet.attrs.get("stop"):
        print(f"If you want to read on, {out} has the next {counted(len(sheet), 'row')}.")
        if not found:
            suffix = ".ris" if data.suffix.lower() == ".ris" else ".csv"
            print(rerun("To write the found rows", found=unused_name(Path("found" + suffix))))
        return
    is_blind = bool(find) and not (sheet.attrs["found"] or like)
    how = f"{n_random:,} of them drawn at random"
    if find:
        how = "to look for a first find" if is_blind else "the likeliest first"
    print(f"Wrote {counted(len(sheet), 'row')} to {out}, {how}.")
    if basis or (n_random < len(sheet) and not is_blind):
        print(basis_in_words([Basis(**each) for each in basis]))
    answered = {"labels": also(out), "target": sheet.columns[-1]}
    print(f"Fill in its column {sheet.columns[-1]!r}.{_how_to_answer(source.tags, find)}")
    print(rerun("Then, for more rows to label", **answered))
    if not find:  # no row of a search can test a model
        print(next_step("Or, to fit a model and test it", "fit", **answered))


def _how_to_answer(separator: str | None, find: str | None) -> str:
    """Say what to write where a blank, which is a skip, would be the natural answer."""
    from contextures.targets.tags import joined

    if separator is not None:
        how = f"Join tags by {separator!r}, and write {joined((), separator)!r} for none"
    elif find:
        how = f"Write {find!r}, or another label for the other rows"
    else:
        return ""
    return f" {how}. A blank counts as skipped."


def label(
    data: Path,
    /,
    *,
    target: str,
    classes: str | None = None,
    goal: Literal["model", "count"] = "model",
    find: str | None = None,
    recall: float | None = None,
    like: str | None = None,
    port: int = 0,
    check: float = 0.2,
    task: TaskName | None = None,
    guess: str | None = None,
    out: Annotated[Path | None, Parameter(name=("--out", "-o"))] = None,
    overwrite: Flag = False,
    fine_tune: bool | None = None,
    source: DataOptions = DataOptions(),
    pretrained: PretrainedOptions = PretrainedOptions(),
    run: RunOptions = RunOptions(),
) -> None:
    """Label rows on a local web page. The answers go to the last file of --labels.

    Args:
        data: A table, a matrix, or a folder of images or recordings.
        target: The column of labels, which need not exist yet.
        classes: The classes in the order of their keys, as A,B,C or a file with one on each line.
        goal: A good model, or a count of the classes, for which each row has a known chance.
        find: A class. Offer its likeliest rows, and say how many are left and when to stop.
        recall: The share of that class to find before stopping. By default it is 0.95.
        like: A few words like the texts to find.
        port: The port to listen on. By default the last one of these answers, or any free one.
        check: The share of the rows to draw at random. The report's test rests on those.
        task: By default text is classes, and for whole numbers the rows say if they are amounts.
        guess: A column of cheap labels, as for fit. It guides the choice, and is not shown.
        out: The folder for the model and its report. By default it is beside the answers.
        overwrite: Let the page replace a model there that it did not save itself.
        fine_tune: As for fit, which the page's buttons run.
    """
    from contextures.labelling import LabellingPage

    with LabellingPage(
        source.file(data, guess=guess, **pretrained.arguments()),
        target,
        classes=classes,
        goal=goal,
        find=find,
        recall=recall,
        like=like,
        port=port,
        check=check,
        task=task,
        out=out,
        overwrite=overwrite,
        fine_tune=fine_tune,
        scale=source.scale,
        random_state=run.seed,
        **run.resources(),
    ) as page:
        print_warnings()
        if run.json:
            print_json({"address": page.address})
        else:
            print(f"Open {page.address}")
            print(f"Each answer is saved in {source.labels[-1]}. Press Ctrl-C to stop.")
        sys.stdout.flush()
        with suppress(KeyboardInterrupt):  # it is the ordinary way to stop
            print(page.wait_for_model(), file=sys.stderr)
            print_warnings()
            page.wait()
    if not run.json and source.labels[-1].exists():
        print(rerun("To go on labelling"))
        print(next_step("To fit a model to the answers, and test it", "fit"))
