# Each target makes the virtual environment that it needs, under .venv/.
PYTHON ?= python3

.PHONY: demo test lint

demo: .venv/examples/ready
	.venv/examples/bin/python examples/demo.py

test: .venv/dev/ready
	.venv/dev/bin/python -m pytest -q -n auto

lint: .venv/dev/ready
	.venv/dev/bin/ruff check
	.venv/dev/bin/ruff format --check
	.venv/dev/bin/mypy
	.venv/dev/bin/lint-imports

# .venv/NAME holds the package with its extra of that name.
.PRECIOUS: .venv/%/ready
.venv/%/ready: pyproject.toml
	$(PYTHON) -m venv .venv/$*
	.venv/$*/bin/python -m pip install --quiet --editable ".[$*]"
	touch $@
