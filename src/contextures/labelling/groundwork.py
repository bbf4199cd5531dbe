"""What the page does in the background, once, so that no row waits for it.

It makes the goal, which embeds the goal's pool, and finds the groups. Then it embeds the final
fit's other rows, and all the rest once the user searches by likeness.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

import numpy as np

from contextures.choosing.goal import Goal
from contextures.choosing.pool import Pool
from contextures.encoders.on_demand import EmbeddedOnDemand, embeds_on_demand
from contextures.labelling.adviser import Adviser
from contextures.labelling.grouping import FoundGroups, Grouping
from contextures.labelling.likeness import LikenessRanker
from contextures.labelling.progress import Progress
from contextures.labelling.threads import Threads
from contextures.runtime.clock import now
from contextures.runtime.deadline import stop_if_late
from contextures.runtime.errors import InputError
from contextures.runtime.notices import Notice, holding, merged
from contextures.runtime.progress import listening, stage
from contextures.runtime.resources import current, using
from contextures.runtime.types import Array
from contextures.workflows.unlabelled import RowsToLabel

# The other rows go in blocks of about this long. A refit or a fit waits for the one in hand.
_BLOCK_SECONDS = 1.0
_FIRST_BLOCK_ROWS = 8
_WAITING_SECONDS = 0.1
_MEANWHILE = "Until that is mended, every row is drawn at random. Your answers are saved as usual."


class Groundwork:
    """`is_over` is set once the adviser has its goal, or once there is a `failure` to make it.

    `notices` are those of making the goal. Later it has `groups`, or says `why_no_groups`.
    """

    def __init__(
        self,
        rows: RowsToLabel,
        answered: Array,
        adviser: Adviser,
        grouping: Grouping,
        threads: Threads,
        resources: Callable[[], AbstractContextManager[None]],
    ) -> None:
        self.rows = rows
        self.answered = answered
        self.adviser = adviser
        self.grouping = grouping
        self.resources = resources
        self.progress = Progress()
        self.is_over = threading.Event()
        self.failure: InputError | None = None
        self.notices: list[Notice] = []
        self.likeness: LikenessRanker | None = None
        self.groups: FoundGroups | None = None
        self.why_no_groups = ""
        self._has_searched = threading.Event()
        self._stop = threads.stopping
        self._turn_to_embed = threading.Lock()
        self._is_fit_waiting = False

    @property
    def problem(self) -> str:
        return "" if self.failure is None else f"{self.failure}\n{_MEANWHILE}"

    @contextmanager
    def giving_way(self) -> Iterator[None]:
        """Embed nothing during the work inside, which then finds all that was embedded before."""
        self._is_fit_waiting = True
        try:
            with self._turn_to_embed:
                yield
        finally:
            self._is_fit_waiting = False

    @contextmanager
    def searching(self) -> Iterator[LikenessRanker]:
        """Rows that need no pretrained model are taken in by the first search."""
        if self.likeness is None:
            raise InputError(
                self.problem or "The model is not ready yet. Search by words until it is."
            )
        self._has_searched.set()
        with self.resources(), holding():
            if not self._embeds():
                self.likeness.add(self.likeness.missing())
            yield self.likeness

    def run(self) -> None:
        with listening(self.progress):
            goal = self._goal()
            self.rows.keys.survey()
            if goal is None:
                self.why_no_groups = "The groups need the model, which has failed."
                return
            self._find_groups()
            if self._embeds():
                # The fit meets any fault with these rows again, and says what it is.
                with self.resources(), holding(), suppress(InputError):
                    self._embed_the_rest(goal.pool)

    def _embeds(self) -> bool:
        return embeds_on_demand(self.rows.data)

    def _find_groups(self) -> None:
        assert self.likeness is not None
        # This one stands if an error of our own ends the thread, with a traceback.
        failure = "The terminal says why."
        try:
            with self.resources(), holding():
                drawn = self.grouping.drawn
                if self._embeds():
                    self._embed_all(
                        np.intersect1d(drawn, self.likeness.missing()), "for the groups"
                    )
                with stage("Finding groups"), listening(None):
                    # They are all embedded by now, so this need not wait for the end of a fit.
                    self.groups = self.grouping.find(self.rows.data.plain_part(drawn))
        except (InputError, OSError, MemoryError, np.linalg.LinAlgError) as error:
            failure = str(error)
        finally:
            if self.groups is None:
                self.why_no_groups = f"The groups could not be worked out. {failure}"

    def _embed_the_rest(self, pool: Pool) -> None:
        data, likeness = self.rows.data, self.likeness
        assert isinstance(data, EmbeddedOnDemand) and likeness is not None
        needed = data.rows_of_a_fit(np.delete(pool.rows, pool.order))
        self._embed_all(np.intersect1d(needed, likeness.missing()), "for the fit")
        while not self._has_searched.wait(_WAITING_SECONDS):
            stop_if_late()
        self._embed_all(likeness.missing(), "for the search")

    def _goal(self) -> Goal | None:
        # This one stands if an error of our own ends the thread, with a traceback.
        failure: InputError | None = InputError("The model has failed. The terminal says why.")
        try:
            with self.resources(), holding() as notices, stage("Preparing to choose rows"):
                with self._turn_to_embed:
                    goal = self.adviser.make_goal(self.answered)
                    likeness = LikenessRanker(goal.pool, self.rows.data)
                with listening(None):  # its many short stages would only flicker
                    self.adviser.start(goal)
                if self._embeds():
                    likeness.add_pool()
            self.likeness = likeness
            self.notices, failure = merged(notices), None
            return goal
        except InputError as error:
            failure = error
        except (OSError, MemoryError, np.linalg.LinAlgError) as error:
            failure = InputError(f"The rows could not be prepared. {error}")
        finally:
            self.failure = None if self._stop.is_set() else failure
            self.is_over.set()
        return None

    def _embed_all(self, rows: Array, purpose: str) -> None:
        """Work on half of the cores, and only while the adviser rests."""
        assert self.likeness is not None
        size = _FIRST_BLOCK_ROWS
        with (
            stage(f"Embedding more rows, {purpose}", len(rows)) as advance,
            listening(None),
            using(n_jobs=max(1, current().threads // 2)),
        ):
            while len(rows):
                self._wait_for_a_lull()
                block, rows = rows[:size], rows[size:]
                with self._turn_to_embed:
                    start = now()
                    self.likeness.add(block)
                    is_quick = now() - start < _BLOCK_SECONDS
                size = 2 * size if is_quick else max(1, size // 2)
                for _ in block:
                    advance()

    def _wait_for_a_lull(self) -> None:
        stop_if_late()
        while self.adviser.is_busy or self._is_fit_waiting:
            self._stop.wait(_WAITING_SECONDS)
            stop_if_late()
