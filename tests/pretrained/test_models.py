"""Each family of encoder gives its own features, and a broken one is refused."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file, save_file

import fairssl
from fairssl import InputError
from fairssl.datasets.features import with_features
from fairssl.pretrained.images import ImageEncoder
from fairssl.pretrained.sentences import TextEncoder
from fairssl.pretrained.tokens import hashed
from tests import tiny_models
from tests.helpers import brief_compare

pytestmark = pytest.mark.slow
SIZES = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
SIZES |= {"intermediate_size": 16, "initializer_range": 0.2}
VISION = SIZES | {"image_size": 16, "patch_size": 4}
IMAGES = np.random.default_rng(0).integers(0, 255, (40, 16, 16, 3), dtype=np.uint8)
PICTURES = fairssl.from_arrays(IMAGES, np.arange(40) % 2)


def assert_features(found, raw, atol=1e-3):
    np.testing.assert_allclose(found.inputs, with_features(found, raw, "").inputs, atol=atol)


@pytest.fixture(scope="module")
def texts(remarks):
    return list(remarks.inputs[:, 0])


@pytest.fixture(scope="module")
def word(texts):
    return texts[0].split()[0] + " "


@pytest.mark.parametrize(("pooling", "dense"), [("cls", 0), ("max", 0), ("mean", 1)])
def test_a_model_s_own_pooling_and_layers_count(remarks, texts, encoder, tmp_path, pooling, dense):
    model = tiny_models.sentence_model(tmp_path / "model", encoder, pooling, dense)
    assert_features(fairssl.embed(remarks, tmp_path / "model"), model.encode(texts))


def test_a_changed_dense_layer_is_read_again(remarks, texts, encoder, tmp_path):
    prints = set()
    for seed in (1, 2):
        model = tiny_models.sentence_model(tmp_path / "model", encoder, dense=seed)
        assert_features(found := fairssl.embed(remarks, tmp_path / "model"), model.encode(texts))
        prints.add(found.fingerprint())
    assert len(prints) == 2


def test_a_plain_mean_is_not_scaled_before_it_is_centred(remarks, encoder, tmp_path):
    """The records on MiniLM and E5 were made so."""
    tiny_models.sentence_model(tmp_path / "model", encoder)
    found, bare = (fairssl.embed(remarks, each).inputs for each in (tmp_path / "model", encoder))
    np.testing.assert_allclose(found, bare, atol=1e-5)


def test_a_model_s_prompt_is_used_unless_another_is_given(remarks, texts, word, encoder, tmp_path):
    prompts = {"prompts": {"own": word}, "default_prompt_name": "own"}
    model = tiny_models.sentence_model(tmp_path / "model", encoder, "cls", **prompts)
    own, bare = (fairssl.embed(remarks, tmp_path / "model", prefix=each) for each in (None, ""))
    assert_features(own, model.encode([word + each for each in texts], prompt=""))
    assert_features(bare, model.encode(texts, prompt=""))
    assert own.fingerprint() != bare.fingerprint()


def test_a_prefix_that_only_the_card_asks_for(remarks, encoder, tmp_path):
    folder = shutil.copytree(encoder, tmp_path / "model")
    (folder / "README.md").write_text(
        '# Each input text should start with "query: " or "passage: ".'
    )
    asked = fairssl.embed(remarks, encoder, prefix="query: ").inputs
    np.testing.assert_array_equal(fairssl.embed(remarks, folder).inputs, asked)
    assert not np.allclose(fairssl.embed(remarks, encoder).inputs, asked, atol=0.01)


def test_a_choice_of_prompts_is_left_to_the_user(remarks, encoder, tmp_path):
    tiny_models.sentence_model(tmp_path / "a", encoder, prompts={"query": "q: ", "document": "d: "})
    with pytest.raises(InputError, match="'q: ', 'd: '.*`prefix`"):
        fairssl.embed(remarks, tmp_path / "a")
    tiny_models.sentence_model(tmp_path / "b", encoder, prompts={"query": "q: "})
    found, bare = (fairssl.embed(remarks, each).inputs for each in (tmp_path / "b", encoder))
    np.testing.assert_allclose(found, bare, atol=1e-5)


@torch.no_grad()
def test_a_decoder_gives_its_last_token_s_state(remarks, texts, tmp_path):
    folder = tiny_models.decoder(tmp_path / "model", texts)
    split, model = (
        each.from_pretrained(folder)
        for each in (transformers.AutoTokenizer, transformers.AutoModel)
    )
    tokens = [torch.tensor([split(each)["input_ids"]]) for each in texts]
    raw = np.stack([model(each).last_hidden_state[0, -1] for each in tokens])
    assert_features(fairssl.embed(remarks, folder), raw)


@pytest.mark.parametrize(("kind", "size"), [("Siglip", None), ("Siglip", 6), ("CLIP", None)])
@torch.no_grad()
def test_a_model_of_texts_and_images_reads_texts_as_in_training(
    remarks, texts, tmp_path, kind, size
):
    text = {
        "vocab_size": tiny_models.save_tokenizer(tmp_path, texts),
        "max_position_embeddings": 40,
    }
    text |= SIZES | {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}
    config = getattr(transformers, f"{kind}Config")(text_config=text, vision_config=VISION)
    model = transformers.AutoModel.from_config(config).eval()
    model.save_pretrained(tmp_path)
    transformers.ViTImageProcessor().save_pretrained(tmp_path)
    split = transformers.AutoTokenizer.from_pretrained(tmp_path)
    cut = split(texts, truncation=True, max_length=size or 40, return_token_type_ids=False)
    tokens = split.pad(cut, padding="max_length", max_length=40, return_tensors="pt")
    raw = model.get_text_features(**tokens).pooler_output.numpy()
    assert_features(fairssl.embed(remarks, tmp_path, size=size), raw)


@torch.no_grad()
def test_a_model_of_timm_gives_what_its_card_does(tmp_path):
    import timm

    model = timm.create_model("test_resnet").eval()
    timm.models._hub.save_for_hf(model, tmp_path / "model", safe_serialization=True)
    settings = timm.data.resolve_model_data_config(model)
    prepare = timm.data.create_transform(**settings)
    model.reset_classifier(0)
    raw = model(torch.stack([prepare(Image.fromarray(each)) for each in IMAGES]))
    assert_features(fairssl.embed(PICTURES, tmp_path / "model"), raw.numpy())
    mean, spread = (torch.tensor(settings[each]) for each in ("mean", "std"))
    raw = model(((torch.tensor(IMAGES) / 255 - mean) / spread).permute(0, 3, 1, 2))
    assert_features(fairssl.embed(PICTURES, tmp_path / "model", size=16), raw.numpy())


@torch.no_grad()
def test_a_masked_autoencoder_sees_every_patch(tmp_path):
    model = transformers.ViTMAEModel(transformers.ViTMAEConfig(**VISION)).eval()
    prepare = transformers.ViTImageProcessor(size={"height": 16, "width": 16})
    for each in (model, prepare):
        each.save_pretrained(tmp_path / "model")
    model.config.mask_ratio = 0.0
    raw = model(**prepare(list(IMAGES), return_tensors="pt")).last_hidden_state[:, 0]
    assert_features(fairssl.embed(PICTURES, tmp_path / "model"), raw.numpy())


def test_sixteen_bits_only_round_the_features(remarks, encoder, tmp_path):
    vit = tiny_models.image_encoder(tmp_path / "vit", "Dinov2")
    for data, folder in ((remarks, encoder), (PICTURES, vit)):
        rough, fine = (fairssl.embed(data, folder, bits=bits) for bits in (16, 32))
        cosines = (rough.inputs * fine.inputs).sum(axis=1)
        assert 0.9 < cosines.mean() < 1 - 1e-6 and rough.fingerprint() == fine.fingerprint()


def uses(remarks, folder):
    """Every way in which texts reach an encoder."""
    y = np.where(np.arange(len(remarks.labels)) % 3, remarks.labels, -1)
    groups = np.array(remarks.group_names)[remarks.groups]
    yield lambda: fairssl.embed(remarks, folder)
    yield lambda: fairssl.trial(remarks.inputs[:, 0], y, groups, encoder=folder)
    yield lambda: brief_compare(remarks, "uda", settings={"text": {"encoder": str(folder)}})


@pytest.mark.parametrize("renamed", ["", "layer.2."])
def test_weights_that_do_not_load_are_refused(remarks, encoder, tmp_path, renamed):
    path = shutil.copytree(encoder, tmp_path / "model") / "model.safetensors"
    weights = {
        "wrapped." * (renamed in name) + name: each.clone()
        for name, each in load_file(path).items()
    }
    save_file(weights, path, {"format": "pt"})
    for use in uses(remarks, path.parent):
        with pytest.raises(InputError, match="would be random"):
            use()


def test_a_folder_without_its_tokenizer_is_refused(remarks, encoder, tmp_path):
    folder = shutil.copytree(encoder, tmp_path / "model", ignore=shutil.ignore_patterns("token*"))
    for use in uses(remarks, folder):
        with pytest.raises(InputError, match="save_pretrained"):
            use()


def test_a_group_in_an_unknown_script_is_refused_but_a_stray_text_is_not(remarks, encoder):
    def with_amharic(rows):
        texts = [
            f"ዳቦ ወተት {'ሥ' * row}" if rows[row] else text
            for row, (text, *_) in enumerate(remarks.inputs)
        ]
        return replace(remarks, inputs=np.array(texts, dtype=object)[:, None])

    for use in uses(with_amharic(remarks.groups == 1), encoder):
        with pytest.raises(
            InputError, match=f"100% of the texts of the group '{remarks.group_names[1]}'"
        ):
            use()
    stray = fairssl.embed(with_amharic(np.arange(len(remarks.labels)) == 3), encoder)
    assert np.isfinite(stray.inputs).all()


def test_the_built_in_encoder_reads_any_script():
    assert hashed("好吃, ok") == [*hashed("好"), *hashed("吃"), *hashed("ok")]
    assert len(hashed("मीठा ताज़ा।")) == 2 and hashed("सुखी") != hashed("सखा")


def test_by_default_sixteen_bits_are_for_the_models_that_bear_them(texts, tmp_path, monkeypatch):
    monkeypatch.setattr("fairssl.devices.cpu_has_bfloat16", lambda: True)
    monkeypatch.setattr("fairssl.pretrained.images.SMALL", 0)
    monkeypatch.setattr("fairssl.pretrained.sentences.NARROW", 0)
    models = [
        ImageEncoder(tiny_models.image_encoder(tmp_path / kind, kind), None, None, "cpu")
        for kind in ("ViT", "ResNet")
    ]
    for make in (tiny_models.encoder, tiny_models.decoder):
        models.append(TextEncoder.of(make(tmp_path / make.__name__, texts), device="cpu"))
    assert [each.model.dtype for each in models] == [torch.bfloat16, torch.float32] * 2
