PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test lab lint

demo: $(INSTALLED)
	$(BIN)/roomprint benchmark --survey fixtures/four-rooms --out out/demo

test: $(INSTALLED)
	$(BIN)/pytest

lab: $(INSTALLED)
	lab/setup.sh
	$(BIN)/pytest --lab tests/lab

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/pyvenv.cfg: .python-version
	$(PYTHON) -m venv --clear .venv

# On Linux, PyPI's torch brings gigabytes of CUDA. It runs on the CPU too, so it will do where need be.
TORCH := $(shell grep '^torch==' constraints.txt)
$(INSTALLED): pyproject.toml constraints.txt .venv/pyvenv.cfg
ifeq ($(shell uname -s),Linux)
	$(BIN)/pip install -q --no-deps --retries 0 '$(TORCH)' --index-url https://download.pytorch.org/whl/cpu \
		2>/dev/null || echo "PyTorch's CPU build is out of reach, so the larger one is installed."
endif
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	touch $@
