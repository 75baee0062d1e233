PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
PEERS := .venv/peers
LOWEST := .venv/lowest
SITE := import site; print(site.getsitepackages()[0])

.PHONY: help demo test test-lowest lint format docs bench gpu install-check constraints

help: ## List these targets
	@grep -E '^[a-z-]+:.*## ' Makefile | sed -E 's/:.*## /\t/' | expand -t 16

demo: $(INSTALLED) ## Plant wrong labels in real data, find them and write a report
	$(BIN)/dubio demo --overwrite

test: $(INSTALLED) ## Run the tests
	$(BIN)/pytest -q -n 2

# The test tools have no bounds and would resolve to their first releases, so they are added afterwards.
test-lowest: ## Run the tests with the lowest versions that pyproject.toml allows; ARGS=pytest's arguments
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/pip install --quiet uv
	$(LOWEST)/bin/uv pip compile --quiet --python $(LOWEST) --resolution lowest-direct pyproject.toml \
	    $(addprefix --extra=,cluster onnx review slides) --output-file $(LOWEST)/versions.txt
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) --requirement $(LOWEST)/versions.txt --editable ".[dev]"
	$(LOWEST)/bin/pytest -q $(or $(ARGS),-n 2)

lint: $(INSTALLED) ## Check style, types and the layering of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(INSTALLED) ## Format the code and sort its imports
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

docs: $(INSTALLED) ## Build the manual into site/
	$(BIN)/mkdocs build

bench: $(INSTALLED) $(PEERS)/.installed ## Time everything beside its peers; DATA=the folder of public data sets
	$(BIN)/python -m benchmarks.speed $(or $(DATA),$(error Give DATA=FOLDER)) --peers $(PEERS)/bin/python

gpu: $(INSTALLED) ## On a CUDA card: test training there, and time it beside a plain loop
	$(BIN)/python -c "import sys, torch; sys.exit(0 if torch.cuda.is_available() else 'There is no CUDA card here.')"
	$(BIN)/pytest -q tests/training/test_devices.py tests/workflows/slides
	$(BIN)/python -m benchmarks.speed . --only loops

install-check: $(INSTALLED) ## Install from a wheel and from git in a new environment, and try each extra
	PYTHON=$(PYTHON) .ci/install-check

constraints: ## Pin the versions that are installed in .venv
	{ echo "# The versions that the tests pass with. Written by: make constraints"; \
	  $(BIN)/pip list --format=freeze --exclude dubio --exclude pip; } > constraints.txt

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

# The peers want other versions of some libraries. They get those for themselves, and share torch and dubio.
$(PEERS)/.installed: benchmarks/peers.txt | $(INSTALLED)
	$(PYTHON) -m venv $(PEERS)
	echo "import site; site.addsitedir('$$($(BIN)/python -c "$(SITE)")')" > "$$($(PEERS)/bin/python -c "$(SITE)")/shared.pth"
	$(PEERS)/bin/pip install --quiet --requirement benchmarks/peers.txt
	touch $@
