"""The encoder: padding, mixing, and the frozen layers."""

import pytest
import torch
import transformers

from fairssl import InputError
from fairssl.pretrained.encoder import PADDING, Encoder, Frozen, Mixture, interpolate, take_apart
from fairssl.pretrained.tokens import tokenise
from fairssl.settings import Text
from tests import tiny_models

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def texts(remarks):
    """More than one chunk of them, from 1 to 24 words long."""
    words = " ".join(remarks.inputs[:, 0]).split()
    return [" ".join(words[10 * row :][: 1 + 7 * row % 24]) for row in range(20)]


def build(folder, texts, **changes):
    text = Text(encoder=folder, tokens=32, **changes)
    return Encoder(text).eval(), torch.tensor(tokenise(texts, text))[:, None]


@pytest.fixture(params=["as on a CPU", "as on a GPU"])
def either_way(request, monkeypatch):
    monkeypatch.setattr("fairssl.pretrained.encoder.can_look", lambda _: "CPU" in request.param)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("kind", ["Bert", "Roberta", "DistilBert"])
@pytest.mark.parametrize("layers", [0, 2, 3])
def test_a_batch_gives_what_the_model_itself_gives_each_text_alone(texts, kind, layers, tmp_path):
    folder = tiny_models.encoder(tmp_path, texts, kind)
    model, tokens = build(folder, texts, frozen=layers)
    whole = transformers.AutoModel.from_pretrained(folder).eval()
    alone = [whole(row[row != PADDING][None]).last_hidden_state.mean(dim=1) for row in tokens]
    assert torch.allclose(model(tokens), torch.cat(alone), atol=1e-4)


def test_interpolation_by_hand():
    hidden = torch.tensor([[2.0, 4.0], [10.0, 99.0]])[..., None]  # 99 is on padding
    weights = torch.tensor([[0.5, 0.5], [1.0, 0.0]])
    mixed, joint = interpolate(hidden, weights, torch.tensor([1, 0]), torch.tensor([0.2, 0.0]))
    assert joint.tolist() == [pytest.approx([0.6, 0.4]), [1, 0]]
    assert mixed[0, :, 0].tolist() == pytest.approx([(0.4 * 2 + 0.2 * 10) / 0.6, 4])


def test_texts_of_one_length_are_mixed_as_published():
    hidden, weights = torch.arange(12.0).view(2, 3, 2), torch.full((2, 3), 1 / 3)
    mixed, _ = interpolate(hidden, weights, torch.tensor([1, 0]), torch.tensor([0.3, 0.3]))
    assert torch.allclose(mixed, 0.7 * hidden + 0.3 * hidden.flip(0))


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("layer", [0, 1, 2, 3])
def test_mixing_happens_inside_the_encoder(encoder, texts, layer):
    model, tokens = build(encoder, texts, mix_after=[layer])
    plain, partners = model(tokens), torch.arange(len(texts)).roll(1)

    def mixed(share):
        return model(Mixture(tokens, partners, torch.full([len(texts)], share), 0.5))

    assert torch.allclose(mixed(0.0), plain, atol=1e-5)
    assert torch.allclose(mixed(1.0), plain[partners], atol=1e-5)
    # Only after the last layer is it the same as mixing the outputs.
    assert torch.allclose(mixed(0.4), plain.lerp(plain[partners], 0.4), atol=1e-4) == (layer == 3)


@pytest.mark.usefixtures("either_way")
def test_a_mixture_does_not_depend_on_the_padding_around_it(encoder, texts):
    model, tokens = build(encoder, texts, frozen=1, mix_after=[2])
    partners = torch.arange(len(texts)) ^ 1
    shares = torch.full([len(texts)], 0.3)
    pair = model(Mixture(tokens[:2], partners[:2], shares[:2], 0.0))
    assert torch.allclose(model(Mixture(tokens, partners, shares, 0.0))[:2], pair, atol=1e-5)


@pytest.mark.parametrize(("capacity", "again"), [(10**6, 0), (64, 20)])
def test_frozen_layers_read_a_text_once_while_there_is_room(
    encoder, texts, capacity, again, monkeypatch
):
    monkeypatch.setattr("fairssl.pretrained.encoder.CAPACITY", capacity)
    text = Text(encoder=encoder, tokens=32, frozen=2)
    layers = Frozen(text, torch.device("cpu"), torch.float32)
    reads, tokens = [], torch.tensor(tokenise(texts, text))
    first = layers(tokens)
    layers.layers.register_forward_hook(lambda *_: reads.append(1))
    assert torch.equal(layers(tokens.flip(0)), first.flip(0))
    assert len(reads) == again


@pytest.mark.parametrize("pretrained", [False, True])
def test_empty_and_very_long_texts(encoder, texts, pretrained):
    model, tokens = build(encoder * pretrained, ["", " \n", "?", texts[3] * 2000])
    assert tokens.shape == (4, 1, 32) and PADDING not in tokens[3]
    assert model(tokens).isfinite().all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"frozen": 4}, "at most 3"),
        ({"frozen": 2, "mix_after": [1]}, "must lie between"),
        ({"tokens": 600}, "cannot read 600 tokens"),
    ],
)
def test_settings_that_the_encoder_cannot_take(encoder, changes, message):
    with pytest.raises(InputError, match=message):
        Encoder(Text(**{"encoder": encoder, "tokens": 32} | changes))


def test_models_that_are_no_encoders(translator, tmp_path):
    with pytest.raises(InputError, match="built like BERT"):
        Encoder(Text(encoder=translator, tokens=32))
    with pytest.raises(InputError, match="Cannot load the model"):
        Encoder(Text(encoder=str(tmp_path), tokens=32))


@pytest.mark.usefixtures("either_way")
def test_an_encoder_is_accepted_in_the_middle_of_a_pass_in_16_bits(encoder):
    with torch.autocast("cpu", torch.bfloat16):
        assert len(take_apart(Text(encoder=encoder, tokens=8))[1]) == 3
