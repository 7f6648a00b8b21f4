PYTHON ?= python3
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

# On Linux, PyPI's torch brings gigabytes of CUDA. So: a CPU build that pip already sees, else PyTorch's own.
TORCH := $(shell grep '^torch==' constraints.txt)
$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
ifeq ($(shell uname -s),Linux)
	$(BIN)/pip install -q --no-deps '$(TORCH)+cpu' 2>/dev/null || \
		$(BIN)/pip install -q --no-deps '$(TORCH)' --index-url https://download.pytorch.org/whl/cpu
endif
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	touch $@
