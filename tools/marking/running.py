"""Run each notebook in a process of its own, within limits.

Starting Python takes far longer than a notebook does. So each of two workers starts once, and
copies itself for every notebook. Windows cannot do that, and starts Python anew.
The limits contain accidents. They are no sandbox: the code runs with the instructor's rights.
"""

import json
import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any

import psutil
from tqdm import tqdm

from tools.repository import ROOT

AT_ONCE = 2
MOST_MEMORY = 2_000_000_000  # bytes, for all of a notebook's processes
INHERITED = ["PATH", "SYSTEMROOT", "LANG", "LC_ALL"]  # so no key, and no other secret
SETTINGS = {"OMP_NUM_THREADS": "1", "PIP_NO_INDEX": "1", "PYTHONUTF8": "1", "MPLBACKEND": "agg"}
SIGN = "FAIRSSL_WORKER"  # a variable that all of one worker's descendants inherit
STARTING = 300  # seconds for Python to start, which do not count against the student
AFTER_A_HANG = 10  # seconds for a statement. One endless function hangs every cell that calls it
MOST_ATTEMPTS = 12
MOST_ERRORS = 10


@dataclass
class Job:
    """A notebook's code cells, each question's test file, and the limits."""

    file: str
    code: list[str]
    tests: dict[str, str]
    seconds: float
    memory: int = MOST_MEMORY


@dataclass
class Marks:
    """The score and messages of each question that was tested, and what went wrong on the way."""

    scores: dict[str, float] = field(default_factory=dict)
    messages: dict[str, list[str]] = field(default_factory=dict)
    stopped: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def mark_all(jobs: list[Job]) -> list[Marks]:
    """Hand the jobs to the workers, as each becomes free."""
    free: SimpleQueue[Any] = SimpleQueue()

    def hand_over(job: Job) -> Marks:
        worker = free.get()
        try:
            print(json.dumps(asdict(job)), file=worker.stdin, flush=True)
            return Marks(**json.loads(worker.stdout.readline()))
        except (OSError, ValueError):
            raise SystemExit(f"Marking was stopped while it ran {job.file}.") from None
        finally:
            free.put(worker)

    with ThreadPoolExecutor(AT_ONCE) as pool, ExitStack() as workers:
        for _ in jobs[:AT_ONCE]:
            free.put(workers.enter_context(started_worker()))
        return list(tqdm(pool.map(hand_over, jobs), "Marking", len(jobs), disable=None))


@contextmanager
def started_worker() -> Iterator[subprocess.Popen]:
    """A Python that has none of the instructor's variables, and no notebook's leavings."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as home:
        environment = {name: os.environ[name] for name in INHERITED if name in os.environ}
        environment |= SETTINGS | dict.fromkeys([SIGN, "HOME", "USERPROFILE", "TMPDIR"], home)
        command, pipe = [sys.executable, "-m", __name__], subprocess.PIPE
        worker = subprocess.Popen(
            command, cwd=ROOT, env=environment, stdin=pipe, stdout=pipe, text=True
        )
        try:
            yield worker
        finally:
            stop_all(home)
            with suppress(OSError, ValueError):
                worker.communicate()


def stop_all(sign: str) -> None:
    """Kill what a worker or its notebook started, including any orphans."""
    spared = {each.pid for each in [psutil.Process(), *psutil.Process().parents()]}
    for process in psutil.process_iter(["environ"]):
        if (process.info["environ"] or {}).get(SIGN) == sign and process.pid not in spared:
            with suppress(psutil.Error):
                process.kill()


def mark(job: Job) -> Marks:
    """Run a notebook. If a step hangs or crashes, start again without that step."""
    marks, skip, finished, seconds = Marks(), set[str](), set[str](), job.seconds
    last_call = time.monotonic() + 2 * job.seconds + MOST_ATTEMPTS * AFTER_A_HANG
    for _ in range(MOST_ATTEMPTS):
        step, words, limit = "", "Python", float(STARTING)
        marks.errors.clear()
        try:
            with attempt(job, skip) as (process, pipe):
                while time.monotonic() < last_call:
                    kind, key, value = next_report(process, pipe, limit, job.memory)
                    if kind == "end":
                        return marks
                    if kind == "step":
                        finished.add(step)
                        step, words = key, value
                        limit = job.seconds if step in finished else seconds
                    elif kind == "error" and len(marks.errors) < MOST_ERRORS:
                        marks.errors.append(value)
                    elif kind == "score" and value[0] >= marks.scores.get(key, 0):
                        marks.scores[key], marks.messages[key] = value
            break
        except (TimeoutError, ChildProcessError) as error:
            skip.add(step)
            marks.stopped.append(f"{words} {error}.")
            if isinstance(error, TimeoutError):
                seconds = min(seconds, AFTER_A_HANG)
    marks.stopped.append("It was given up before its end.")
    return marks


@contextmanager
def attempt(job: Job, skip: set[str]) -> Iterator[tuple[Any, Any]]:
    """Start a notebook in an empty folder. Afterwards, stop all that it started."""
    from tools.marking import kernel  # only the workers need IPython and Otter

    context: Any = multiprocessing.get_context("spawn" if sys.platform == "win32" else "fork")
    if sys.platform != "win32":
        kernel.import_ahead(job.code)
    ours, theirs = context.Pipe(duplex=False)
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder, ours, theirs:
        arguments = (job.code, job.tests, skip, folder, theirs)
        process = context.Process(target=kernel.run, args=arguments)
        process.start()
        try:
            yield process, ours
        finally:
            process.kill()
            stop_all(os.environ[SIGN])
            process.join()


def next_report(process: Any, pipe: Any, seconds: float, memory: int) -> tuple[str, Any, Any]:
    """Wait for the notebook's next word, and raise the limit that it breaks instead."""
    deadline = time.monotonic() + seconds
    while not pipe.poll(0.05):
        if not process.is_alive() and not pipe.poll():
            raise ChildProcessError("crashed Python")
        if memory_of(process.pid) > memory:
            raise ChildProcessError(f"used more than {memory / 1e9:g} GB of memory")
        if time.monotonic() > deadline:
            raise TimeoutError(f"did not finish in {seconds:g} seconds")
    return pipe.recv()


def memory_of(pid: int) -> int:
    """The bytes that a process and its descendants hold."""
    with suppress(psutil.Error):  # one of them has just ended
        parent = psutil.Process(pid)
        return sum(each.memory_info().rss for each in [parent, *parent.children(recursive=True)])
    return 0


def work() -> None:
    """A worker's life: a line with a job in, and a line with its marks out."""
    # Keep the two streams to ourselves. A notebook that asks for input finds none.
    with open(os.dup(0)) as jobs, open(os.dup(1), "w") as answers, suppress(KeyboardInterrupt):
        for stream in (0, 1):
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        for line in jobs:
            print(json.dumps(asdict(mark(Job(**json.loads(line))))), file=answers, flush=True)


if __name__ == "__main__":
    work()
