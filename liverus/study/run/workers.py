"""Worker processes. Unlike the standard pools, this one knows which task killed a worker and carries on."""

import logging
import multiprocessing
import os
import signal
import sys
import time
import types
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

from liverus.core.progress import Progress

Task = Callable[[Any, Progress], Any]
"""Called in a worker with the shared job and a `Progress`."""

PROGRESS_STEPS = 100
POLL_SECONDS = 0.1
STDERR = 2
KILL = getattr(signal, "SIGKILL", signal.SIGTERM)
# Windows cannot wait for more pipes at once.
MOST_WORKERS = 60
# A worker that says nothing for this long hangs, and is treated as dead.
LONGEST_SILENCE_SECONDS = 600.0
# One thread each: the cores are shared out by process, and sums come out the same for any number of jobs.
SINGLE_THREADED = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


class Died:
    """The result of a task that took two workers down with it."""


@dataclass
class _Worker:
    process: Any
    # Python's own. Slicer starts it through a launcher, which is then `process` and takes no child with it.
    pid: int = 0
    task: int = -1
    share: float = 0.0
    heard_at: float = 0.0

    def kill(self) -> None:
        if self.pid and self.process.is_alive():
            with suppress(OSError):
                os.kill(self.pid, KILL)
        self.process.kill()


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_tasks(
    job: Any, tasks: Sequence[Task], jobs: int, progress: Progress
) -> Generator[tuple[int, Any], None, None]:
    """Yield (index, result) as tasks end. Closing the iterator stops the workers."""
    waiting = deque(range(len(tasks)))
    workers: dict[Any, _Worker] = {}
    retried: set[int] = set()
    done, jobs = 0, min(jobs, MOST_WORKERS)

    def hand_out(pipe: Any) -> None:
        worker = workers[pipe]
        worker.task, worker.share, worker.heard_at = waiting.popleft(), 0.0, time.monotonic()
        with suppress(OSError):  # a dead worker shows at the next read
            pipe.send(tasks[worker.task])

    try:
        while done < len(tasks):
            started = [_start(workers) for _ in range(min(jobs - len(workers), len(waiting)))]
            for pipe in started:
                with suppress(OSError):
                    pipe.send(job)
                hand_out(pipe)
            ready: list[Any] = wait(list(workers), POLL_SECONDS)
            for pipe in ready:
                index = workers[pipe].task
                try:
                    finished, result = pipe.recv()
                except (EOFError, OSError):
                    _stop(pipe, workers)
                    if index not in retried:
                        retried.add(index)
                        waiting.appendleft(index)
                        continue
                    result = Died()
                else:
                    if finished is None:
                        workers[pipe].pid = result
                        continue
                    if not finished:
                        workers[pipe].share, workers[pipe].heard_at = result, time.monotonic()
                        continue
                    if waiting:
                        hand_out(pipe)
                    else:
                        _stop(pipe, workers)
                done += 1
                yield index, result
            for worker in workers.values():
                if not ready and time.monotonic() - worker.heard_at > LONGEST_SILENCE_SECONDS:
                    worker.kill()
            under_way = sum(worker.share for worker in workers.values())
            progress(int((done + under_way) * PROGRESS_STEPS), len(tasks) * PROGRESS_STEPS)
    finally:
        for pipe in list(workers):
            _stop(pipe, workers)


def _has_one_thread() -> bool:
    """Only then is it safe to fork, which saves importing everything again. Only Linux tells."""
    return len(list(Path("/proc/self/task").glob("*"))) == 1


def _start(workers: dict[Any, _Worker]) -> Any:
    forking = _has_one_thread()
    context: Any = multiprocessing.get_context("fork" if forking else "spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs, [ours, *workers] if forking else []), daemon=True)
    with _clean_start():
        process.start()
    theirs.close()
    workers[ours] = _Worker(process)
    return ours


def _stop(pipe: Any, workers: dict[Any, _Worker]) -> None:
    worker = workers.pop(pipe)
    pipe.close()
    worker.kill()
    worker.process.join()


@contextmanager
def _clean_start() -> Iterator[None]:
    """Hide the main module, which a spawned process would run again: it may be a script or Slicer's own."""
    main, before = sys.modules["__main__"], {name: os.environ.get(name) for name in SINGLE_THREADED}
    sys.modules["__main__"] = types.ModuleType("__main__")
    os.environ.update(SINGLE_THREADED)
    try:
        yield
    finally:
        sys.modules["__main__"] = main
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


def _serve(pipe: Any, inherited: Sequence[Any]) -> None:
    for parents_end in inherited:  # or no worker would notice that the parent has gone
        parents_end.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    # Libraries quote the values that they warn about, and those may be names.
    warnings.simplefilter("ignore")
    logging.disable()
    os.dup2(os.open(os.devnull, os.O_WRONLY), STDERR)  # ITK complains there, with paths
    with suppress(EOFError, OSError):  # the parent has gone
        pipe.send((None, os.getpid()))
        job = pipe.recv()
        while True:
            task = pipe.recv()
            pipe.send((True, task(job, lambda done, total: pipe.send((False, done / max(total, 1))))))
