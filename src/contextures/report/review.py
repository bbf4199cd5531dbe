"""The rows that a person should look at: suspect labels, unsure rows, and typical ones."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.cluster.vq import kmeans2

from contextures.data.input import Input
from contextures.data.views import RowView
from contextures.encoders.thinning import spread_rows
from contextures.evaluation.examination import Examination
from contextures.predictors.stages import Fit
from contextures.report.wordings import WORDINGS, Wording
from contextures.report.words import AmountWriter
from contextures.runtime.types import Array

_MOST_SUSPECTS = 200  # each card may hold an image or a recording
_UNSURE_ROWS = 12
_TYPICAL_ROWS = 4  # of each class or cluster
_CLUSTERS = 8
_LOOKED_AT_ROWS = 2000


@dataclass(frozen=True)
class Card:
    """An input row by its place here and its `position` in the data, and what to say of it."""

    row: int
    position: int
    view: RowView
    remark: str = ""


@dataclass(frozen=True)
class Section:
    """Cards in groups, each under its heading, which may be empty."""

    title: str
    explanation: str
    groups: dict[str, list[Card]]


@dataclass(frozen=True)
class Review:
    """`columns` lists a table's columns by their importance, where that is known."""

    sections: list[Section]
    ids: pd.Series | None = None
    columns: tuple[str, ...] = ()

    def name_of(self, card: Card) -> str:
        if self.ids is None:
            return f"row {card.position}"
        return f"{self.ids.name} {self.ids.iloc[card.row]}"


def review_of_fit(fit: Fit, examination: Examination | None, unit: str | None) -> Review:
    model, problem = fit.model, fit.problem
    assert model.familiarity is not None
    data = problem.data
    rows = problem.unlabelled(_LOOKED_AT_ROWS)
    are_unlabelled = len(rows) > 0
    if not are_unlabelled:
        rows = spread_rows(len(data), _LOOKED_AT_ROWS)
    prepared = problem.prepared(fit.scaling, rows)
    outputs = fit.with_own_guesses(model.function(prepared), rows)
    target = model.target
    wording = WORDINGS[target.task](AmountWriter(target.decimals, unit))
    sections = _suspects(data, examination, wording) if examination else []
    are_unfamiliar = model.familiarity.are_unfamiliar(prepared)
    unsure = wording.unsure(outputs, are_unfamiliar, are_unlabelled)
    if len(unsure):
        shown = unsure[:_UNSURE_ROWS]
        remarks = [wording.of_unsure(target, each) for each in outputs[shown]]
        explanation = wording.why_unsure
        if len(shown) < len(unsure):
            explanation += f" Only the first {len(shown)} are shown."
        cards = _cards(data, rows[shown], remarks)
        sections.append(Section("Unsure rows", explanation, {"": cards}))
    members = wording.answered_alike(target, outputs)
    sections.append(_typical(data, rows, members, model.encoder.function_(prepared)))
    importances = examination.sections["importances"] if examination else []
    return Review(sections, fit.examples.ids, tuple(each["column"] for each in importances))


def section_of_clusters(data: Input, rows: Array, embedding: Array) -> Section:
    """Show the middle of each cluster, given the `embedding` of some input `rows`."""
    distinct = len(np.unique(embedding, axis=0))
    rng = np.random.default_rng(0)
    _, clusters = kmeans2(embedding, min(_CLUSTERS, distinct), minit="++", rng=rng)
    sizes = np.bincount(clusters)
    groups = {}
    for rank, cluster in enumerate(np.argsort(-sizes)[: np.count_nonzero(sizes)], 1):
        members = np.flatnonzero(clusters == cluster)
        title = f"Cluster {rank}, with {len(members) / len(rows):.0%} of the rows"
        groups[title] = _cards(data, rows[_central(embedding, members)])
    explanation = "The embedding was cut into clusters by k-means. These rows lie in their middles."
    return Section("Typical rows", explanation, groups)


def _cards(data: Input, rows: Array, remarks: list[str] | None = None) -> list[Card]:
    positions = data.positions(rows).tolist()
    fields = zip(
        rows.tolist(), positions, data.views(rows), remarks or [""] * len(rows), strict=True
    )
    return [Card(*each) for each in fields]


def _central(embedding: Array, members: Array) -> Array:
    distances = ((embedding[members] - embedding[members].mean(axis=0)) ** 2).sum(axis=1)
    return members[np.argsort(distances, kind="stable")[:_TYPICAL_ROWS]]


def _suspects(data: Input, examination: Examination, wording: Wording) -> list[Section]:
    """List the labels that the summary sends the user to, and then the other doubted ones."""
    n_outstanding = examination.sections["evaluation"]["n_suspects"]
    outstanding, weaker = np.split(examination.suspects, [n_outstanding])
    listed = partial(_listed, data, examination, wording)
    if len(outstanding):
        explanation = (
            "A model that never saw these labels firmly disagrees with them. Either may be wrong. "
            "Correct any wrong label in your data, and fit again."
        )
    else:
        explanation = "None stands out."
    sections = [listed(outstanding, "Labels to check", explanation)]
    if len(weaker):
        explanation = (
            "The model also doubts these, and the first most. Most are only hard cases, so go on "
            "only while you find mistakes."
        )
        sections.append(listed(weaker, "Weaker suspects", explanation))
    return sections


def _listed(
    data: Input,
    examination: Examination,
    wording: Wording,
    suspects: Array,
    title: str,
    explanation: str,
) -> Section:
    if not len(suspects):
        return Section(title, explanation, {})
    shown = suspects[:_MOST_SUSPECTS]
    if len(shown) < len(suspects):
        explanation += (
            f" These are the first {len(shown):,} of {len(suspects):,}. For the others, sort "
            "the file of held-out rows by its column suspicion."
        )
    labels = examination.held.labels[shown]
    pairs = zip(labels.as_given(), examination.held.of_kept[shown], strict=True)
    remarks = [wording.of_suspect(labels.target, label, outputs) for label, outputs in pairs]
    return Section(title, explanation, {"": _cards(data, labels.rows, remarks)})


def _typical(data: Input, rows: Array, members: dict[str, Array], embedding: Array) -> Section:
    groups = {
        title: _cards(data, rows[_central(embedding, part)]) for title, part in members.items()
    }
    explanation = "These lie in the middle of the rows that get each prediction."
    return Section("Typical rows", explanation, groups)
