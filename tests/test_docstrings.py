"""Every public name has a docstring that names its arguments, and an example that runs."""

import doctest
import importlib.util
import inspect

import matplotlib.pyplot as plt
import numpy as np
import pytest

import xaibench as xb

NEEDS = {"Problem.as_module": "torch"}


def public_objects():
    for name in xb.__all__:
        yield name, (value := getattr(xb, name))
        for member in vars(value) if inspect.isclass(value) else ():
            method = getattr(value, member)
            if not member.startswith("_") and inspect.isroutine(method) and callable(method):
                yield f"{name}.{member}", method


PUBLIC = dict(public_objects())


@pytest.mark.parametrize("name", PUBLIC)
def test_the_docstring_names_its_arguments_and_its_example_runs(name, tmp_path, monkeypatch):
    text = inspect.getdoc(PUBLIC[name]) or ""
    if not inspect.isclass(PUBLIC[name]):
        arguments = inspect.signature(PUBLIC[name]).parameters.keys() - {"self"}
        assert [argument for argument in arguments if argument not in text] == []
    test = doctest.DocTestParser().get_doctest(text, {"xb": xb, "np": np}, name, None, 0)
    assert test.examples
    if name in NEEDS and not importlib.util.find_spec(NEEDS[name]):
        pytest.skip(f"needs {NEEDS[name]}")
    monkeypatch.chdir(tmp_path)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    failed = doctest.DocTestRunner(optionflags=flags).run(test).failed
    plt.close("all")
    assert not failed
