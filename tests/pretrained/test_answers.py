"""`zero_shot` gives a language model's own odds of each whole name."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers

import fairssl
from fairssl import InputError
from tests import tiny_models

pytestmark = pytest.mark.slow
WORDS = [
    "soup",
    "bread",
    "rice",
    "goal",
    "coach",
    "match",
    "a",
    "meal",
    "sport",
    "news",
    "or",
    "user",
    "bot",
    "0",
    "1",
]
TEXTS = [
    " ".join(np.random.default_rng(row).choice(WORDS[row % 2 * 3 :][:3], 3 + row % 5))
    for row in range(40)
]
DATA = fairssl.from_texts(TEXTS, np.arange(40) % 2)
CHAT = "user {{ messages[0].content }}{% if add_generation_prompt %} bot{% endif %}"


def named(*names):
    return replace(DATA, class_names=list(names))


@torch.no_grad()
def chance(folder, question, name):
    """Work it out plainly, for one text and with no cache."""
    split = transformers.AutoTokenizer.from_pretrained(folder)
    answer = split(name, add_special_tokens=False)["input_ids"]
    if transformers.AutoConfig.from_pretrained(folder).is_encoder_decoder:
        model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder)
        asked, labels = split(question)["input_ids"], split(name)["input_ids"][:-1]
        logits = model(torch.tensor([asked]), labels=torch.tensor([labels])).logits[0]
    else:
        model = transformers.AutoModelForCausalLM.from_pretrained(folder)
        asked = split(question, add_special_tokens=False)["input_ids"]
        logits = model(torch.tensor([asked + answer[:-1]])).logits[0]
    steps = logits[-len(answer) :].softmax(dim=1)
    return steps[range(len(answer)), answer].prod().item()


@pytest.mark.parametrize(
    ("make", "options", "form"),
    [
        (tiny_models.translator, {}, "{}"),
        (tiny_models.decoder, {}, "[CLS] {}"),
        (tiny_models.decoder, {"kind": "GPT2"}, "[CLS] {}"),
        (tiny_models.decoder, {"chat": CHAT}, "user {} bot"),
    ],
)
@pytest.mark.parametrize("names", [("a meal", "a sport"), ("sport", "sport news")])
def test_a_class_is_scored_by_its_whole_name(tmp_path, make, options, form, names):
    folder, ending = make(tmp_path / "model", WORDS, **options), " or ".join(names)
    taught = fairssl.zero_shot(named(*names), folder, "{text} " + ending, size=5)
    for row in (0, 9):
        question = form.format(" ".join([*TEXTS[row].split()[:5], ending]))
        first, second = (chance(folder, question, name) for name in names)
        first -= second * names[1].startswith(names[0])
        assert taught.teacher[row, 0] == pytest.approx(first / (first + second), abs=1e-4)
    assert taught.fingerprint() != named(*names).fingerprint()


def test_a_name_counts_in_the_prompt_s_letter_case(tmp_path):
    folder = tiny_models.translator(tmp_path / "model", [*WORDS, "Meal"])
    split = transformers.AutoTokenizer.from_pretrained(folder, do_lower_case=False)
    split.save_pretrained(folder)
    found = fairssl.zero_shot(named("meal", "sport"), folder, "{text} Meal or sport").teacher[0]
    *meal, sport = (
        chance(folder, f"{TEXTS[0]} Meal or sport", n) for n in ("meal", "Meal", "sport")
    )
    assert found[1] == pytest.approx(sport / (sum(meal) + sport), abs=1e-4)


@pytest.mark.parametrize(("lead", "prompt"), [(20, "{text} 0 or 1"), (5, "{text}")])
def test_a_name_that_the_model_never_says_is_refused(tmp_path, lead, prompt):
    folder = tiny_models.translator(tmp_path / "model", WORDS)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder)
    split = transformers.AutoTokenizer.from_pretrained(folder)
    model.final_logits_bias[0, split.convert_tokens_to_ids(["meal", "sport"])] = lead
    model.save_pretrained(folder)
    for names in ((0, 1), ("meal", 1)):
        with pytest.raises(InputError, match="never answers '[01]'.*begins with '(meal|sport)"):
            fairssl.zero_shot(named(*names), folder, prompt)
    assert fairssl.zero_shot(named("meal", "sport"), folder, prompt).teacher.shape == (40, 2)


def test_what_cannot_be_asked_is_refused(tmp_path, synthetic):
    folder = tiny_models.translator(tmp_path / "model", WORDS)
    amharic = replace(named("meal", "sport"), inputs=np.full((40, 1), "ዳቦ ወተት", dtype=object))
    for dataset, prompt, message in [
        (synthetic, "{text}", "holds none"),
        (DATA, "Which?", "needs {text} once"),
        (named("unheard", "sport"), "{text}", "cannot write the class 'unheard'"),
        (named("Sport", "sport"), "{text}", "'Sport' and 'sport' alike"),
        (amharic, "{text}", "lacks most of the letters"),
    ]:
        with pytest.raises(InputError, match=message):
            fairssl.zero_shot(dataset, folder, prompt)
