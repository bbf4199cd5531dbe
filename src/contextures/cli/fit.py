"""contextures fit"""

import math
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from contextures.cli.options import (
    DataOptions,
    Flag,
    Output,
    Repeated,
    RunOptions,
    TaskName,
    on_cluster,
)
from contextures.cli.pretrained import PretrainedOptions
from contextures.cli.runs import REPORT, check_run, write_run
from contextures.cli.terminal import as_json, notices, print_answers, print_table
from contextures.cli.training import (
    TrainingFailed,
    TrainOptions,
    checkpoint_folder,
    is_first_rank,
    remove_checkpoints,
)
from contextures.runtime.checks import check_count, check_positive
from contextures.runtime.errors import InputError

if TYPE_CHECKING:
    from contextures.estimators.jobs import Outcome


def fit(
    data: Path,
    /,
    *,
    out: Output,
    target: str | None = None,
    task: TaskName | None = None,
    group: str | None = None,
    metric: str | None = None,
    context: Repeated = (),
    dim: int | None = None,
    probe: Literal["auto", "polynomial", "inverse_laplacian", "truncated"] = "auto",
    raw: bool = True,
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
        task: By default, text and up to 20 whole numbers that repeat are classes.
        group: A column, such as a customer, whose rows are held out together.
        metric: What the report judges by: accuracy, balanced_accuracy, average_precision,
            roc_auc, rmse or mae.
        context: A context to try, such as neighbors:k=30. Repeat it for several.
        dim: The number of components that transform gives. By default it is chosen.
        probe: The kind of probe on a contexture.
        raw: Whether models of the raw columns may join the mix.
        solver: auto, dense, iterative, landmarks or neural.
        time_limit: Seconds to aim for.
        scheduler: The address of a Dask scheduler, or "local". DATA must then be Parquet files or
            a .npy file that the workers can open.
        overwrite: Replace an existing run.
        resume: Go on from the checkpoint that an interrupted network left beside --out.
    """
    from contextures.estimators.jobs import Job, fit_encoder, fit_predictor
    from contextures.estimators.views import Clock
    from contextures.prepare.targets import read_target

    clock = Clock(math.inf if time_limit is None else check_positive("--time-limit", time_limit))
    check_run(out, overwrite, holds_model=True)
    if resume and not checkpoint_folder(out).exists():
        raise InputError("There is no checkpoint to resume from. Run again without --resume.")
    if dim is not None:
        check_count("--dim", dim, 1, 4096)
    if target is None and (task or metric):
        raise InputError("--task and --metric need --target.")
    shared = {"scale": source.scale, "random_state": run.seed, **run.resources()}
    with on_cluster(scheduler):
        if pretrained != PretrainedOptions():
            if scheduler:
                raise InputError("--model does not run on a cluster. Run embed first.")
            embedding = pretrained.embedder(data, run, checkpoint_folder(out), True)
            cluster, dataset = None, embedding.dataset(data, source, target, group)
        elif scheduler is None:
            cluster, dataset = None, source.dataset(data, target, group)
        else:
            from contextures.cli.cluster import cluster_dataset

            cluster, dataset = cluster_dataset(data, source, target, group)
        contexts = source.contexts(context, dataset)
        X = source.rows(dataset, contexts, group)
        seconds = time_limit and max(clock.left() * (0.6 if target else 0.85), 1e-3)
        shared["solver"] = train.solver(solver, X, contexts, out, seconds, resume)
        job = Job(contexts, dim, clock, shared, cluster)
        if target is None:
            outcome = fit_encoder(job, X)
        else:
            y, classify = read_target(dataset.named[target], target, task)
            groups = dataset.groups(group)
            settings = {"probe": probe, "raw": raw}
            outcome = fit_predictor(job, X, y, classify, groups, metric, **settings)
    outcome.model._id_column = source.id
    if is_first_rank():
        finish(outcome, out, run.json, {"data": data.name, "target": target, "group": group})
        remove_checkpoints(out)
    training = outcome.details["training"]
    if training and training["status"] != "trained":
        raise TrainingFailed(
            next(n for n in notices() if n.startswith(f"Training {training['status']}"))
        )


def finish(
    outcome: "Outcome",
    out: Path,
    json: bool,
    about: dict[str, Any],
    more: Callable[[Path], None] | None = None,
) -> None:
    """Write the run, and print its summary."""
    from contextures.io.saved import write_model
    from contextures.report.pages import page
    from contextures.report.summary import fit_summary
    from contextures.report.words import ranking_table, score_table, shortcut_text

    summary = fit_summary(outcome, about, notices())

    def write(folder: Path) -> None:
        write_model(outcome.model, folder)
        if more:
            more(folder)

    write_run(out, summary, page("fit", summary, picture=outcome.picture), write)
    if json:
        print(as_json(summary))
        return
    print_answers(summary["answers"])
    if summary["evaluation"]:
        print_table(*score_table(summary))
    elif not summary["target"]:
        print_table(*ranking_table(summary["contexts"]))
    if summary["group_shortcut"]:
        print(f"\n{textwrap.fill(shortcut_text(summary), 96)}")
    if summary["training"]:
        print(f"\nWhat next? {summary['training']['next_step']}")
    print(f"\nThe encoder is {summary['context']}, with {summary['n_components']} components.")
    print(f"Saved the model in {out}. Open {out / REPORT} for the report.")
