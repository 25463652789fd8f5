"""A trial's own network reads every kind of column, in training and afterwards."""

import io
import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from fairssl import InputError, trial
from fairssl.experiments.classifiers import logistic_regression
from fairssl.trials.preparing import vectoriser
from tests import tiny_models

RANDOM = np.random.default_rng(0)
LABELS, NOISE = RANDOM.integers(2, size=600), RANDOM.normal(size=600)
QUICK = {"steps": 150, "alternatives": []}


def learnt(X, labels=LABELS):
    """The accuracy on the second half of a linear model of the vectors."""
    steps, half = vectoriser(X, []).steps, len(labels) // 2
    vectors = steps.fit_transform(X)
    np.testing.assert_allclose(steps.transform(X[7:8]), vectors[7:8], atol=1e-4)
    model = logistic_regression(10).fit(vectors[:half], labels[:half])
    return model.score(vectors[half:], labels[half:])


def sentences(first, second, shared, gap):
    words = first.split(), second.split()
    parts = ([*RANDOM.choice(words[n], 2), *RANDOM.choice(shared.split(), 4)] for n in LABELS)
    return [gap.join(RANDOM.permutation(each)) for each in parts]


@pytest.mark.parametrize(
    "texts",
    [
        sentences("好吃 新鲜 满意", "难吃 太慢 失望", "今天 这家 餐厅 我们 觉得 服务", ""),
        sentences("おいしい 最高", "まずい 最悪", "今日は この店 料理が とても でした", ""),
        sentences("อร่อย ดีมาก", "แย่ ช้า", "วันนี้ ร้านนี้ อาหาร เรา คิดว่า", ""),
        sentences("मीठा सुखी खुशी", "बुरा दुखी फीका", "आज यह घर हम पर अब", " "),
        sentences("ভালো সুখী", "বাজে বাসি", "আজ এই বাড়ি আমি তাই", " "),
    ],
    ids=["Chinese", "Japanese", "Thai", "Hindi", "Bengali"],
)
def test_texts_in_any_script_are_read_alone_and_in_a_table(texts):
    assert learnt(texts) > 0.95
    assert learnt(pd.DataFrame({"text": pd.Series(texts).mask(NOISE > 2.3), "x": NOISE})) > 0.9


def test_a_large_corpus_whose_scripts_take_turns_is_read_in_both(monkeypatch):
    monkeypatch.setattr("fairssl.trials.vectors.MOST_TEXTS", 400)
    words = [["good meal", "好吃 新鲜"], ["awful trip", "太慢 失望"]]
    assert learnt([words[label][row % 2] + f" {row}" for row, label in enumerate(LABELS)]) > 0.95


CODE = RANDOM.permutation(2400) % 60


@pytest.mark.parametrize(
    "column",
    [
        pd.Categorical(CODE),
        pd.Categorical(CODE + 0.5),
        [f"d{each}" for each in CODE],
        [f"0{each}" for each in CODE],
        [f"district {each}" for each in CODE],
    ],
)
def test_many_even_categories_are_learnt(column):
    table = pd.DataFrame({"district": column, "x": RANDOM.random(2400)})
    assert learnt(table, CODE % 2) > 0.98 and learnt(table["district"], CODE % 2) > 0.9


def test_small_categories_beside_a_large_one_are_learnt():
    code = np.where(RANDOM.random(2400) < 0.7, 60, CODE)
    assert learnt(pd.DataFrame({"code": pd.Categorical(code), "x": 0}), code % 2) > 0.98


def test_a_column_of_vectors_is_spread_out():
    vectors = pd.Series(list(RANDOM.normal(size=(600, 4)) + 3 * LABELS[:, None]))
    assert learnt(vectors) > 0.98
    assert learnt(pd.DataFrame({"v": vectors.map(list).mask(NOISE > 2.3), "x": NOISE})) > 0.97


def test_an_id_does_not_give_away_the_order_of_the_classes():
    table = pd.DataFrame({"id": range(600), "key": [f"k{n}" for n in range(600)], "x": NOISE})
    paid = RANDOM.permutation(10**6)[:600]
    assert vectoriser(table.assign(paid=paid), []).ids == ["id", "key"]


