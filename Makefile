PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
# The Hub's client overflows on a timeout of more than 24 days, which an environment may have set.
export HF_HUB_ETAG_TIMEOUT := 300

.PHONY: setup demo test lint without-torch

setup: .venv/installed

.venv/installed: setup.cfg constraints.txt .python-version
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: setup
	$(BIN)/graphner demo

test: setup
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

without-torch: setup
	.ci/without-torch

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
