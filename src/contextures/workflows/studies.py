"""The jobs that study a file and fit no model: score, size, audit and compare."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from contextures import diagnostics
from contextures.core.solver import Solver
from contextures.data.as_embedding import columns_beside_embedding, embedding_of, read_factor
from contextures.data.dataset import Wanted
from contextures.data.files.data_file import DataPath, as_data_file
from contextures.data.files.side import read_embeddings
from contextures.diagnostics import composition
from contextures.diagnostics.size import recommend_size
from contextures.encoders.large_piles import Allowance
from contextures.encoders.pretrained import embedded_dataset
from contextures.encoders.resources import resources
from contextures.encoders.specs import format_spec, swept
from contextures.evaluation.ranking import score_contexts
from contextures.report.summary import notice_records
from contextures.runtime.advice import (
    also,
    calling,
    current_call,
    in_lines,
    next_step,
    rerun,
)
from contextures.runtime.advice.python import advising
from contextures.runtime.budget import Budget
from contextures.runtime.checks import check_count
from contextures.runtime.errors import InputError, argument
from contextures.runtime.notices import recording
from contextures.runtime.privacy import private_as
from contextures.runtime.resources import using
from contextures.runtime.seeds import RandomState, as_seed
from contextures.workflows.reading import (
    built_contexts,
    labels_of,
    open_source,
    read_dataset,
    read_for_contexts,
)
from contextures.workflows.results import Result


@advising("score")
def score_file(
    data: DataPath,
    contexts: Sequence[Any] = (),
    *,
    sweeps: Sequence[Any] = (),
    target: str | None = None,
    task: str | None = None,
    group: str | None = None,
    solver: str | Solver = "auto",
    **options: Any,
) -> Result:
    """Rank contexts on a file. This is the command `score`.

    Parameters
    ----------
    data : DataFile, str or path
        The data.
    contexts : list of Context or str
        The contexts to rank, or their SPECs.
    sweeps : list of Context or str
        Contexts to rank at each of their usual strengths.
    target, task, group
        As for `fit_file`.
    solver, **options
        As for `score_contexts`.

    Returns
    -------
    Result
    """
    if task and target is None:
        raise InputError(f"{argument('task')} needs {argument('target')}.")
    data = as_data_file(data)
    with recording() as notices, private_as(*data.sources):
        built = built_contexts([*contexts, *sweeps], solver)
        source = open_source(data, built, solver)
        with source.connected():
            allowance = Allowance(Budget.of(options.get("time_limit")), built)
            embed = partial(embedded_dataset, allowance=allowance, target=target)
            with resources(
                options.get("device", "cpu"), options.get("memory"), options.get("n_jobs")
            ):
                dataset = read_for_contexts(source, Wanted(target, task=task), group, built, embed)
            names = [each if isinstance(each, str) else format_spec(each) for each in contexts]
            named = dict(zip(names, built, strict=False))
            for context in built[len(names) :]:
                named |= {format_spec(variant): variant for variant in swept(context)}
            y, classify = labels_of(dataset, target, task, group) if target else (None, None)
            groups = dataset.groups(group)
            ranking = score_contexts(
                dataset.X,
                named,
                y,
                classify=classify,
                groups=groups,
                solver=solver,
                pretrained=None,
                **options,
            )
        summary = {"data": source.path.name, "target": target, **asdict(ranking)}
        summary["next_step"] = _after_score(ranking.recommended, [] if sweeps else built)
        return Result("score", summary | notice_records(notices))


def _after_score(recommended: str | None, unswept: Sequence[Any]) -> str:
    """Say what to run next. `unswept` are the contexts that the user named one by one."""
    if recommended:
        return next_step("To learn from it", "fit", contexts=[recommended])
    sweeps = [format_spec(each) for each in unswept if getattr(each, "sweep", ())]
    if sweeps:
        return rerun("To try other strengths", contexts=None, sweeps=sweeps)
    return rerun("To rank the usual contexts", contexts=None, sweeps=None) if unswept else ""


@advising("size")
def size_file(
    data: DataPath,
    target: str,
    *,
    task: str | None = None,
    group: str | None = None,
    scale: bool | None = None,
    memory: float | str | None = None,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
) -> Result:
    """Say how many dimensions of a file's embedding to keep. This is the command `size`.

    Parameters
    ----------
    data : DataFile, str or path
        A matrix, or a table of embeddings.
    target, task, group
        As for `fit_file`.
    scale : bool, optional
        Whether to standardise the columns first.
    memory, n_jobs, random_state
        As for `ContextEncoder`.

    Returns
    -------
    Result
    """
    from contextures.report.size import answers  # plotting is slow to import

    seed = as_seed(random_state)
    data = as_data_file(data)
    with recording() as notices, private_as(*data.sources), using(n_jobs, memory):
        source = open_source(replace(data, model=None))  # it is an embedding already
        dataset = read_dataset(source, Wanted(target, [group], task))
        y, classify = labels_of(dataset, target, task, group)
        X = embedding_of(dataset.X, source.path, scale)
        advice = recommend_size(X, y, classify, groups=dataset.groups(group), random_state=seed)
        summary = {"data": source.path.name, "target": target, **asdict(advice)}
        others = columns_beside_embedding(dataset.X)
        summary["next_step"] = _after_size(advice.recommended, others, bool(scale))
        return Result("size", summary | {"answers": answers(summary)} | notice_records(notices))


def _after_size(n_components: int, others: Sequence[str], scale: bool) -> str:
    """Say how to make the principal components. The `others` columns are no part of them."""
    fitting = next_step(
        "To learn those components",
        "fit",
        contexts=["linear"],
        n_components=n_components,
        scale=scale,
        **({"drop": also(*others)} if others else {}),
    )
    with calling(current_call().followed_by("fit")):
        return in_lines(fitting, next_step("Then, to write them for each row", "transform"))


@advising("audit")
def audit_file(
    data: DataPath,
    factors: Sequence[str],
    *,
    k: int | None = None,
    mlp: bool = True,
    scale: bool | None = None,
    memory: float | str | None = None,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
) -> Result:
    """Test a file's embedding on unseen combinations of factors. This is the command `audit`.

    Parameters
    ----------
    data : DataFile, str or path
        A matrix, or a table of embeddings.
    factors : list of str
        Two or more columns. An empty cell is a missing label.
    k, mlp
        As for `diagnostics.composition.audit`.
    scale, memory, n_jobs, random_state
        As for `size_file`.

    Returns
    -------
    Result
    """
    from contextures.report.audit import answers  # plotting is slow to import

    if len({name.casefold() for name in factors}) < max(len(factors), 2):
        raise InputError(
            f"{argument('factors')} needs two or more different columns, not {list(factors)}."
        )
    seed = as_seed(random_state)
    data = as_data_file(data)
    with recording() as notices, private_as(*data.sources), using(n_jobs, memory):
        source = open_source(replace(data, model=None))  # it is an embedding already
        dataset = read_dataset(source, Wanted(others=factors))
        columns = dataset.named.items()
        known = {name: read_factor(column.cells, column.conventions) for name, column in columns}
        embedding = embedding_of(dataset.X, source.path, scale)
        audit = composition.audit(embedding, known, k=k, mlp=mlp, random_state=seed)
        summary = {"data": source.path.name, **asdict(audit)}
        return Result("audit", summary | {"answers": answers(summary)} | notice_records(notices))


@advising("compare")
def compare_files(
    first: DataPath,
    second: Any,
    *,
    n_neighbors: int = 10,
    memory: float | str | None = None,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
) -> Result:
    """Measure how alike two files' embeddings of the same rows are. This is the command `compare`.

    Parameters
    ----------
    first : DataFile, str or path
        A matrix, or a table of numbers. Its options hold for both files.
    second : str or path
        Another, joined on the first's `id` or else by row order.
    n_neighbors : int
        The k of mutual k nearest neighbours.
    memory, n_jobs, random_state
        As for `ContextEncoder`.

    Returns
    -------
    Result
    """
    first = as_data_file(first)
    paths = [first.location, Path(second)]
    seed = as_seed(random_state)
    with recording() as notices, private_as(*paths), using(n_jobs, memory):
        A, B = read_embeddings(paths, first.reading, first.id, first.drop)
        k = check_count(argument("n_neighbors"), n_neighbors, 1, max(1, A.shape[0] - 1))
        alignment = diagnostics.compare(A, B, k, seed)
        summary = {"first": paths[0].name, "second": paths[1].name, **asdict(alignment)}
        return Result("compare", summary | notice_records(notices))
