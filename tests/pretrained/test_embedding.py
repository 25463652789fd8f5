"""Features: their values, their store, and recipes that ask for them."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers

import fairssl
from fairssl import InputError
from fairssl.datasets.downloads import data_folder
from fairssl.pretrained import embedding
from fairssl.pretrained.sentences import TextEncoder
from tests import tiny_models

pytestmark = pytest.mark.slow
FAST = {"steps": 5, "alternatives": []}


def normalised(features, dataset):
    centred = features - features[dataset.train].mean(axis=0)
    return centred / np.linalg.norm(centred, axis=1, keepdims=True)


@pytest.fixture(scope="module")
def scans(digits):
    return fairssl.from_arrays(digits.inputs[:100], digits.labels[:100] % 2)


@pytest.fixture
def batches(monkeypatch):
    """The size of each batch of texts that is read. Set `stop` to interrupt at one."""

    class Batches(list):
        stop = None

    seen, real = Batches(), TextEncoder.__call__

    def read(encoder, texts):
        if len(seen) == seen.stop:
            raise KeyboardInterrupt
        seen.append(len(texts))
        return real(encoder, texts)

    monkeypatch.setattr(TextEncoder, "__call__", read)
    monkeypatch.setattr("fairssl.pretrained.store.AT_ONCE", 16)
    return seen


@torch.no_grad()
def test_a_text_gets_the_mean_state_that_it_has_alone(remarks, encoder):
    texts = [" ".join(text.split()[: n % 9]) for n, text in enumerate(remarks.inputs[:, 0])]
    uneven = replace(remarks, inputs=np.array(texts, dtype=object)[:, None])
    split = transformers.AutoTokenizer.from_pretrained(encoder)
    model = transformers.AutoModel.from_pretrained(encoder)
    alone = [split(text, truncation=True, max_length=7, return_tensors="pt") for text in texts]
    states = np.stack([model(**each).last_hidden_state[0].mean(dim=0) for each in alone])

    features = fairssl.embed(uneven, encoder, size=7)
    np.testing.assert_allclose(features.inputs, normalised(states, remarks), atol=1e-4)
    for name in ("labels", "groups", "train", "validation", "test", "identities"):
        np.testing.assert_array_equal(getattr(features, name), getattr(remarks, name))


@pytest.mark.parametrize("kind", ["ViT", "Dinov2", "ResNet", "CLIP"])
@torch.no_grad()
def test_an_image_gets_its_class_token_or_its_mean(scans, kind, tmp_path):
    folder = tiny_models.image_encoder(tmp_path / "model", kind)
    prepare = transformers.AutoImageProcessor.from_pretrained(folder)
    model = transformers.AutoModel.from_pretrained(folder)
    pixels = prepare(list(scans.inputs.repeat(3, axis=3)), return_tensors="pt")
    if kind == "CLIP":
        states = model.get_image_features(**pixels).pooler_output
    else:
        states = model(**pixels).last_hidden_state
        states = states.mean(dim=(2, 3)) if kind == "ResNet" else states[:, 0]

    own = fairssl.embed(scans, folder).inputs
    np.testing.assert_allclose(own, normalised(states.numpy(), scans), atol=1e-3)
    larger = fairssl.embed(scans, folder, size=24).inputs
    assert larger.shape == own.shape and not np.allclose(larger, own, atol=1e-3)


def test_a_text_to_text_model_serves_as_an_encoder(remarks, translator):
    assert fairssl.embed(remarks, translator).inputs.shape == (len(remarks.labels), 8)


def test_a_stopped_call_resumes_and_a_finished_one_reads_nothing(remarks, encoder, batches):
    batches.stop = 3
    with pytest.raises(KeyboardInterrupt):
        fairssl.embed(remarks, encoder)
    batches.stop = None
    first = fairssl.embed(remarks, encoder)
    assert sum(batches) == len(set(remarks.inputs[:, 0]))

    # Neither the data set's name and order nor the folder's name is part of the content.
    batches.stop = len(batches)
    shutil.copytree(encoder, "copy")
    np.testing.assert_array_equal(fairssl.embed(remarks, "copy").inputs, first.inputs)
    fairssl.embed(replace(remarks, name="other", inputs=remarks.inputs[::-1]), encoder)


def test_another_model_or_size_is_read_again(remarks, tmp_path):
    folder = tiny_models.encoder(tmp_path / "model", remarks.inputs[:, 0])
    first = fairssl.embed(remarks, folder)
    shorter = fairssl.embed(remarks, folder, size=4)
    tiny_models.encoder(folder, remarks.inputs[:, 0], kind="DistilBert")
    for other in (shorter, fairssl.embed(remarks, folder)):
        assert not np.allclose(other.inputs, first.inputs)
        assert other.fingerprint() != first.fingerprint()


def test_the_store_holds_no_text(remarks, encoder):
    fairssl.embed(remarks, encoder)
    (store,) = data_folder().rglob("*.sqlite")
    assert remarks.inputs[0, 0].encode() not in store.read_bytes()


def test_the_fingerprint_ignores_a_machine_s_rounding_but_not_an_edit(
    remarks, encoder, monkeypatch
):
    here = fairssl.embed(remarks, encoder)
    assert replace(here, inputs=here.inputs * 2).fingerprint() != here.fingerprint()
    real = embedding.read_all
    monkeypatch.setattr(embedding, "read_all", lambda *given: real(*given) * (1 + 1e-6) + 1e-5)
    elsewhere = fairssl.embed(remarks, encoder)
    assert (elsewhere.inputs != here.inputs).any()
    assert elsewhere.fingerprint() == here.fingerprint()


def test_progress_shows_only_while_there_is_work(remarks, encoder, capsys):
    fairssl.embed(remarks, encoder, size=5, progress=False)
    fairssl.embed(remarks, encoder, size=5)
    assert "Reading" not in capsys.readouterr().err
    fairssl.embed(remarks, encoder)
    assert "Reading synthetic-text" in capsys.readouterr().err


def test_bad_arguments_are_named(remarks, scans, synthetic, encoder, tmp_path):
    vit = tiny_models.image_encoder(tmp_path / "vit", "ViT")
    long = replace(remarks, inputs=(remarks.inputs + " ") * 100)
    for arguments, options, message in [
        ((synthetic, encoder), {}, "holds vectors"),
        ((["a text"], encoder), {}, "from_texts"),
        ((remarks, None), {}, "name on the hub"),
        ((remarks, tmp_path), {}, "Cannot load"),
        ((remarks, encoder), {"size": 0}, "`size` must be"),
        ((remarks, encoder), {"device": "tpu"}, "Unknown device"),
        ((long, encoder), {"size": 600}, "cannot read the texts"),
        ((scans, encoder), {}, "Cannot load"),
        ((scans, vit), {"prefix": "a "}, "goes before a text"),
        ((remarks, encoder), {"prefix": 1}, "must be a text"),
        ((remarks, encoder), {"bits": 8}, "16 or 32"),
        ((remarks, vit), {}, "Cannot load|cannot read the texts"),
    ]:
        with pytest.raises(InputError, match=message):
            fairssl.embed(*arguments, **options)


@pytest.fixture(scope="module")
def worded(remarks):
    """The remarks, with classes that the tiny models have words for."""
    return replace(remarks, class_names=sorted(set(remarks.inputs[0, 0].split()))[:2])


def test_a_recipe_gives_what_the_functions_do(worded, encoder, translator, tmp_path):
    project = tmp_path / "project"
    shutil.copytree(encoder, project / "encoder")
    shutil.copytree(translator, project / "teacher")
    labels = np.array(worded.class_names)[worded.labels]
    rows = [f"{text},{label}" for text, label in zip(worded.inputs[:, 0], labels, strict=True)]
    (project / "texts.csv").write_text("\n".join(["text,label", *rows]))
    (project / "mine.toml").write_text(
        'dataset = "texts.csv"\nencoder = "encoder"\nsize = 6\nmethods = "distillation"\n'
        'teacher = { model = "teacher", prompt = "{text}" }\nn_labeled = 10\nseeds = 1\n'
        "quick = { steps = 5, alternatives = [] }"
    )
    from_recipe = fairssl.load_record(fairssl.run(project / "mine.toml"))

    taught = fairssl.zero_shot(project / "texts.csv", translator, "{text}")
    features = fairssl.embed(taught, encoder, size=6)
    table = fairssl.compare(features, "distillation", n_labeled=10, seeds=1, settings=FAST)
    assert table.equals(from_recipe) and "teacher" in table


def test_a_mistake_in_a_recipe_shows_before_the_encoder_reads(encoder, batches, tmp_path):
    start = 'dataset = "synthetic-text"\nmethods = "uda"\nn_labeled = 10\n'
    for rest, message in [
        (f"encoder = {encoder!r}\nquick.stepps = 1", "Did you mean 'steps'"),
        ("size = 5", "has no `encoder`"),
        ('prefix = "query: "', "has no `encoder`"),
        ('teacher = { model = "m", promt = "{text}" }', "Did you mean 'prompt'"),
    ]:
        (tmp_path / "mine.toml").write_text(start + rest)
        with pytest.raises(InputError, match=message):
            fairssl.run(tmp_path / "mine.toml")
    assert not batches


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_a_gpu_gives_the_cpu_s_answers(worded, scans, encoder, translator, tmp_path):
    vit, found = tiny_models.image_encoder(tmp_path / "vit", "ViT"), []
    for device in ("cpu", "cuda"):
        texts = fairssl.embed(worded, encoder, device=device).inputs
        images = fairssl.embed(scans, vit, size=24, device=device).inputs
        answers = fairssl.zero_shot(worded, translator, "{text}", device=device).teacher
        found.append([texts, images, answers])
        shutil.rmtree(data_folder())
    for on_cpu, on_gpu in zip(*found, strict=True):
        np.testing.assert_allclose(on_cpu, on_gpu, atol=0.02)
