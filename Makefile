PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin

.PHONY: install quickstart test test-avx2 test-slow lint docs gpu-check up

install: .venv/installed

.venv/installed: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

quickstart: install
	$(BIN)/bandsweep run quickstart

test: install
	$(BIN)/pytest -n 2 --dist worksteal -m 'not slow'

# A newer processor then takes the kernels of one with AVX2 alone, where `auto` is float32.
test-avx2: install
	ONEDNN_MAX_CPU_ISA=AVX2 ATEN_CPU_CAPABILITY=avx2 \
	$(BIN)/pytest -n 2 --dist worksteal -m 'not slow' tests/trainers

test-slow: install
	$(BIN)/pytest -n 2 --dist worksteal -m slow

# mypy and import-linter need the checkout to be a folder named after the package.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	links=$$(mktemp -d) && trap 'rm -r "$$links"' EXIT && ln -s "$(CURDIR)" "$$links/bandsweep" \
	&& cd "$$links" \
	&& $(BIN)/mypy --config-file bandsweep/pyproject.toml --cache-dir bandsweep/.mypy_cache -p bandsweep \
	&& $(BIN)/lint-imports --config bandsweep/pyproject.toml --no-cache

docs: install
	$(BIN)/python docs/settings_page.py

# Needs torch and the layers' libraries only, so it also runs with an existing PYTHON.
gpu-check:
	$(if $(wildcard .venv/installed),$(BIN)/python,$(PYTHON)) benchmarks/gpu_check.py

up: .env
	mkdir -p lab
	docker compose up --build --detach --wait

.env:
	umask 077 && for name in POSTGRES_PASSWORD RAY_AUTH_TOKEN BANDSWEEP_DASHBOARD_PASSWORD; do \
	echo "$$name=$$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')"; done > $@
