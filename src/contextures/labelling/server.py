"""Starting and stopping the page."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from werkzeug.serving import WSGIRequestHandler, make_server

from contextures.choosing.asking import aim_of
from contextures.choosing.basis import basis_in_words
from contextures.data.files.data_file import DataFile
from contextures.data.files.outputs import check_apart
from contextures.data.labels.sheets import check_sheet_suffix
from contextures.encoders.resources import resources
from contextures.labelling.address import LOOPBACK, listen
from contextures.labelling.answers import USUAL_ANSWERS, AnswerFile, locked, read_answers
from contextures.labelling.app import make_app
from contextures.labelling.classes import ClassFile
from contextures.labelling.downloads import Downloads
from contextures.labelling.final_fit import FinalFit, PageRun
from contextures.labelling.given_classes import GivenClasses, read_classes
from contextures.labelling.known import KnownLabels, implied_task
from contextures.labelling.session import Session
from contextures.labelling.threads import Threads
from contextures.predictors.settings import Settings
from contextures.runtime.advice import (
    current_call,
    retry,
    unused_name,
)
from contextures.runtime.advice.python import advising
from contextures.runtime.errors import InputError
from contextures.runtime.notices import announce, recording
from contextures.runtime.privacy import private_as
from contextures.runtime.seeds import RandomState, as_seed
from contextures.store.checkpoints import Claims, checkpoint_folder
from contextures.store.vector_cache import keeping_vectors
from contextures.workflows.reading import open_source
from contextures.workflows.unlabelled import read_to_label

_WAKING_SECONDS = 0.5  # on Windows, Ctrl-C cannot end a wait that has no limit
_POLLING_SECONDS = 0.1  # how soon the server notices its end
# In more rows than these, the first answers are saved before their copies have been looked for.
_MOST_ROWS_TO_WAIT_FOR = 5000


class _QuietHandler(WSGIRequestHandler):
    def log_request(self, *_: Any) -> None:
        """Log nothing, since every address holds the token."""


class LabellingPage:
    """A local web page on which to label rows. This is the command `label`.

    It serves from the moment that it is made until `close`, or the end of a `with` block. Its
    first rows are drawn at random, while the model is prepared in the background.

    Parameters
    ----------
    data : DataFile
        The data. The answers go to the last of its `labels`, which need not exist yet.
    target : str
        The column of labels.
    classes : list of str, dict, str or path, optional
        The classes, in the order of their keys. A dict gives each one's description. Text is a
        list with commas, or else the name of a file with a class on each line.
    port : int
        The port to listen on. With 0, the last one of these answers if it is free, or else any.
    out : str or path, optional
        Where the page's button saves the model. By default it is beside the answers. The button
        replaces a model that it saved itself for these answers.
    overwrite : bool
        Whether it may replace another model in `out` too.
    fine_tune : bool, optional
        As for `workflows.fit_file`, which the button runs.
    goal, find, recall, like, check, task, scale, device, memory, n_jobs, random_state
        As for `workflows.suggest_file`.

    Attributes
    ----------
    address : str
        What to open in a browser. It holds a secret, without which nothing is served.
    """

    @advising()
    def __init__(
        self,
        data: DataFile,
        target: str,
        *,
        classes: GivenClasses | None = None,
        port: int = 0,
        out: str | PathLike[str] | None = None,
        overwrite: bool = False,
        fine_tune: bool | None = None,
        goal: str = "model",
        find: Any = None,
        recall: float | None = None,
        like: str | None = None,
        check: float = 0.2,
        task: str | None = None,
        scale: bool | None = None,
        device: str = "cpu",
        memory: float | str | None = None,
        n_jobs: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        aim = aim_of(check=check, goal=goal, find=find, recall=recall, like=like)
        path = _answer_file(data)
        if data.tags is None:
            task = implied_task(task, classes, find)
        given = read_classes(
            classes, data.encoding, KnownLabels([], target, "classification", data.real_labels)
        )
        run = PageRun.of(path, None if out is None else Path(out), overwrite)
        seed = as_seed(random_state)
        limits = partial(resources, device, memory, n_jobs)
        threads = Threads()
        claims = Claims()

        @contextmanager
        def keeping() -> Iterator[None]:
            """With the cache off or full, the sitting's vectors still serve its fits."""
            with claims.collecting(), keeping_vectors(checkpoint_folder(path)):
                yield

        @contextmanager
        def working() -> Iterator[None]:
            with limits(), keeping():
                yield

        @contextmanager
        def sharing_vectors() -> Iterator[None]:
            with session.groundwork.giving_way(), keeping():
                yield

        with ExitStack() as stack, recording(), private_as(*data.sources), limits():
            stack.enter_context(locked(path))
            listener, address = listen(path, port)
            stack.enter_context(listener)
            answers = _answers(data, target, task)
            settings = Settings(seed, scale=scale, guesses=answers.rows.dataset.guesses(data.guess))
            session = Session(answers, ClassFile(path, given), aim, settings, threads, working)
            scratch = Path(stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)))
            stack.callback(claims.clear)
            stack.callback(threads.stop)
            stack.callback(_leave, session)
            shared = {"device": device, "memory": memory, "n_jobs": n_jobs, "random_state": seed}
            options = {"task": task, "scale": scale, "fine_tune": fine_tune, **shared}
            fitting = current_call().followed_by("fit", run.folder)
            downloads = Downloads(data, scratch)
            final = FinalFit(
                data,
                target,
                run,
                options,
                answers.settle,
                sharing_vectors,
                threads,
                downloads,
                fitting,
            )
            server = make_server(
                LOOPBACK,
                address.port,
                make_app(session, final, address),
                threaded=True,
                request_handler=_QuietHandler,
                fd=listener.fileno(),
            )
            self._thread = threading.Thread(
                target=server.serve_forever, args=[_POLLING_SECONDS], daemon=True
            )
            self._thread.start()
            stack.callback(self._thread.join)
            stack.callback(server.shutdown)
            stack.callback(session.adviser.stop)
            threads.start(session.groundwork.run)
            self._session = session
            self._stack = stack.pop_all()
        self.address = str(address)

    def wait_for_model(self) -> str:
        """Wait until rows can be chosen, give the warnings about the data, and say how they are.

        Returns
        -------
        str
            Which columns the choice rests on, and through which pretrained model. If that failed,
            why and what to do; the page then goes on with random rows.
        """
        groundwork = self._session.groundwork
        groundwork.progress.relay(groundwork.is_over.is_set)
        for notice in groundwork.notices:
            announce(notice)
        advice = self._session.adviser.advice
        return groundwork.problem if advice is None else basis_in_words(advice.goal.basis())

    def wait(self) -> None:
        """Return when the page has been closed, or raise on Ctrl-C."""
        while self._thread.is_alive():
            time.sleep(_WAKING_SECONDS)

    def close(self) -> None:
        """Stop serving, and free the file of answers."""
        self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _answer_file(data: DataFile) -> Path:
    if not data.label_files:
        answers = unused_name(USUAL_ANSWERS)
        raise InputError(retry("Name the file for the answers", labels=[answers]))
    path = data.label_files[-1]
    check_sheet_suffix(path)
    check_apart(path, data.location)
    return path


def _answers(data: DataFile, target: str, task: str | None) -> AnswerFile:
    *earlier, path = data.label_files
    rows = read_to_label(open_source(replace(data, labels=earlier)), target, task)
    rows = replace(rows, may_wait=len(rows.data) <= _MOST_ROWS_TO_WAIT_FOR)
    if earlier and read_answers(path, data):  # joining all the files finds any disagreement
        read_to_label(open_source(data), target, task)
    return AnswerFile(path, data, rows)


def _leave(session: Session) -> None:
    """A spreadsheet may have saved its older copy of the answers since the page last looked."""
    with session.lock:
        session.answers.settle()
