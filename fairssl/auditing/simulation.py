"""Made-up experiments whose true ratios are known, to try the statistics on."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri

from fairssl.benefit import MODELS
from fairssl.errors import InputError
from fairssl.inputs.arguments import as_count, as_number
from fairssl.inputs.columns import LIMITS, check_rows


def simulate(
    baseline: ArrayLike,
    ratio: ArrayLike,
    ideal: ArrayLike,
    n: ArrayLike,
    *,
    seeds: int = 1,
    training_noise: float = 0.0,
    together: float = 0.0,
    correlation: float = 0.6,
    repeats: int = 1,
    random_state: int = 0,
) -> pd.DataFrame:
    """Draw a predictions table for each of `repeats` independent experiments.

    A model gets an example right if the example's difficulty for it, a normal
    variable, is below the threshold that gives the model its accuracy.

    Parameters
    ----------
    baseline, ratio, ideal, n
        Each group's true baseline accuracy, benefit ratio and ideal accuracy,
        and its number of test examples. One value stands for all groups.
    seeds
        How many times each model is trained. All seeds sit the same test.
    training_noise
        The standard deviation of a group's true accuracy from seed to seed.
    together
        The share of that variance which is a seesaw: it moves the even groups
        one way and the odd groups the other, as a shifted threshold would.
    correlation
        The share of an example's difficulty that is the same for all three
        models. Half of the rest stays with a model in every seed.

    Returns
    -------
    pandas.DataFrame
        Predictions, for ``benefit_ratio(table, by="repeat")``.
    """
    fractions = {"training_noise": training_noise, "together": together, "correlation": correlation}
    for name, value in fractions.items():
        as_number(value, name, most=1)
    runs = as_count(seeds, "seeds", 1, LIMITS["seeds"]) * as_count(repeats, "repeats", 1, 10**6)
    try:
        low, share, high, sizes = np.broadcast_arrays(np.atleast_1d(baseline), ratio, ideal, n)
    except ValueError:
        raise InputError("Give one value for each group, or one for them all.") from None
    for at in range(len(sizes)):
        as_number(low[at], "baseline", most=1)
        as_number(high[at], "ideal", most=1)
        as_number(low[at] + share[at] * (high[at] - low[at]), "semi", most=1)
        as_count(sizes[at], "n", 1, LIMITS["rows"])
    check_rows(runs * int(sizes.sum()))
    generator = np.random.default_rng(random_state)
    accuracy = np.stack([low, low + share * (high - low), high])[:, None, None]
    group = np.repeat(np.arange(len(sizes)), sizes)

    def normal(variance: float, *shape: int) -> np.ndarray:
        return generator.standard_normal(shape, np.float32) * np.float32(variance**0.5)

    # Axes: [models, repeats, seeds, groups or examples].
    seesaw = normal(together, 3, repeats, seeds, 1) * (-1) ** np.arange(len(sizes))
    luck = seesaw + normal(1 - together, 3, repeats, seeds, len(sizes))
    threshold = ndtri(np.clip(accuracy + training_noise * luck, 0, 1)).astype(np.float32)
    difficulty = normal((1 - correlation) / 2, 3, repeats, seeds, len(group))
    difficulty += normal((1 - correlation) / 2, 3, repeats, 1, len(group))
    difficulty += normal(correlation, 1, repeats, 1, len(group))
    wrong = difficulty > threshold[..., group]

    repeat, seed, example = np.indices(wrong.shape[1:], dtype=np.int32).reshape(3, -1)
    label = (example % 2).astype(np.int8)
    columns = {"repeat": repeat, "seed": seed, "example": example, "group": group[example]}
    predictions = {
        model: label ^ errors.ravel() for model, errors in zip(MODELS, wrong, strict=True)
    }
    return pd.DataFrame(columns | {"label": label} | predictions)
