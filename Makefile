PYTHON ?= python3
BIN := .venv/bin

.PHONY: install lint check test demo lock

install: .venv/.installed

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

check: lint
	$(BIN)/pytest --quiet --numprocesses auto --dist worksteal -m "not slow"

# The end-to-end tests mostly wait, so there are more workers than cores. conftest.py sets the order.
test: lint
	$(BIN)/pytest --numprocesses 4 --dist loadgroup --no-loadscope-reorder

demo: install
	$(BIN)/duebell drill --local

# Pins what pyproject.toml lists. Versions that are already pinned stay.
lock: | $(BIN)/uv
	echo '-e .[local,dev]' | $(BIN)/uv pip compile - --quiet --universal --python-version 3.11 \
		--no-annotate --custom-compile-command 'make lock' --output-file requirements.txt
	grep -v '^-e' requirements.txt | $(BIN)/uv pip compile pyproject.toml --quiet --constraints - \
		--python-version 3.13 --python-platform aarch64-manylinux_2_34 \
		--excludes stacks/not-in-the-bundle.txt --no-annotate --custom-compile-command 'make lock' \
		--output-file stacks/duebell_stacks/bundle-pins.txt

# Bytecode matters: each cold start in the local cloud imports its libraries from here.
.venv/.installed: pyproject.toml requirements.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python .venv --compile-bytecode --requirements requirements.txt
	@touch $@

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("duebell needs Python 3.11 or later: make PYTHON=python3.13 ...")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check "$$(grep '^uv==' requirements.txt)"
