PYTHON ?= python3
BIN = .venv/bin

.PHONY: run test test-examples test-uncompiled lint bench

run: .venv/with-core
	$(BIN)/xaibench run $(ARGS)

test: .venv/with-test
	$(BIN)/pytest --numprocesses auto --dist loadfile --ignore tests/examples $(ARGS)

# The examples of the docs, of the tutorial, of examples/ and of the last release's docs.
test-examples: .venv/with-test
	$(BIN)/pytest --numprocesses auto tests/examples $(ARGS)

# As plain Python, the kernels fail on an index out of bounds, which compiled code does not check.
test-uncompiled: .venv/with-test
	NUMBA_DISABLE_JIT=1 $(BIN)/pytest tests/test_kernels.py tests/explanation/test_kernels.py $(ARGS)

# mypy also reads the code that uses torch, so it needs those extras' libraries.
lint: .venv/with-lint .venv/with-test .venv/with-text .venv/with-torch
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/with-test
	$(BIN)/pytest benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/with-core: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/with-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