TABLE = pd.DataFrame(
    {
        "stage": RANDOM.choice(["1", "2", "X"], 600),
        "zip": RANDOM.choice(["007", "012", "100"], 600),
        "cover": RANDOM.choice(["None", "full"], 600),
        "paid": (10_000 + 1000 * NOISE).round(),
        "owner": NOISE > 0,
        "day": pd.to_datetime(RANDOM.integers(900, size=600), unit="D"),
    }
)
BATCH = TABLE.query("stage != 'X'")[:30]


@pytest.fixture(scope="module")
def steps():
    return vectoriser(TABLE, []).steps.fit(TABLE)


@pytest.mark.parametrize(
    "batch",
    [
        pd.read_csv(io.StringIO(BATCH.to_csv())),
        BATCH.astype({"stage": float, "zip": float, "owner": int}),
        BATCH.astype(str).iloc[:, ::-1],
        BATCH.astype("category"),
        BATCH.assign(day=BATCH["day"].dt.to_period("D")),
        BATCH.assign(
            paid=BATCH["paid"].map("{:,.1f}".format), cover=BATCH["cover"].str.upper() + " "
        ),
    ],
)
def test_a_row_is_read_alike_in_whatever_types_it_comes(steps, batch):
    np.testing.assert_allclose(steps.transform(batch), steps.transform(BATCH), atol=1e-5)


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        (BATCH.assign(paid="9,500"), "held numbers.*'9,500'"),
        (BATCH.assign(paid="$9500"), "held numbers"),
        (BATCH.assign(paid=np.inf), "infinite"),
        (BATCH.assign(day="01/02/1971"), "held dates"),
        (BATCH.assign(day=19710201), "held dates"),
        (BATCH.drop(columns="zip"), "Unknown column 'zip'"),
        (BATCH.to_numpy()[:, :3], "3 column"),
        ("one text", "must have rows"),
    ],
)
def test_a_row_that_cannot_be_read_is_refused(steps, batch, message):
    with pytest.raises(InputError, match=message):
        steps.transform(batch)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([[0.5] * (2 + n % 2) for n in range(3000)], "vectors of one length"),
        ([["a", "b"]] * 3000, "list of words"),
        ([f"[{n}.5, 0.25]" for n in range(3000)], "vectors as text"),
        ([f"c{n // 2}" for n in range(3000)], "1,500 categories"),
    ],
)
def test_a_column_that_cannot_be_learnt_is_refused(column, message):
    with pytest.raises(InputError, match=message):
        vectoriser(pd.DataFrame({"odd": column, "x": 0}), [])


@pytest.mark.parametrize("options", [{"treatment": "align-groups"}, {"treatment": "balance-both"}])
def test_a_treatment_by_group_needs_the_unlabelled_rows_groups(options):
    y, groups = (pd.Series(each).where(NOISE > 0) for each in (LABELS, TABLE["cover"]))
    with pytest.raises(InputError, match="needs the group of every unlabelled row"):
        trial(TABLE[["paid"]], y, groups, **options)


@pytest.mark.parametrize("options", [{"estimator": LogisticRegression()}, {"settings": QUICK}])
def test_a_model_on_an_encoder_takes_raw_texts_also_after_pickling(remarks, tmp_path, options):
    texts, rows = remarks.inputs[:, 0], np.arange(len(remarks.labels))
    first = tiny_models.encoder(tmp_path / "first", texts)
    features = tiny_models.sentence_model(tmp_path / "model", first, "max", 1).encode(list(texts))
    y = pd.Series(np.array(["no", "yes"])[remarks.labels]).where(rows % 3 == 0)
    table = pd.DataFrame({"text": texts, "kind": remarks.groups})
    result = trial(table, y, "kind", seeds=1, folds=2, encoder=tmp_path / "model", **options)
    expected = result.model.predict_proba(table)
    if "estimator" in options:
        plain = trial(features, y, remarks.groups, seeds=1, folds=2, **options)
        np.testing.assert_allclose(expected, plain.model.predict_proba(features), atol=1e-4)

    stored = pickle.dumps(result.model)
    shutil.rmtree(tmp_path / "model")
    model = pickle.loads(stored)
    np.testing.assert_allclose(model.predict_proba(list(texts)), expected, atol=1e-5)
    assert model.predict([texts[0], None])[0] == model.classes_[expected[0].argmax()]
    assert not (tmp_path / "data").exists()
    with pytest.raises(InputError, match="X must be texts"):
        trial(table, y, encoder=first, **options)
