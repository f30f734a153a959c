PYTHON ?= python3
BIN := .venv/bin
# Without a GPU, PyTorch's CPU build spares gigabytes. Where its index cannot be reached, pip's own sources serve.
TORCH := torch==2.13.0
CPU_INDEX := https://download.pytorch.org/whl/cpu

.PHONY: install demo test test-slow test-cluster lint bench

install: .venv/installed

.venv/installed: pyproject.toml
	test -d .venv || $(PYTHON) -m venv .venv
	command -v nvidia-smi >/dev/null && nvidia-smi -L \
		|| $(BIN)/pip install --quiet --retries 0 --timeout 5 --index-url $(CPU_INDEX) $(TORCH) 2>/dev/null \
		|| $(BIN)/pip install --quiet $(TORCH)
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/offrl run root=outputs/demo

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal

test-slow: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal -m slow

test-cluster: install
	tests/with_slurm.sh $(CURDIR)/$(BIN)/pytest -m cluster $(CURDIR)/tests/test_cluster.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/pip install --quiet --editable '.[bench]'
	$(BIN)/python scripts/benchmark_learners.py
