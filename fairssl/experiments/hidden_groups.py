"""Stand-ins for groups that nobody has named: clusters of a trained model's features."""

import numpy as np
from torch import nn

from fairssl.randomness import stream
from fairssl.training.loop import predict
from fairssl.training.networks import Mirrored

CLUSTERS_PER_CLASS = 5  # unless the settings give a number


def features_and_guesses(model: nn.Module, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What a model's last layer reads, (examples, features), and its class probabilities."""
    model = model.network if isinstance(model, Mirrored) else model
    *_, last = (layer for layer in model.modules() if isinstance(layer, nn.Linear))
    chunks = []
    with last.register_forward_pre_hook(lambda _, given: chunks.append(given[0].cpu().numpy())):
        guesses = predict(model, inputs)
    return np.concatenate(chunks), guesses


def find_clusters(features: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Number each example's cluster from 0 up, with no number unused."""
    from sklearn.cluster import MiniBatchKMeans  # slow to import, and needed only here

    # A feature vector's length mostly shows how sure the model is, so only directions count.
    directions = features / np.linalg.norm(features, axis=1, keepdims=True).clip(min=1e-12)
    state = int(stream(seed, "clusters").integers(2**32))
    means = MiniBatchKMeans(min(count, len(features)), n_init=3, random_state=state)
    return np.unique(means.fit_predict(directions), return_inverse=True)[1]
