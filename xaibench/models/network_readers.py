"""The layers of linear models and ReLU networks, from scikit-learn and torch."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from xaibench.models.layers import Layer

# In evaluation these change nothing, or at the end only turn scores into probabilities.
_IDLE = "Identity", "Dropout", "Flatten"
_FINAL = "Sigmoid", "Softmax", "LogSoftmax"


def read_layers(estimator: Any) -> list[Layer] | None:
    """Layers that end with a score for each class, or None if it is no network of a known kind."""
    library = {kind.__module__.partition(".")[0] for kind in type(estimator).__mro__}
    layers = _torch(estimator) if "torch" in library else _sklearn(estimator)
    if not layers:
        return None
    layers = [(np.array(w, np.float64, order="C"), np.array(b, np.float64)) for w, b in layers]
    weights, biases = layers[-1]
    if len(biases) == 1:
        # A lone score is class 1's lead over class 0.
        layers[-1] = np.hstack([0 * weights, weights]), np.hstack([0.0, biases])
    return layers


def _sklearn(estimator: Any) -> list[Layer] | None:
    if hasattr(estimator, "coefs_"):
        layers = list(zip(estimator.coefs_, estimator.intercepts_, strict=True))
        return layers if estimator.activation == "relu" or len(layers) == 1 else None
    if not (hasattr(estimator, "coef_") and hasattr(estimator, "intercept_")):
        return None
    coefficients = estimator.coef_
    weights = np.atleast_2d(
        coefficients.toarray() if sparse.issparse(coefficients) else coefficients
    )
    return [(weights.T, np.broadcast_to(estimator.intercept_, len(weights)))]


def _torch(module: Any) -> list[Layer] | None:
    parts = [part for part in _flattened(module) if _name(part) not in _IDLE]
    if parts and _name(parts[-1]) in _FINAL:
        parts.pop()
    layers: list[Layer] = []
    activated = True
    for part in parts:
        if _name(part) == "ReLU" and layers:
            activated = True
        elif layer := _affine(part):
            if not activated:
                weights, biases = layers.pop()
                layer = weights @ layer[0], biases @ layer[0] + layer[1]
            layers.append(layer)
            activated = False
        else:
            return None
    return None if activated else layers


def _affine(part: Any) -> Layer | None:
    state = {name: value.double().cpu().numpy() for name, value in part.state_dict().items()}
    if _name(part) == "Linear":
        return state["weight"].T, state.get("bias", np.zeros(part.out_features))
    if _name(part) == "BatchNorm1d" and "running_var" in state:
        gain = state.get("weight", 1) / np.sqrt(state["running_var"] + part.eps)
        return np.diag(gain), state.get("bias", 0) - gain * state["running_mean"]
    return None


def _flattened(module: Any) -> Iterator[Any]:
    if _name(module) == "Sequential":
        for part in module:
            yield from _flattened(part)
    else:
        yield module


def _name(module: Any) -> str:
    """The class's name if it is torch's own. A user's subclass may compute anything."""
    return type(module).__name__ if type(module).__module__.startswith("torch.") else ""
