"""Measures several engines on one model: outputs first, then rounds in which each takes a turn."""

import hashlib
import shutil
import statistics
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from bench.engines import ENGINES, OURS, Shapes, Task
from bench.machine import usable_cpus
from bench.reference import Reference
from bench.worker import EngineError, Worker
from tools.files import ROOT

CONVERTED = ROOT / "build" / "bench"
# Other engines are held to less than we are, so that a coarse approximation does not take a rival out of the race.
PEER_TOLERANCE = 1e-2


@dataclass
class Result:
    """One engine on one model. Either `failure` says why there are no times, or they are all there."""

    engine: str
    failure: str = ""
    error: float = 0.0
    seconds: list[float] = field(default_factory=list)
    first_result_seconds: list[float] = field(default_factory=list)
    peak_megabytes: float = 0.0

    @property
    def median_ms(self) -> float:
        return 1e3 * statistics.median(self.seconds)

    @property
    def spread(self) -> float:
        """The range of the middle half of the runs, as a share of the median."""
        if len(self.seconds) < 2:
            return 0.0
        low, median, high = statistics.quantiles(self.seconds, method="inclusive")
        return (high - low) / median


def convert(engine: str, model: Path, shapes: Shapes) -> Path | EngineError:
    """The model in the engine's format. A peer's conversion is kept until the model or the peer changes."""
    with model.open("rb") as file:
        key = hashlib.file_digest(file, "sha256").hexdigest() + repr(ENGINES[engine].pins)
    script = Path(__file__).parent / "engines" / f"{engine}.py"
    key += f" {script.stat().st_mtime}"
    folder = CONVERTED / model.stem / engine
    record = folder / "converted"
    if engine not in OURS and record.exists():
        recorded_key, _, converted = record.read_text().partition("\n")
        if recorded_key == key and Path(converted).exists():
            return Path(converted)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with closing(Worker(engine, usable_cpus())) as worker:
        try:
            result: Path = worker.ask("convert", model, folder, shapes)
        except EngineError as error:
            return error
    if result != model:
        record.write_text(f"{key}\n{result}")
    return result


@dataclass(frozen=True)
class Trial:
    """One model on one number of threads."""

    files: dict[str, Path | EngineError]
    task: Task
    reference: Reference
    tolerance: float

    def measure(self, rounds: int, starts: int) -> list[Result]:
        results = [Result(engine) for engine in self.files]
        with ExitStack() as stack:
            workers: dict[str, Worker] = {}
            for result in _in_turn(results, starts):
                with _noting_failure(result):
                    if result.engine in workers:
                        workers[result.engine].close()
                    worker = Worker(result.engine, usable_cpus()[: self.task.threads])
                    workers[result.engine] = stack.enter_context(closing(worker))
                    self._start(worker, result)
            for result in _in_turn(results, rounds):
                with _noting_failure(result):
                    result.seconds += workers[result.engine].ask("turn")
            for result in _in_turn(results, 1):
                with _noting_failure(result):
                    result.peak_megabytes = workers[result.engine].ask("peak_megabytes")
                    self._check(self.reference.distance(workers[result.engine].ask("outputs")), result)
        return results

    def _start(self, worker: Worker, result: Result) -> None:
        file = self.files[result.engine]
        if isinstance(file, EngineError):
            raise file
        first = worker.ask("start", file, self.task)
        self._check(self.reference.distance(first.outputs), result)
        result.first_result_seconds.append(first.seconds)

    def _check(self, error: float, result: Result) -> None:
        tolerance = self.tolerance if result.engine in OURS else max(self.tolerance, PEER_TOLERANCE)
        tolerance = max(tolerance, ENGINES[result.engine].tolerance)
        if error > tolerance:
            raise EngineError(f"wrong output: {error:.1e} from the reference, where {tolerance:.0e} is allowed")
        result.error = max(result.error, error)


def _in_turn(results: Sequence[Result], rounds: int) -> Iterator[Result]:
    """Each engine that has not failed, once a round. Another goes first each time."""
    for first in range(rounds):
        for index in range(first, first + len(results)):
            if not (result := results[index % len(results)]).failure:
                yield result


@contextmanager
def _noting_failure(result: Result) -> Iterator[None]:
    try:
        yield
    except EngineError as error:
        result.failure = str(error)
