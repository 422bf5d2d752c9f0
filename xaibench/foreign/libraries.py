"""How each library's models are called, and what they remember of their columns."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from xaibench.core.errors import InputError


@dataclass
class Interface:
    """What is needed to call one model.

    Attributes:
        predict: Gives labels, rows of probabilities, or the probability of class 1.
        predict_proba: Gives rows of probabilities, if ``predict`` gives only labels.
        classes: The labels, in the order of the probabilities, if the model lists them.
        names: The columns that it was fitted with, in its own spelling, if it had names for them.
        width: How many columns it was fitted with, if it says.
        decision_function: Gives a score for each class, or one for class 1 of two.
    """

    predict: Callable[[Any], Any]
    predict_proba: Callable[[Any], Any] | None = None
    classes: list[Any] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    width: int | None = None
    decision_function: Callable[[Any], Any] | None = None


def is_instance(model: Any, module: str, name: str) -> bool:
    """``isinstance``, with no import: a model's own library is always loaded already."""
    return module in sys.modules and isinstance(model, getattr(sys.modules[module], name))


def interface_of(model: Any) -> Interface:
    """Read a fitted classifier or a function. Refuse a regressor, and what is not fitted."""
    if is_instance(model, "xgboost", "Booster"):
        return _xgboost(model)
    if is_instance(model, "lightgbm", "Booster"):
        return _lightgbm(model)
    if is_instance(model, "catboost", "CatBoost"):
        return _catboost(model)
    if hasattr(model, "predict"):
        return _estimator(model)
    if not callable(model):
        raise InputError(
            f"model must have a predict method or be a function, not {type(model).__name__}."
        )
    if getattr(model, "__name__", "") in ("predict", "predict_proba") and hasattr(
        model, "__self__"
    ):
        owner = interface_of(model.__self__)
        return Interface(model, names=owner.names, width=owner.width)
    return Interface(model)


def _regressor(model: Any, call: str = "model.predict(rows)") -> InputError:
    return InputError(
        f"This {type(model).__name__} is a regressor, which has no label to flip. Pass a function "
        f"that compares it with a threshold, such as lambda rows: {call} > 100."
    )


def _not_fitted(model: Any) -> InputError:
    return InputError(f"This {type(model).__name__} is not fitted: train it first.")


def _estimator(model: Any) -> Interface:
    if is_instance(model, "sklearn.base", "BaseEstimator"):
        from sklearn.base import is_regressor
        from sklearn.exceptions import NotFittedError
        from sklearn.utils.validation import check_is_fitted

        if is_regressor(model) or type(model).__name__.endswith("Ranker"):
            raise _regressor(model)
        try:
            check_is_fitted(model)
        except NotFittedError:
            raise _not_fitted(model) from None
    classes = getattr(model, "classes_", [])
    if any(np.ndim(label) for label in classes):
        raise InputError(
            f"This {type(model).__name__} gives several labels for a row. Pass a function that "
            "picks one, such as lambda rows: model.predict(rows)[:, 0]."
        )
    return Interface(
        model.predict,
        getattr(model, "predict_proba", None),
        np.asarray(classes).tolist(),
        np.asarray(getattr(model, "feature_names_in_", [])).tolist(),
        getattr(model, "n_features_in_", None),
        model.decision_function if _scores_each_class(model, len(classes)) else None,
    )


def _scores_each_class(model: Any, classes: int) -> bool:
    if not (classes and hasattr(model, "decision_function") and hasattr(model, "get_params")):
        return False
    # A one-against-one machine scores pairs of classes.
    return classes == 2 or "ovo" not in map(str, model.get_params().values())


def _xgboost(booster: Any) -> Interface:
    xgboost = sys.modules["xgboost"]
    try:
        width = booster.num_features()
    except xgboost.core.XGBoostError:
        raise _not_fitted(booster) from None
    objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
    if not objective.startswith(("binary:", "multi:")):
        raise _regressor(booster, "model.inplace_predict(rows)")

    def predict(rows: Any) -> Any:
        output = booster.predict(xgboost.DMatrix(rows, enable_categorical=True))
        return expit(output) if objective == "binary:logitraw" else output

    return Interface(predict, names=list(booster.feature_names or []), width=width)


def _lightgbm(booster: Any) -> Interface:
    objective = booster.dump_model(num_iteration=1).get("objective", "custom").split()[0]
    if objective not in ("binary", "cross_entropy", "multiclass", "multiclassova"):
        raise _regressor(booster)

    def predict(rows: Any) -> Any:
        output = booster.predict(rows)
        # One-against-all probabilities do not sum to 1.
        return output / output.sum(axis=1, keepdims=True) if output.ndim == 2 else output

    return Interface(predict, names=booster.feature_name(), width=booster.num_feature())


def _catboost(model: Any) -> Interface:
    if not model.is_fitted():
        raise _not_fitted(model)
    if not len(model.classes_) and model.get_param("loss_function") != "CrossEntropy":
        raise _regressor(model)
    return Interface(
        lambda rows: model.predict(rows, prediction_type="Class"),
        lambda rows: model.predict(rows, prediction_type="Probability"),
        np.asarray(model.classes_).tolist(),
        list(model.feature_names_),
        len(model.feature_names_),
    )


def torch_interface(module: Any, sample: Any) -> Interface:
    """Read a torch module. Its output on a sample of rows tells logits from probabilities."""
    torch = sys.modules["torch"]
    weights = next(module.parameters(), torch.zeros(0))

    def forward(rows: Any) -> Any:
        # Dropout and batch statistics must be off, and the user's module must be left as it was.
        training = [part for part in module.modules() if part.training]
        module.eval()
        try:
            with torch.no_grad():
                output = module(torch.tensor(rows, dtype=weights.dtype, device=weights.device))
        finally:
            for part in training:
                part.training = True
        return output.cpu().double().numpy().reshape(len(rows), -1)

    try:
        output = forward(sample)
    except RuntimeError as error:
        raise InputError(
            f"This {type(module).__name__} cannot take rows of {sample.shape[1]} columns: {error}"
        ) from error
    output = output[np.isfinite(output).all(axis=1)]
    last = module[-1] if isinstance(module, torch.nn.Sequential) else module
    in_range = not isinstance(last, torch.nn.Linear) and ((output >= 0) & (output <= 1)).all()
    if output.shape[1] > 1:
        if in_range and np.allclose(output.sum(axis=1), 1, atol=1e-3):
            return Interface(forward)
        return Interface(lambda rows: softmax(forward(rows), axis=1))
    if in_range:
        return Interface(forward)
    # One logit and one predicted quantity look alike, but only a logit is expected to change sign.
    if (output > 0).all() or (output < 0).all():
        raise InputError(
            f"This {type(module).__name__} gives one value, of the same sign on every row tried, "
            "so it seems to be a regressor. Pass a function that compares it with a threshold, "
            "such as lambda rows: model(torch.tensor(np.asarray(rows)).float()) > 100, or with 0 "
            "if it is a logit."
        )
    return Interface(lambda rows: expit(forward(rows)))
