"""Rows that go through their pretrained models only when some of them are asked for."""

from abc import abstractmethod
from dataclasses import replace
from functools import cached_property

import numpy as np

from contextures.data.columns.table import Table
from contextures.data.input import Input
from contextures.data.pretrained.embedding import with_vectors
from contextures.data.sequences.input import RecordingInput, SequenceInput
from contextures.data.sequences.recordings import Recordings
from contextures.data.table.input import TableInput
from contextures.encoders.auto_model import with_models_fetched
from contextures.encoders.large_piles import Allowance, affordable_part
from contextures.encoders.pretrained import has_embedders
from contextures.runtime.notices import holding
from contextures.runtime.types import Array


class EmbeddedOnDemand(Input):
    """Its `plain_part` has vectors. Nothing is downloaded or embedded before one is taken."""

    @property
    @abstractmethod
    def fetched(self) -> Table:
        """The rows, with those of their embedders that can be had."""

    @abstractmethod
    def without_vectors(self) -> Input | None:
        """Return the rows as they are read without a model, or None if they need one."""

    def plain_part(self, rows: Array) -> Input:
        return TableInput(with_vectors(self.fetched[rows]))

    def rows_of_a_fit(self, labelled: Array) -> Array:
        """Return the rows that a fit without a time limit would embed, given these labels."""
        is_labelled = np.isin(np.arange(len(self)), labelled)
        with holding():  # the fit says what it leaves out
            drawn = affordable_part(self.fetched, Allowance(), is_labelled).drawn
        return np.arange(len(self)) if drawn is None else drawn.positions


class _TableOnDemand(EmbeddedOnDemand, TableInput):
    @cached_property
    def fetched(self) -> Table:
        return with_models_fetched(self.rows)

    def without_vectors(self) -> Input | None:
        if any(embedder.files for embedder in self.rows.embedders.values()):
            return None
        as_texts = dict.fromkeys(self.rows.embedders, "text")
        return TableInput(replace(self.rows, embedders={}).with_kinds(as_texts))


class _RecordingsOnDemand(EmbeddedOnDemand, SequenceInput):
    def __init__(self, recordings: Recordings) -> None:
        super().__init__(recordings.without_model())
        self._listed = recordings.listed

    @cached_property
    def fetched(self) -> Table:
        return with_models_fetched(self._listed)

    def without_vectors(self) -> Input:
        return SequenceInput(self.rows)

    def plain_part(self, rows: Array) -> Input:
        if self.fetched.embedders:
            return super().plain_part(rows)
        return self.without_vectors().plain_part(rows)


def on_demand(data: Input) -> Input:
    """Take an input whose embedders are decided. One without any is returned as it is."""
    if isinstance(data, RecordingInput):
        return _RecordingsOnDemand(data.rows)
    return _TableOnDemand(data.rows) if has_embedders(data) else data


def embeds_on_demand(data: Input) -> bool:
    """Say whether rows go through a pretrained model. The first call may download it."""
    return isinstance(data, EmbeddedOnDemand) and bool(data.fetched.embedders)
