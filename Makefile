PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: help demo test lint format constraints

help: ## List these targets
	@grep -E '^[a-z-]+:.*## ' Makefile | sed -E 's/:.*## /\t/' | expand -t 14

demo: $(INSTALLED) ## Plant wrong labels in real data, find them and write a report
	$(BIN)/dubio demo --overwrite

test: $(INSTALLED) ## Run the tests
	$(BIN)/pytest -q -n 2

lint: $(INSTALLED) ## Check style, types and the layering of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(INSTALLED) ## Format the code and sort its imports
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

constraints: ## Pin the versions that are installed in .venv
	{ echo "# The versions that the tests pass with. Written by: make constraints"; \
	  $(BIN)/pip list --format=freeze --exclude dubio --exclude pip; } > constraints.txt

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
