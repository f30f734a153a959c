PYTHON ?= python3
BIN := .venv/bin
# Without a GPU, PyTorch's CPU build spares gigabytes. Where its index cannot be reached, pip's own sources serve.
TORCH := torch==2.13.0
CPU_INDEX := https://download.pytorch.org/whl/cpu
HAS_GPU := nvidia-smi -L >/dev/null 2>&1

define environment
	test -d $(1) || $(PYTHON) -m venv $(1)
	$(HAS_GPU) \
		|| $(1)/bin/pip install --quiet --retries 0 --timeout 5 --index-url $(CPU_INDEX) $(TORCH) 2>/dev/null \
		|| $(1)/bin/pip install --quiet $(TORCH)
endef

.PHONY: install demo test test-slow test-cluster lint bench

install: .venv/installed

.venv/installed: pyproject.toml
	$(call environment,.venv)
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

# d3rlpy pins an old Gymnasium, so the peers live apart.
.venv-peers/installed:
	$(call environment,.venv-peers)
	.venv-peers/bin/pip install --quiet d3rlpy optax $$($(HAS_GPU) && echo 'jax[cuda12]' || echo jax)
	touch $@

bench: install .venv-peers/installed
	$(BIN)/python scripts/benchmark_learners.py --peers .venv-peers/bin/python
	$(BIN)/python scripts/benchmark_commands.py
	$(BIN)/python scripts/benchmark_maple.py
	$(BIN)/python scripts/benchmark_features.py
