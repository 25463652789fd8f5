"""Making a tensor, measuring its gaps, and the definitions' matrices."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

from fairssl import InputError, fact
from fairssl.fact import Tensor, definitions
from fairssl.fact.tensor import short_names
from tests.fact.helpers import ADULT, SMALL, counts, rows_of

LABELS, PREDICTIONS, GROUPS = rows_of(SMALL)
EXPECTED = [list(row) for row in SMALL.values()]


@pytest.mark.parametrize(
    "container",
    [list, tuple, np.array, pd.Series, pd.Categorical, pd.DataFrame, lambda x: x[:, None]],
)
def test_any_container_gives_the_same_counts(container):
    tensor = Tensor.from_predictions(*map(container, (LABELS, PREDICTIONS, GROUPS)))
    assert tensor.counts.tolist() == EXPECTED and list(tensor.groups) == ["A", "B"]


@pytest.mark.parametrize("make", [Tensor.from_predictions, Tensor.from_scores])
def test_series_in_different_orders_are_not_paired_by_position(make):
    table = pd.DataFrame({"y": LABELS, "p": PREDICTIONS, "g": GROUPS, "w": 1})
    shuffled = table.sample(frac=1, random_state=0)
    for groups, weights in [(table["g"], None), (table[["g"]], None), (shuffled["g"], table["w"])]:
        with pytest.raises(InputError, match="same index in different orders"):
            make(shuffled["y"], shuffled["p"], groups, sample_weight=weights)
    unrelated = shuffled["g"].set_axis(range(100, 125))
    assert make(shuffled["y"], shuffled["p"].to_numpy(), unrelated).counts.tolist() == EXPECTED


def test_every_constructor_agrees():
    scores = np.where(PREDICTIONS, 0.5, 0.49)
    weighted = Tensor.from_predictions(
        [1, 1, 0, 0] * 2, [1, 0] * 4, list("AAAABBBB"), sample_weight=np.ravel(EXPECTED)
    )
    for tensor in [
        weighted,
        Tensor.from_counts(SMALL),
        Tensor.from_counts({name: row[::-1] for name, row in weighted.to_frame().iterrows()}),
        Tensor.from_counts(weighted.to_frame().reset_index()),
        Tensor.from_counts(weighted.to_frame().iloc[:, ::-1]),
        Tensor.from_scores(LABELS, scores, sensitive_features=GROUPS),
        Tensor.from_predictions(LABELS == 1, PREDICTIONS * 1.0, sensitive_features=GROUPS),
        Tensor.from_predictions(2 * LABELS - 1, 2 * PREDICTIONS - 1, GROUPS),
    ]:
        assert tensor.counts.tolist() == EXPECTED
        assert list(tensor.groups) == ["A", "B"]
        assert tensor.error == 5 / 25 and tensor.z.sum() == pytest.approx(1)
    assert Tensor.from_totals({"A": (5, 7)}).counts.tolist() == [[5, 0, 0, 7]]


@pytest.mark.parametrize("words", [("denied", "approved"), ("ham", "spam"), (2, 1), ("F", "M")])
def test_the_positive_class_is_not_left_to_the_alphabet(words):
    arguments = np.array(words)[LABELS], np.array(words)[PREDICTIONS], GROUPS
    assert Tensor.from_predictions(*arguments, pos_label=words[1]).counts.tolist() == EXPECTED
    with pytest.raises(InputError, match="pos_label"):
        Tensor.from_predictions(*arguments)


@pytest.mark.parametrize(
    "words", [("no", "Yes"), ("0", "1"), ("not fraud", "fraud"), ("neg", "pos")]
)
def test_some_names_say_which_class_is_positive(words):
    arguments = np.array(words)[LABELS], np.array(words)[PREDICTIONS], GROUPS
    assert Tensor.from_predictions(*arguments).counts.tolist() == EXPECTED


def test_the_positive_label_is_an_ordinary_argument():
    tensor = Tensor.from_predictions([0, 1, 0, 1], [1, 1, 0, 1], list("aabb"), pos_label=1)
    assert tensor.rates["false_positive_rate"].tolist() == [1, 0]


def test_several_columns_of_groups_are_not_run_together():
    parts = {"A": ("ab", "c"), "B": ("a", "bc")}
    rows = [parts[group] for group in GROUPS]
    for columns in (rows, np.array(rows), pd.DataFrame(rows)):
        tensor = Tensor.from_predictions(LABELS, PREDICTIONS, columns)
        assert list(tensor.groups) == [("a", "bc"), ("ab", "c")]
        assert fact.solve(tensor, "EOd").error == pytest.approx(0.24375)
        assert fact.matrix(tensor, "PP").shape == (8, 8) and "bc" in repr(tensor)


@pytest.mark.parametrize("missing", [np.nan, None, pd.NA])
@pytest.mark.parametrize("container", [list, lambda x: np.array(x, object), pd.Series])
def test_a_missing_group_is_one_error_in_every_container(container, missing):
    with pytest.raises(InputError, match="'sensitive_features' is empty in row 4"):
        Tensor.from_predictions([0, 1, 0, 1, 1], [0] * 5, container([*"aabb", missing]))


@pytest.mark.parametrize(("low", "high", "cut"), [(0, 100, 50), (-2, 0.3, 0), (0.8, 0.9, 0.85)])
def test_scores_that_are_not_probabilities_need_a_threshold(low, high, cut):
    scores = np.where(PREDICTIONS, high, low)
    with pytest.raises(InputError, match="threshold"):
        Tensor.from_scores(LABELS, scores, GROUPS)
    assert Tensor.from_scores(LABELS, scores, GROUPS, threshold=cut).counts.tolist() == EXPECTED


def test_high_probabilities_of_a_common_class_are_scores():
    scores = np.linspace(0.6, 1, 500)
    labels = np.random.default_rng(0).random(500) < scores
    assert Tensor.from_scores(labels, scores, np.arange(500) % 2).accuracy == labels.mean()


@pytest.mark.parametrize(
    "column", [np.arange(600) / 7, (np.random.default_rng(0).normal(size=600)).round(1), range(600)]
)
def test_a_measurement_is_not_a_group(column):
    with pytest.raises(InputError, match="measurement"):
        Tensor.from_predictions(*np.zeros((2, 600)), column)
    assert len(Tensor.from_predictions(*np.zeros((2, 600)), np.arange(600) % 30 / 7).groups) == 30


def test_the_margin_of_a_table_is_not_a_group():
    tensor = Tensor.from_counts(SMALL | {"All": np.sum(EXPECTED, axis=0)})
    assert tensor.counts.tolist() == EXPECTED
    assert len(Tensor.from_counts(SMALL | {"All": (1, 2, 3, 4)}).groups) == 3


def test_the_unit_of_survey_weights_moves_no_interval():
    weights = np.random.default_rng(0).integers(1, 9, len(LABELS))
    tensors = [
        Tensor.from_predictions(LABELS, PREDICTIONS, GROUPS, sample_weight=unit * weights)
        for unit in (1, 5000, 0.001)
    ]
    for tensor in tensors:
        pd.testing.assert_frame_equal(fact.gaps(tensor), fact.gaps(tensors[0]))
        assert fact.gaps(fact.solve(tensor, "DP").tensor, "DP")["high"].item() > 0.3
        with pytest.raises(InputError, match="head_counts=True"):
            fact.frontier(tensor, "DP", resamples=20)
    equal = Tensor.from_predictions(LABELS, PREDICTIONS, GROUPS, sample_weight=[700] * 25)
    pd.testing.assert_frame_equal(fact.gaps(equal), fact.gaps(Tensor.from_counts(SMALL)))


def test_intervals_cover_under_weights_that_go_with_the_outcome():
    random, covered = np.random.default_rng(0), []
    for _ in range(200):
        selected = random.random(400) < 0.2
        arguments = np.ones(400), selected, np.arange(400) % 2
        tensor = Tensor.from_predictions(*arguments, sample_weight=np.where(selected, 900, 100))
        covered.append(fact.gaps(tensor, "DP")["low"].item() == 0)
    assert np.mean(covered) >= 0.93


def test_head_counts_are_people_and_shares_have_no_interval():
    rows = [1, 1, 0, 0] * 2, [1, 0] * 4, list("AAAABBBB")
    counts, expected = np.ravel(EXPECTED), fact.gaps(Tensor.from_counts(SMALL))
    assert fact.gaps(Tensor.from_predictions(*rows, sample_weight=counts)).equals(expected)
    twice, parts = [each * 2 for each in rows], np.r_[counts - 1, [1] * 8]
    assert fact.gaps(Tensor.from_predictions(*twice, sample_weight=parts, head_counts=True)).equals(
        expected
    )
    unnamed = fact.gaps(Tensor.from_predictions(*twice, sample_weight=parts))
    assert (unnamed["high"] > expected["high"]).all()
    for name in ("count", "n", "size", "household_size"):  # a name decides nothing
        named = Tensor.from_predictions(*twice, sample_weight=pd.Series(parts, name=name))
        assert fact.gaps(named).equals(unnamed)
    shares = fact.gaps(Tensor.from_counts(Tensor.from_counts(SMALL).to_frame() / 25))
    assert np.allclose(shares["gap"], expected["gap"]) and shares["low"].isna().all()


def test_float32_scores_give_the_float64_result():
    scores = np.where(PREDICTIONS, 0.8, 0.3)
    for each in (scores, scores.astype(np.float32), pd.Series(scores, dtype="Float32")):
        tensor = Tensor.from_scores(LABELS, each, GROUPS)
        assert fact.solve(tensor, "EOd").error == pytest.approx(0.24375, abs=1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Tensor.from_predictions([], [], []), "`y_true` is empty"),
        (lambda: Tensor.from_predictions([0, 1], [0], "ab"), "2 examples, but `y_pred` has 1"),
        (lambda: Tensor.from_predictions([0, 1], [0, 1], "sex"), "a value for each example"),
        (lambda: Tensor.from_predictions([0, 1], [0.2, 0.9], [0, 1]), "not probabilities"),
        (lambda: Tensor.from_predictions([0, 1, 2], [0] * 3, [0] * 3), "for two classes"),
        (lambda: Tensor.from_predictions([0, 1], ["0", "1"], [0, 1]), "for two classes"),
        (lambda: Tensor.from_predictions([0, None], [0, 1], [0, 1]), "'y_true' is empty in row 1"),
        (lambda: Tensor.from_predictions([0, 1], [0, 1], [0, 1], pos_label=2), "positive label 2"),
        (lambda: Tensor.from_predictions(["a"], ["a"], [0]), "Say which class"),
        (lambda: Tensor.from_predictions([0], [0], [0], sample_weight=[-1]), "negative in row 0"),
        (lambda: Tensor.from_predictions(*np.zeros((2, 1001)), range(1001)), "limit is 1,000"),
        (lambda: Tensor.from_scores([0, 1], [0.1, np.nan], [0, 1]), "nan in row 1"),
        (lambda: Tensor.from_scores([0, 1], np.eye(2), [0, 1]), "that of the positive class"),
        (lambda: Tensor.from_predictions([1], [1], [0], pos_label="1"), "positive label '1'"),
        (lambda: Tensor.from_counts({"a": {1, 2, 3, 4}}), "must be a list"),
        (lambda: Tensor.from_counts({"a": {"tp": 1}}), "must be named .tp, fn, fp, tn"),
        (lambda: Tensor.from_counts({}), "as a dictionary"),
        (lambda: Tensor.from_counts({"a": (1, 2, 3)}), "'a' has 3 counts"),
        (lambda: Tensor.from_counts({"a": (1, 2, 3, -4)}), "0 or more, not -4"),
        (lambda: Tensor.from_counts({"a": (0, 0, 0, 0)}), "'a' has nobody"),
        (lambda: Tensor.from_counts({np.nan: (1, 1, 1, 1)}), "missing value"),
        (lambda: Tensor.from_predictions([0, 1], [0, 1], ["1", "."]), "marks a missing group"),
        (lambda: Tensor.from_scores(["yes", ""], [0, 1], [0, 1]), "is empty in row 1"),
        (lambda: Tensor.from_scores(["yes", "unlabeled"], [0, 1], [0, 1]), "marks no label"),
        (lambda: fact.gaps(SMALL), "must be a Tensor, not dict"),
        (lambda: fact.matrix(Tensor.from_counts(SMALL), "DP + PP"), "separately"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_every_gap_by_hand():
    table = fact.gaps(Tensor.from_counts(SMALL), scores=(0.2, 0.7), weights=(1, 0.25))
    expected = {"DP": 1 / 2 - 4 / 15, "EOp": 0.2, "PE": 0.1, "EOd": 0.2, "EFNR": 0.2, "PCB": 0.1}
    expected |= {"NCB": 0.05, "CB": 0.1, "REOd": 0.05, "CG": 0.1, "PP": 0.05}
    expected |= {"EFOR": 1 / 5 - 2 / 11, "CA": 0.05}
    assert table["gap"].to_dict() == pytest.approx(expected)
    assert (table["low"] <= table["gap"]).all() and (table["gap"] < table["high"]).all()


def test_an_undefined_rate_is_flagged_and_not_taken_for_zero():
    tensor = Tensor.from_predictions([1, 0, 0, 0], [1, 0, 0, 0], list("aabb"))
    table = fact.gaps(tensor)
    assert np.isnan(tensor.rates.loc["b", "true_positive_rate"])
    assert table.loc["EOd", "gap"] == 0 and table.loc["EOd", "omitted"] == ["b"]
    assert np.isnan(table.loc["EOp", "gap"])
    assert fact.gaps(tensor, "REOd", weights=(1, 0))["omitted"].tolist() == [[]]


def test_a_group_of_one_has_a_rate_and_a_wide_interval():
    tensor = Tensor.from_predictions([0, 1, 1], [0, 1, 1], list("aab"))
    assert tensor.rates["selection_rate"].tolist() == [0.5, 1.0]
    _, _, low, high, _ = fact.gaps(tensor, "DP").iloc[0]
    assert low == 0 and high > 0.9


def test_the_interval_is_newcombe_s():
    # His example: 56 of 70 against 48 of 80.
    row = fact.gaps(Tensor.from_counts({1: (56, 14, 1, 1), 2: (48, 32, 1, 1)}), "EOp").iloc[0]
    assert (row["low"], row["high"]) == pytest.approx((0.0524, 0.3339), abs=1e-4)


@pytest.mark.parametrize("rates", [[0.6, 0.6], [0.6] * 5, [0.3, 0.5, 0.55, 0.6]])
def test_the_interval_covers_the_true_gap(rates):
    hits = np.random.default_rng(0).binomial(100, rates, (200, len(rates)))
    tensors = (Tensor.from_counts(dict(enumerate(np.c_[h, 100 - h, h, h]))) for h in hits)
    table = pd.concat(fact.gaps(tensor, "EOp") for tensor in tensors)
    assert np.mean((table["low"] <= np.ptp(rates)) & (np.ptp(rates) <= table["high"])) >= 0.92


def test_the_rows_are_the_published_ones():
    (m1, m0), (q1, q0), v0, v1 = (1974, 340), (4557, 2898), 0.1, 0.7
    n1, n0, n = m1 + q1, m0 + q0, 9769
    rows = {
        "DP": [np.array([n0, 0, n0, 0, -n1, 0, -n1, 0]) / n],
        "EOd": np.array([[m0, 0, 0, 0, -m1, 0, 0, 0], [0, 0, q0, 0, 0, 0, -q1, 0]]) / n,
        "EFNR": [np.array([0, m0, 0, 0, 0, -m1, 0, 0]) / n],
        "PCB": [m0 * np.array([v1 / m1, v0 / m1, 0, 0, -v1 / m0, -v0 / m0, 0, 0])],
        "NCB": [q0 * np.array([0, 0, v1 / q1, v0 / q1, 0, 0, -v1 / q0, -v0 / q0])],
        "REOd": [n / 2 * np.array([0, 1 / m1, 1 / q1, 0, 0, -1 / m0, -1 / q0, 0])],
        "CG": [*np.kron(np.eye(2), [0.3, 0, -0.7, 0]), *np.kron(np.eye(2), [0, 0.9, 0, -0.1])],
    }
    for name, expected in rows.items():
        assert np.allclose(fact.matrix(Tensor.from_counts(ADULT), name, scores=(v0, v1)), expected)


def test_the_quadratic_forms():
    tensor = Tensor.from_counts(SMALL)
    z, forms = tensor.z, fact.matrix(tensor, "CA").to_numpy().reshape(2, 8, 8)
    assert z @ forms @ z / 2 == pytest.approx([(4 * 1 - 3 * 1) / 625, (1 * 9 - 2 * 4) / 625])
    assert (forms == forms.transpose(0, 2, 1)).all()


@pytest.mark.slow
@given(counts)
def test_a_matrix_vanishes_exactly_when_the_gap_does(counts):
    tensor = Tensor.from_counts(counts)
    for name, gap in fact.gaps(tensor)["gap"].items():
        values = fact.matrix(tensor, name).to_numpy() @ tensor.z
        if name in ("PP", "EFOR", "CA"):
            values = values.reshape(-1, len(tensor.z)) @ tensor.z
        assert np.allclose(values, 0, atol=1e-13) == (not gap > 1e-12)


def test_long_names_and_spellings():
    for short, definition in definitions.DEFINITIONS.items():
        for name in [short.upper(), *definition.names, definition.names[0].replace(" ", "_")]:
            assert short_names(name) == [short]
    assert short_names("Equalized-Odds + dp + EOd") == ["EOd", "DP"]
    assert short_names("equalised odds, relaxed equalised odds") == ["EOd", "REOd"]


def test_a_new_definition_is_one_line(monkeypatch):
    accuracy = definitions.Rate("accuracy", (definitions.Mean(TP=1, FN=0, FP=0, TN=1),))
    monkeypatch.setitem(definitions.DEFINITIONS, "AP", definitions.Definition([accuracy], ["ap"]))
    tensor = Tensor.from_counts({"a": (9, 1, 1, 9), "b": (7, 3, 3, 7)})
    assert fact.gaps(tensor).loc["AP", "gap"] == pytest.approx(0.2)
    assert fact.solve(tensor, "AP").error == fact.lafop(tensor, "AP").error == pytest.approx(0.3)


def test_a_group_s_name_stays_text():
    page = Tensor.from_counts({"<b>$x$": (1, 2, 3, 4)})._repr_html_()
    assert "<b>" not in page and "$x$" not in page


@pytest.mark.slow
def test_fact_loads_neither_torch_nor_scikit_learn():
    code = "import sys; from fairssl import fact; assert not {'torch', 'sklearn'} & {*sys.modules}"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
