"""Only fixtures import the book's tools, so the GPU's tests need just pytest and the package."""

import functools
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import matplotlib
import matplotlib.pyplot as plt
import pytest

import fairssl
from fairssl.datasets.offline import synthetic_text
from tests import tiny_models

matplotlib.use("agg")
with suppress(ImportError):
    import hypothesis

    hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
    hypothesis.settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--gpu", help="the device for the tests marked gpu; cpu rehearses them")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "execute" in item.fixturenames:
            for mark in (pytest.mark.chapters, pytest.mark.slow, pytest.mark.xdist_group("book")):
                item.add_marker(mark)
        if "remarks" in item.fixturenames:  # training on texts loads transformers
            item.add_marker("slow")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test starts in an empty folder, with an empty data folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FAIRSSL_DATA", str(tmp_path / "data"))
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def digits():
    return fairssl.load_dataset("digits")


@pytest.fixture(scope="session")
def synthetic():
    return fairssl.load_dataset("synthetic")


@pytest.fixture
def no_training(monkeypatch):
    """Fail the test if a model starts to train."""
    monkeypatch.setattr(
        "fairssl.experiments.fitting.train", lambda *_, **__: pytest.fail("training started")
    )


@pytest.fixture
def server(monkeypatch):
    """A site on loopback. It sends what `files` has under the path's last name, or else `body`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.asked.append(self.path)
            name = self.path.rpartition("/")[2]
            body = self.server.files.get(name) or self.server.body
            self.send_response(200)
            self.send_header("Content-Length", getattr(self.server, "length", len(body)))
            self.end_headers()
            self.wfile.write(body)

        def do_HEAD(self):
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda _: None))  # to retry
        running.address = f"http://127.0.0.1:{running.server_port}"
        running.files, running.asked = {}, []
        yield running
        running.shutdown()


@pytest.fixture(scope="session")
def remarks():
    """A small data set of texts."""
    pytest.importorskip("transformers")
    return synthetic_text(per_group=40)


@pytest.fixture(scope="session")
def encoder(tmp_path_factory, remarks):
    """The folder of a tiny BERT of three layers, as `save_pretrained` writes it."""
    return tiny_models.encoder(tmp_path_factory.mktemp("encoder"), remarks.inputs[:, 0])


@pytest.fixture(scope="session")
def translator(tmp_path_factory, remarks):
    """The folder of a tiny model that turns text into other text."""
    return tiny_models.translator(tmp_path_factory.mktemp("translator"), remarks.inputs[:, 0])


@pytest.fixture(scope="session")
def execute():
    """Executes a chapter, once however many tests need it, and returns the result's path."""
    from tools import book

    book.stage()
    with book.two_workers() as pool:
        start = functools.cache(functools.partial(pool.submit, book.execute))

        def result_of(chapter):
            position = book.CHAPTERS.index(chapter)
            for each in book.CHAPTERS[position : position + 3]:  # keeps both workers busy
                start(each)
            return start(chapter).result()

        yield result_of
        pool.shutdown(cancel_futures=True)


@pytest.fixture(scope="session")
def executed(execute):
    from tools import book

    return [execute(chapter) for chapter in book.CHAPTERS]


@pytest.fixture(scope="session")
def origin():
    """A stand-in for the repository's address. Nothing is ever sent there."""
    from tools.repository import Origin

    return Origin("https://github.com/OWNER/REPOSITORY", "0123456789" * 4)


@pytest.fixture(scope="session")
def site(executed):
    """The folder of the built book."""
    from tools import book

    return book.build()


@pytest.fixture(scope="session")
def variant(origin, tmp_path_factory):
    """The folder of a course's homework."""
    from tools import homework

    folder = tmp_path_factory.mktemp("variant") / "homework"
    homework.make_variant(folder, "this year's secret", origin)
    return folder


@pytest.fixture(scope="session")
def pack(site, variant, origin, tmp_path_factory):
    """The folder of the course pack."""
    from tools import course

    folder = tmp_path_factory.mktemp("course")
    course.make_pack(folder, site, variant, origin)
    return folder


@pytest.fixture(scope="session")
def whole_map():
    """Both tables of the evidence. Tests that use it share the group ``whole_map``."""
    return fairssl.evidence()
