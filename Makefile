# Each target sets up what it needs in .venv, with the versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
PIP := $(BIN)/python -m pip --disable-pip-version-check
INSTALL := $(PIP) install --quiet -c constraints.txt
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu

.PHONY: play web train test test-all lint bench examples golden

play: .venv/.play
	$(BIN)/card-tennis play $(wildcard runs/default/bot.onnx) $(ARGS)

web: .venv/.play
	$(BIN)/card-tennis play --web $(ARGS)

train: .venv/.train
	$(BIN)/card-tennis train --resume $(ARGS)

test: .venv/.dev
	$(BIN)/pytest -n 2 -m "not slow" $(ARGS)

test-all: .venv/.dev .venv/.sweep
	$(BIN)/pytest -n 2 $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench
	$(BIN)/python benchmarks/peers.py
	$(BIN)/python benchmarks/latency.py
	$(BIN)/python benchmarks/form.py

examples: .venv/.dev
	$(BIN)/python examples/run_all.py $(ARGS)

golden: .venv/.dev
	PYTHONPATH=tests $(BIN)/python tests/env/test_aec.py

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/.play: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(INSTALL) -e .
	@touch $@

# On Linux, PyPI's torch brings gigabytes of CUDA. Take the CPU build first, unless GPU=1 or pip is told where to look.
.venv/.torch: constraints.txt | .venv/pyvenv.cfg
	@if [ "$$(uname)" = Linux ] && [ "$(GPU)" != 1 ] && ! $(PIP) config list | grep -Eq '[.-]index-url=|no-index='; then \
	    $(INSTALL) --no-deps --index-url $(TORCH_INDEX) torch || \
	    { echo "torch's CPU build could not be fetched. Add GPU=1 to take the usual build."; exit 1; }; \
	fi
	@touch $@

.venv/.%: pyproject.toml constraints.txt | .venv/.torch
	$(INSTALL) -e ".[$*]"
	@touch $@
