"""The state of a fit that is under way, so that an interruption costs little."""

import hashlib
import time
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import torch

from fairssl.devices import precision_of
from fairssl.experiments.fits import Fit
from fairssl.storage import write_whole

# It is part of the checksum, so a checkpoint with another layout counts as damaged.
LAYOUT = b"fairssl checkpoint 1"
DIGEST_SIZE = hashlib.sha256().digest_size
INTERVAL = 30.0  # the fewest seconds between two checkpoints


class Checkpoint:
    """Keeps one fit's state in a record's folder, and times the fit across interruptions.

    Attributes
    ----------
    saved
        What an earlier process left: ``training``, ``history`` and ``seconds``, or nothing.
    baseline
        The checkpoint of the baseline, if the fit must train that first.
    others
        The checkpoints of its alternatives.
    done
        The steps that they all had taken.
    """

    def __init__(self, folder: Path | None, fit: Fit, device: torch.device, name: str = "") -> None:
        # Devices and precisions round differently, so a fit keeps to one from start to end.
        precision = precision_of(device, fit.settings.mixed_precision)
        self.precision = str(precision).removeprefix("torch.")
        file = f"{name or fit.key}.{device.type}.{self.precision}"
        # Two files take turns, so that one is always whole. Replacing a single one by a new file
        # would send each old state to Google Drive's bin.
        paths = [folder / "checkpoints" / (file + end) for end in ("", ".b")] if folder else []
        states = {path: read_checkpoint(path) for path in paths}
        self.paths = sorted(paths, key=lambda path: steps_in(states[path]))  # the older first
        self.saved = states[self.paths[-1]] if paths else {}
        self.done = steps_in(self.saved)
        self.baseline: Checkpoint | None = None
        if fit.baseline:
            self.baseline = Checkpoint(folder, fit.baseline, device, f"{fit.key}.teacher")
        self.others = [
            Checkpoint(folder, replace(other, baseline=None), device, f"{name or fit.key}.{number}")
            for number, other in enumerate(fit.candidates[1:])
        ]
        parts = [self, *filter(None, [self.baseline]), *self.others]
        self.done = sum(each.done for each in parts)
        self.earlier: dict[str, float] = self.saved.get("seconds", {})
        self.earlier = max(
            (each.earlier for each in parts), key=lambda own: own.get("wall_seconds", 0)
        )
        for other in self.others:
            other.earlier = self.earlier
        self.started, self.last_saved = clocks(), time.monotonic()

    @property
    def due(self) -> bool:
        """Whether the last state is old enough to be replaced."""
        return time.monotonic() - self.last_saved >= INTERVAL

    def save(self, history: dict[str, list], training: dict[str, Any]) -> None:
        """Store the state."""
        if self.paths:
            state = {"training": training, "history": dict(history), "seconds": self.seconds()}
            write_checkpoint(self.paths[0], state)
            self.paths.reverse()
            self.last_saved = time.monotonic()

    def seconds(self) -> dict[str, float]:
        """The time spent on the fit so far, less any work that was lost."""
        return {
            name: round(self.earlier.get(name, 0) + now - self.started[name], 2)
            for name, now in clocks().items()
        }


def steps_in(state: dict[str, Any]) -> int:
    """How far a stored state had come."""
    return state["training"]["done"] if state else 0


def write_checkpoint(path: Path, state: dict[str, Any]) -> None:
    """Store tensors and plain values, behind their checksum."""
    buffer = BytesIO()
    torch.save(state, buffer)
    write_whole(path, _checksum(buffer.getvalue()) + buffer.getvalue(), in_place=True)


def read_checkpoint(path: Path) -> dict[str, Any]:
    """Return the stored state, or nothing if it is missing or damaged."""
    try:
        content = path.read_bytes()
    except OSError:
        return {}
    checksum, content = content[:DIGEST_SIZE], content[DIGEST_SIZE:]
    if checksum != _checksum(content):
        return {}
    return torch.load(BytesIO(content), map_location="cpu", weights_only=True)


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(LAYOUT + content).digest()


def clocks() -> dict[str, float]:
    """The processor's time and the wall's, under the names that a record gives them."""
    return {"cpu_seconds": time.process_time(), "wall_seconds": time.perf_counter()}
