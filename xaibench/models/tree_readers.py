"""The trees of scikit-learn, XGBoost and LightGBM, each read into one plain form."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from xaibench.core.arrays import Floats

_LEAF = -1


class Tree(NamedTuple):
    """A tree over its estimator's inputs. Each array has an entry for each node.

    Attributes:
        left, right: The children. A leaf's left child is −1.
        missing_left: Whether a missing value goes left. Others do up to the threshold.
        values: A row with what the node adds to each class's score, if it is a leaf.
        categories: For a node that splits by category: the codes, and whether they go left.
    """

    left: Any
    right: Any
    columns: Any
    thresholds: Any
    missing_left: Any
    values: Floats
    categories: dict[int, tuple[list[int], bool]]


class Ensemble(NamedTuple):
    """Trees as their library holds them.

    Attributes:
        precision: The type to which inputs are rounded before they are compared.
        raw: The library's own logits for a matrix of inputs, from which the base scores follow.
            None for a forest, whose scores are votes.
    """

    trees: list[Tree]
    precision: type[np.floating[Any]]
    raw: Callable[[Floats], Any] | None = None


def read_ensemble(estimator: Any) -> Ensemble | None:
    """The estimator's trees, or None if it is no ensemble of a known kind."""
    for kind in type(estimator).__mro__:
        if reader := _READERS.get((kind.__module__.partition(".")[0], kind.__name__)):
            return reader(estimator)
    return None


def _for_class(values: Any, place: int, count: int) -> Floats:
    """A booster has ``count`` trees a round, one for each class. One tree means two classes."""
    table = np.zeros((len(values), max(count, 2)))
    table[:, place if count > 1 else 1] = values
    return table


def _sklearn_tree(nodes: Any, values: Floats) -> Tree:
    children = nodes.children_left, nodes.children_right
    return Tree(*children, nodes.feature, nodes.threshold, nodes.missing_go_to_left, values, {})


def _forest(forest: Any) -> Ensemble:
    trees = [tree.tree_ for tree in getattr(forest, "estimators_", [forest])]
    return Ensemble([_sklearn_tree(nodes, nodes.value[:, 0]) for nodes in trees], np.float32)


def _gradient_boosting(model: Any) -> Ensemble:
    # Under the exponential loss a raw score is half a logit.
    unit = 2 if model.loss == "exponential" else 1
    rate, count = unit * model.learning_rate, model.estimators_.shape[1]
    trees = [
        _sklearn_tree(tree.tree_, _for_class(rate * tree.tree_.value[:, 0, 0], place, count))
        for (_, place), tree in np.ndenumerate(model.estimators_)
    ]
    return Ensemble(trees, np.float32, lambda inputs: unit * model.decision_function(inputs))


def _histogram_boosting(model: Any) -> Ensemble:
    def read(predictor: Any, place: int) -> Tree:
        nodes = predictor.nodes
        bits = np.unpackbits(predictor.raw_left_cat_bitsets.view(np.uint8), 1, bitorder="little")
        return Tree(
            np.where(nodes["is_leaf"], _LEAF, nodes["left"].astype(np.int64)),
            nodes["right"],
            nodes["feature_idx"],
            nodes["num_threshold"],
            nodes["missing_go_to_left"],
            _for_class(nodes["value"], place, model.n_trees_per_iteration_),
            {
                node: (np.flatnonzero(bits[nodes["bitset_idx"][node]]).tolist(), True)
                for node in np.flatnonzero(nodes["is_categorical"]).tolist()
            },
        )

    def raw(inputs: Floats) -> Any:
        return (
            model._baseline_prediction
            + np.array(
                [
                    sum(tree.predict(inputs, *known, n_threads=1) for tree in each)
                    for each in by_class
                ]
            ).T
        )

    known = model._bin_mapper.make_known_categories_bitsets()
    by_class = list(zip(*model._predictors, strict=True))
    trees = [read(tree, place) for stage in model._predictors for place, tree in enumerate(stage)]
    return Ensemble(trees, np.float64, raw)


def _xgboost_classifier(model: Any) -> Ensemble:
    booster = model.get_booster()
    # After early stopping the classifier, unlike a bare booster, uses only the best rounds.
    best = booster.attr("best_iteration")
    return _xgboost(booster if best is None else booster[: int(best) + 1])


def _xgboost(booster: Any) -> Ensemble:
    learner = json.loads(booster.save_raw("json"))["learner"]
    count, boosted = int(learner["learner_model_param"]["num_class"]), learner["gradient_booster"]
    model = boosted.get("gbtree", boosted)["model"]
    # Later releases of XGBoost keep DART's weights beside the trees.
    weights = (boosted | model).get("weight_drop") or [1.0] * len(model["trees"])

    def read(tree: dict[str, Any], place: int, weight: float) -> Tree:
        # A leaf's value stands where a split's threshold does. Rows go left only below that.
        numbers = np.array(tree["split_conditions"], dtype=np.float32)
        spans = tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"]
        return Tree(
            tree["left_children"],
            tree["right_children"],
            tree["split_indices"],
            np.nextafter(numbers, -np.inf, dtype=np.float32),
            tree["default_left"],
            _for_class(weight * numbers, place, count),
            {
                node: (tree["categories"][start : start + size], False)
                for node, start, size in zip(*spans, strict=True)
            },
        )

    def raw(inputs: Floats) -> Any:
        return booster.inplace_predict(inputs, predict_type="margin", validate_features=False)

    return Ensemble(list(map(read, model["trees"], model["tree_info"], weights)), np.float32, raw)


def _lightgbm(booster: Any) -> Ensemble:
    model = booster.dump_model()
    count, stages = model["num_tree_per_iteration"], model["tree_info"]
    unit = float(model["objective"].partition("sigmoid:")[2] or 1)
    if model["average_output"]:
        unit *= count / len(stages)

    def read(number: int, stage: dict[str, Any]) -> Tree:
        nodes = [stage["tree_structure"]]
        records, categories = [], {}
        for place, node in enumerate(nodes):
            if "leaf_value" in node:
                records.append((_LEAF, _LEAF, 0, 0.0, False, unit * node["leaf_value"]))
                continue
            threshold, missing_left = node["threshold"], node["default_left"]
            if node["decision_type"] == "==":
                categories[place] = list(map(int, str(threshold).split("||"))), True
                threshold, missing_left = 0.0, False
            elif node["missing_type"] == "None":
                missing_left = threshold >= 0
            first = len(nodes)
            records.append((first, first + 1, node["split_feature"], threshold, missing_left, 0.0))
            nodes += node["left_child"], node["right_child"]
        left, right, columns, thresholds, missing, values = zip(*records, strict=True)
        table = _for_class(values, number % count, count)
        return Tree(left, right, columns, thresholds, missing, table, categories)

    def raw(inputs: Floats) -> Any:
        return unit * booster.predict(inputs, raw_score=True)

    return Ensemble([read(*stage) for stage in enumerate(stages)], np.float64, raw)


_READERS: dict[tuple[str, str], Callable[[Any], Ensemble]] = {
    ("sklearn", "DecisionTreeClassifier"): _forest,
    ("sklearn", "ForestClassifier"): _forest,
    ("sklearn", "GradientBoostingClassifier"): _gradient_boosting,
    ("sklearn", "HistGradientBoostingClassifier"): _histogram_boosting,
    ("xgboost", "XGBClassifier"): _xgboost_classifier,
    ("xgboost", "Booster"): _xgboost,
    ("lightgbm", "LGBMClassifier"): lambda model: _lightgbm(model.booster_),
    ("lightgbm", "Booster"): _lightgbm,
}
