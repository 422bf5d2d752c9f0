"""The kinds of method. A method is judged most fairly beside others of its kind."""

from typing import Literal, TypeAlias

Kind: TypeAlias = Literal["attribution", "counterfactual", "search"]

KINDS: dict[Kind, str] = {
    "attribution": "Gives a value to each feature, or to each group of features.",
    "counterfactual": "Gives nearby rows that flip.",
    "search": "Looks for the nearest clusters themselves.",
}
