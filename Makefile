# Needs Linux, Python 3.11 or later, and make. All else goes into .venv and the lab's cache.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
READY := .venv/.ready
PYTEST := $(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder
export PATH := $(BIN):$(PATH)
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help demo demo-quick test quick lint soak bench docs lab lab-down lab-status lab-env

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "%-12s %s\n", $$1, $$2}' Makefile

$(READY): pyproject.toml requirements-dev.txt
	@echo "Installing the Python tools into .venv"
	@test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/pip install --quiet $$(grep '^uv=' requirements-dev.txt); }
	@$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements-dev.txt -e .
	@touch $@

demo: $(READY) ## Onboard the example tenants in the lab
	@$(BIN)/python -m tests.demo

demo-quick: $(READY) ## The demo without NetBox, whose first start takes minutes
	@$(BIN)/python -m tests.demo --no-netbox

test: lint lab ## Linters, then unit, integration, fault and Molecule tests
	$(PYTEST)

quick: $(READY) ## ruff, mypy and the unit tests; needs no lab
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/pytest -q tests/unit

lint: $(READY) ## ruff, mypy and ansible-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/ansible-lint </dev/null

soak: lab ## Every fault on every request of an offboarding, and storms of BERTH_SOAK_SECONDS each
	$(BIN)/pytest -m soak -s --timeout 0 tests/faults tests/integration

bench: $(READY) ## Measure Berth beside netbox.netbox and kubernetes.core; PARTS=fleet picks a part
	$(BIN)/python -m tests.benchmarks $(PARTS) $(if $(BESIDE),--beside $(BESIDE) --turns $(or $(TURNS),1))

docs: $(READY) ## Write the module reference, and the lists that follow from the registry
	$(BIN)/python -m tests.reference

lab: $(READY) ## Start the lab
	@$(BIN)/python -m tests.lab up

lab-down: $(READY) ## Stop the lab and discard its data
	@$(BIN)/python -m tests.lab down

lab-status: $(READY) ## Show the lab's servers
	@$(BIN)/python -m tests.lab status

lab-env: $(READY) ## Print the lab's environment, for eval
	@$(BIN)/python -m tests.lab env
