"""A run that is interrupted, damaged or spread over processes gives the same record."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster

import fairssl
from fairssl import InputError, devices, load_record
from fairssl.cli import main
from fairssl.experiments import checkpoints, fitting
from fairssl.experiments.progress import in_words
from fairssl.experiments.record_tables import PARTS
from fairssl.experiments.records import is_stored, read_examples, read_fit
from fairssl.training.loop import Learner

pytestmark = pytest.mark.slow

RECIPE = """
dataset = "digits"
methods = ["self-training", "uda"]
n_labeled = 30
seeds = 1
quick = { steps = STEPS, evaluations = 4 }
"""
BRIEF, LONG = 40, 600  # a long fit lasts for about a second, in which it can be killed


def write_recipe(folder, steps=BRIEF):
    path = Path(folder, f"recipe-{steps}.toml")
    path.write_text(RECIPE.replace("STEPS", str(steps)))
    return path


def run(steps=BRIEF, **options):
    return fairssl.run(write_recipe(".", steps), out="run", device="cpu", **options)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    """Check the record in `run` against one that was made in one go."""
    home = tmp_path_factory.mktemp("undisturbed")

    def check(steps=BRIEF):
        folder = fairssl.run(write_recipe(home, steps), out=home / str(steps), device="cpu")
        for part in set(PARTS) - {"provenance"}:
            pd.testing.assert_frame_equal(load_record("run", part), load_record(folder, part))
        assert not list(Path("run").glob("checkpoints/*"))

    return check


@pytest.fixture
def steps(monkeypatch):
    """Count the steps, checkpoint at every evaluation, and raise `error` at step `stop`."""
    descend = Learner.descend

    class Steps:
        taken, stop, error = 0, None, KeyboardInterrupt

    def counted(learner, loss):
        Steps.taken += 1
        if Steps.taken == Steps.stop:
            raise Steps.error
        descend(learner, loss)

    monkeypatch.setattr(Learner, "descend", counted)
    monkeypatch.setattr(checkpoints, "INTERVAL", 0)
    # The forecast takes steps of its own. In its place, each step is said to take six seconds.
    monkeypatch.setattr("fairssl.experiments.progress.seconds_of", lambda fit, *_: 6 * BRIEF)
    return Steps


def interrupt(steps, stop):
    steps.stop = stop
    with pytest.raises(KeyboardInterrupt):
        run()
    steps.taken, steps.stop = 0, None


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found


# In order: the baseline, the ideal model, the student's teacher, the student and UDA.
@pytest.mark.parametrize(
    ("stop", "left"), [(5, 200), (25, 180), (41, 160), (105, 100), (145, 70), (161, 40), (200, 10)]
)
def test_an_interrupted_run_continues_from_its_checkpoint(steps, undisturbed, capsys, stop, left):
    interrupt(steps, stop)
    run()
    assert steps.taken == left
    *_, notice, bar = capsys.readouterr().err.rstrip().split("\n")
    assert f"about {in_words(6 * left)} on" in notice and "100%" in bar.split("\r")[-1]
    undisturbed()


def test_in_colab_a_run_on_drive_outlives_the_machine_s_disk(steps, tmp_path, monkeypatch):
    def run_on(machine):
        (tmp_path / machine).mkdir()
        monkeypatch.chdir(tmp_path / machine)
        return fairssl.run(write_recipe("."), device="cpu", drive=True)

    drive = SimpleNamespace(mount=lambda _: 1 / 0)
    monkeypatch.setattr("fairssl.experiments.compare.DRIVE", tmp_path / "drive")
    assert run_on("laptop") == Path("runs/recipe-40-quick")
    for name in ("google.colab", "google.colab.drive"):
        monkeypatch.setitem(sys.modules, name, drive)
    with pytest.raises(InputError, match="Cannot mount Google Drive"):
        run_on("refused")

    drive.mount, steps.taken, steps.stop = lambda at: Path(at).mkdir(exist_ok=True), 0, 105
    with pytest.raises(KeyboardInterrupt):
        run_on("first")
    steps.taken, steps.stop = 0, None
    assert run_on("second") == tmp_path / "drive/MyDrive/fairssl/runs/recipe-40-quick"
    assert steps.taken == 100


@pytest.mark.parametrize(
    "damage", [lambda old: old[:1000], lambda old: old.replace(b"?", b"@", 99)]
)
@pytest.mark.parametrize(("damaged", "left"), [(1, 20), (2, BRIEF)])
def test_a_damaged_checkpoint_is_set_aside(steps, undisturbed, damage, damaged, left):
    interrupt(steps, 200)
    for path in newest_checkpoints()[:damaged]:
        path.write_bytes(damage(path.read_bytes()))
    run()
    assert steps.taken == left
    undisturbed()


def newest_checkpoints():
    paths = Path("run/checkpoints").iterdir()
    return sorted(paths, key=lambda path: -checkpoints.steps_in(checkpoints.read_checkpoint(path)))


def test_no_checkpoint_reaches_a_bin_with_its_content(steps, monkeypatch):
    """Google Drive keeps each file that is deleted or replaced."""
    binned, unlink, replace = [], Path.unlink, Path.replace

    def to_bin(path):
        if path.parent.name == "checkpoints" and path.exists():
            binned.append(path.stat().st_size)
        return path

    monkeypatch.setattr(Path, "unlink", lambda path, **x: unlink(to_bin(path), **x))
    monkeypatch.setattr(Path, "replace", lambda path, target: replace(path, to_bin(Path(target))))
    run()
    assert binned == [0] * 10


def test_a_checkpoint_of_another_precision_is_set_aside(steps, monkeypatch):
    monkeypatch.setattr(devices, "cpu_has_bfloat16", lambda: True)
    mixed = Path("mixed.toml")
    mixed.write_text(RECIPE.replace("STEPS", f"{BRIEF}, mixed_precision = true"))
    steps.stop = 25
    with pytest.raises(KeyboardInterrupt):
        fairssl.run(mixed, device="cpu")
    monkeypatch.setattr(devices, "cpu_has_bfloat16", lambda: False)
    folder = fairssl.run(mixed, device="cpu")
    assert steps.taken == 25 + 5 * BRIEF
    assert set(load_record(folder, "provenance")["precision"]) == {"float32"}
    assert not list(folder.glob("checkpoints/*"))


def test_any_flipped_bit_in_a_fit_s_directory_is_noticed_or_harmless():
    path = next(run().glob("fits/baseline-*"))
    examples = read_examples(Path("run"))
    whole, arrays = path.read_bytes(), read_fit(Path("run"), path.stem, examples)
    for position in range(whole.index(b"PK\x01\x02"), len(whole)):
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 1]) + whole[position + 1 :])
        if is_stored(Path("run"), path.stem, examples):
            np.testing.assert_equal(read_fit(Path("run"), path.stem, examples), arrays)


def test_a_changed_checksum_in_record_json_is_mended(undisturbed, digits):
    index = run() / "record.json"
    index.write_text(index.read_text().replace(digits.fingerprint(), "0" * 64))
    run()
    assert digits.fingerprint() in index.read_text()
    undisturbed()


def test_the_time_before_an_interruption_counts(steps):
    interrupt(steps, 200)
    path, _ = newest_checkpoints()
    state = checkpoints.read_checkpoint(path)
    checkpoints.write_checkpoint(path, state | {"seconds": {"cpu_seconds": 1e6}})
    assert load_record(run(), "provenance")["cpu_seconds"].max() > 1e6


@pytest.mark.parametrize("name", ["record.json", "examples.npz"])
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"{")])
def test_a_record_s_own_files_are_made_again_without_training(steps, undisturbed, name, damage):
    damage(run() / name)
    run()
    assert steps.taken == 5 * BRIEF
    undisturbed()


def test_a_stranger_s_record_json_is_left_alone(no_training):
    Path("run").mkdir()
    Path("run/record.json").write_text("[1, 2]")
    with pytest.raises(InputError, match="not a fairssl record"):
        run()
    assert Path("run/record.json").read_text() == "[1, 2]"


def test_what_a_killed_writer_left_is_cleared(undisturbed):
    stored = next(run().glob("fits/uda-*"))
    stored.rename(f"{stored}.123.partial")
    assert not list(run().glob("fits/*.partial"))
    undisturbed()


def test_one_failure_does_not_stop_the_other_models(steps, undisturbed, capsys):
    steps.stop, steps.error = 45, MemoryError("out of memory")
    assert main(["run", str(write_recipe(".")), "--out", "run", "--device", "cpu"]) == 1
    message = capsys.readouterr().err
    assert "1 of 4 models failed" in message
    assert "The ideal model of seed 0: MemoryError: out of memory" in message
    steps.taken, steps.stop = 0, None
    run()
    assert steps.taken == BRIEF
    undisturbed()


def test_a_model_that_diverges_in_another_process_is_named():
    recipe = write_recipe(".")
    recipe.write_text(recipe.read_text().replace("4 }", "4, uda.learning_rate = 1e20 }"))
    with pytest.raises(InputError, match="uda model of seed 0 with 30 labels: Training diverged"):
        fairssl.run(recipe, out="run", device="cpu", jobs=2)
    assert len(list(Path("run/fits").iterdir())) == 3


@contextmanager
def command_with_two_jobs():
    """Start the command, and give it and its workers once its first model is stored."""
    arguments = ["run", write_recipe(".", LONG), "--out", "run", "--device", "cpu", "--jobs", "2"]
    command = [sys.executable, "-m", "fairssl", *arguments]
    # A shell's background jobs ignore Ctrl-C, and the command would inherit that from pytest.
    options = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    options |= {"stderr": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen(command, **options) as process:
        wait_for(lambda: list(Path("run").glob("fits/*.npz")))
        children = psutil.Process(process.pid).children()
        yield process, [each for each in children if "spawn_main" in " ".join(each.cmdline())]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
@pytest.mark.xdist_group("long")  # these share one undisturbed record
@pytest.mark.parametrize("victim", ["command", "worker", "Ctrl-C"])
def test_a_killed_run_leaves_no_process_and_resumes(undisturbed, victim):
    with command_with_two_jobs() as (process, workers):
        if victim == "Ctrl-C":
            os.killpg(process.pid, signal.SIGINT)
        else:
            (process if victim == "command" else workers[0]).kill()
        message = process.communicate(timeout=180)[1].decode()
    assert process.returncode == {"command": -9, "worker": 1, "Ctrl-C": 130}[victim]
    assert ("1 of 4 models failed" in message) == (victim == "worker")
    assert "Traceback" not in message
    assert len(workers) == 2
    wait_for(lambda: all(map(has_ended, workers)))
    run(LONG)
    undisturbed(LONG)


def on_loopback(**options):
    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    return LocalCluster(**loopback, memory_limit=None, **options)


@pytest.mark.xdist_group("long")
def test_a_cluster_gives_the_same_record_though_a_worker_is_killed(undisturbed):
    with on_loopback(n_workers=2, threads_per_worker=1) as cluster, Client(cluster) as client:
        processes, killed = client.run(os.getpid), []

        def kill_a_busy_worker():
            wait_for(lambda: list(Path("run").glob("fits/*.npz")))
            busy = wait_for(lambda: [name for name, tasks in client.processing().items() if tasks])
            psutil.Process(processes[busy[0]]).kill()
            killed.append(busy[0])

        killer = threading.Thread(target=kill_a_busy_worker)
        killer.start()
        run(LONG, scheduler=cluster.scheduler_address)
        killer.join()
        assert killed[0] not in client.nthreads()
    undisturbed(LONG)


def test_a_worker_with_several_threads_gives_the_same_record_and_checkpoints(
    steps, undisturbed, monkeypatch
):
    written, train = [], fitting.train
    monkeypatch.setattr(checkpoints, "write_checkpoint", lambda path, _: written.append(path))

    def fail_once(method, *arguments, **options):
        if method.name == "uda":
            monkeypatch.setattr(fitting, "train", train)
            raise OSError("no disk")
        return train(method, *arguments, **options)

    monkeypatch.setattr(fitting, "train", fail_once)
    with on_loopback(n_workers=1, threads_per_worker=4, processes=False) as cluster:
        with pytest.raises(RuntimeError, match="uda model of seed 0 with 30 labels: OSError"):
            run(scheduler=cluster.scheduler_address)
        run(scheduler=cluster.scheduler_address)
    assert len(set(written)) == 2 * 5  # two each for the four models, and the student's teacher
    undisturbed()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scheduler": "tcp://127.0.0.1:port"}, "An address looks like"),
        ({"scheduler": "nonsense://127.0.0.1:1"}, "An address looks like"),
        ({"scheduler": ""}, "An address looks like"),
        ({"scheduler": "anywhere", "jobs": 2}, "not both"),
    ],
)
def test_a_bad_scheduler_is_refused_before_anything_is_written(options, message):
    before = set(threading.enumerate())
    with pytest.raises(InputError, match=message):
        run(**options)
    assert not Path("run").exists()
    assert set(threading.enumerate()) <= before  # no client is left half open


def test_a_missing_dask_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match="needs Dask"):
        run(scheduler="anywhere")
