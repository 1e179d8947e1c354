"""Slow work on the second core, with the same outcome on every replay."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

Result = TypeVar("Result")


class Worker(Generic[Result]):
    """A result is handed back a fixed time later on the frames' clock, however fast it came."""

    def __init__(self, delay_s: float, waits: bool = True) -> None:
        """Unless it `waits`, a result that is late comes with a later frame."""
        self._waits = waits
        self._delay_s, self._pool = delay_s, ThreadPoolExecutor(1)
        self._jobs: deque[tuple[float, Future[Result]]] = deque()

    @property
    def idle(self) -> bool:
        return not self._jobs

    def start(self, time_s: float, work: Callable[..., Result], *arguments: object) -> None:
        self._jobs.append((time_s + self._delay_s, self._pool.submit(work, *arguments)))

    def due(self, time_s: float) -> Iterator[Result]:
        while self._jobs and self._jobs[0][0] <= time_s:
            if not (self._waits or time_s == math.inf or self._jobs[0][1].done()):
                return
            yield self._jobs.popleft()[1].result()

    def close(self) -> None:
        self._pool.shutdown()
