"""A `Namer` in a process of its own, where it holds neither the tracker's GIL nor its memory."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Sequence

import numpy as np

from ..files.errors import InputError
from .learned import LearnedModel
from .menu import Menu
from .namer import Namer, Verdict


class RemoteNamer:
    def __init__(self, menu: Menu | None, model: LearnedModel | None) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],  # -P: import nothing from the user's folder
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"OMP_NUM_THREADS": "1"},
        )
        self._choices = menu, model

    def load(self) -> None:
        self._ask(self._choices)

    def name(self, pictures: Sequence[np.ndarray], weights: Sequence[float]) -> Verdict:
        return self._ask((pictures, weights))

    def stop(self) -> None:
        """From any thread. A call that is waiting raises InputError."""
        self._process.kill()

    def close(self) -> None:
        self.stop()
        with contextlib.suppress(OSError):
            self._process.__exit__(None, None, None)

    def _ask(self, question: object) -> Verdict:
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump(question, self._process.stdin)
            self._process.stdin.flush()
            answer = pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            remedy = "Run `mealscope foods name` on a photo to see why."
            raise InputError(f"The naming model stopped. {remedy}") from error
        if isinstance(answer, InputError):
            raise answer
        return answer


def _serve() -> None:
    """Answer the parent's questions until it goes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C ends the meal, which still wants names
    if hasattr(os, "nice"):
        os.nice(5)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a library's stray print must not reach the parent

    def answer(value: object) -> None:
        pickle.dump(value, answers)
        answers.flush()

    try:
        namer = Namer(*pickle.load(sys.stdin.buffer))
        answer(None)
        while True:
            answer(namer.name(*pickle.load(sys.stdin.buffer)))
    except InputError as error:
        answer(error)
    except EOFError:
        pass


if __name__ == "__main__":
    _serve()
