# Each target sets up what it needs in .venv, with the versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
PIP := $(BIN)/python -m pip --disable-pip-version-check
INSTALL := $(PIP) install --quiet -c constraints.txt
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
NODE_MODULES := node_modules/.package-lock.json
NODE_IF_ANY := $(if $(shell command -v npm),$(NODE_MODULES))  # without Node.js, the tests of JavaScript skip

.PHONY: play web site train test test-all lint bench examples golden

play: .venv/.play
	$(BIN)/card-tennis play $(wildcard runs/default/bot.onnx) $(ARGS)

web: .venv/.play
	$(BIN)/card-tennis play --web $(ARGS)

site: .venv/.play $(NODE_MODULES)
	$(BIN)/python scripts/build_site.py $(if $(BOT),--bot "$(BOT)") $(ARGS)

train: .venv/.train
	$(BIN)/card-tennis train --resume $(ARGS)

test: .venv/.dev $(NODE_IF_ANY)
	$(BIN)/pytest -n 2 --dist worksteal -m "not slow" $(ARGS)

test-all: .venv/.dev .venv/.sweep $(NODE_IF_ANY)
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)

lint: .venv/.dev $(NODE_MODULES)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	node_modules/.bin/biome ci --error-on-warnings
	node_modules/.bin/tsc

bench: .venv/.bench
	$(BIN)/python benchmarks/peers.py
	$(BIN)/python benchmarks/latency.py
	$(BIN)/python benchmarks/form.py

examples: .venv/.dev
	$(BIN)/python examples/run_all.py $(ARGS)

golden: .venv/.dev
	PYTHONPATH=tests $(BIN)/python tests/env/test_aec.py

$(NODE_MODULES): package.json package-lock.json
	@command -v npm > /dev/null || { echo "This needs Node.js, with npm. Install it, and try again."; exit 1; }
	npm ci --loglevel=error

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
