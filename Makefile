PYTHON ?= python3
BIN = .venv/bin

.PHONY: run test lint bench

run: .venv/with-core
	$(BIN)/xaibench run $(ARGS)

test: .venv/with-test
	$(BIN)/pytest $(ARGS)

# mypy also reads the text study, so it needs that extra's libraries.
lint: .venv/with-lint .venv/with-test .venv/with-text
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
