# Each target makes the virtual environment that it needs, under .venv/.
PYTHON ?= python3

# Conformance, training and saved models, and more that depends on versions but needs no peer.
VERSION_TESTS = $(addprefix tests/, training features sentiment tagging hopfield io \
	language/test_interface.py text/test_vectorizer.py text/test_token_keys.py text/test_words.py \
	test_regression.py test_saved_models.py test_scikit_learn.py test_input.py test_plot.py \
	test_tables.py)

# There is a worker on each core, so more BLAS threads would only get in each other's way.
docs test test-oldest test-newest: export OPENBLAS_NUM_THREADS = 1

# Every estimator check runs, but on fewer epochs than the defaults would, unless this is empty.
test test-oldest test-newest: export SKRNN_SHORT_CHECKS = 1

.PHONY: demo docs test test-oldest test-newest lint

demo: .venv/demo/ready
	.venv/demo/bin/python examples/demo.py

# The gallery runs the examples in full, with --quick, or not at all: full, quick or none.
# It reruns only those that have changed, so it starts afresh when that choice does.
docs: export EXAMPLES ?= full
docs: export TQDM_DISABLE = 1
docs: .venv/docs/ready
	test -e docs/gallery/.$(EXAMPLES) || rm -rf docs/gallery build/docs
	mkdir -p docs/gallery && touch docs/gallery/.$(EXAMPLES)
	.venv/docs/bin/sphinx-build --jobs auto $(SPHINXOPTS) docs build/docs
	@echo "Open build/docs/index.html"

test: .venv/dev/ready
	.venv/dev/bin/python -m pytest -q -n auto --dist worksteal

# onnxruntime is slow to support a new Python, so only the oldest versions run an encoder.
test-oldest: VERSION_TESTS += $(addprefix tests/pretrained/test_, estimators.py files.py vectors.py)
test-oldest test-newest: test-%: .venv/%/ready
	.venv/$*/bin/python -m pytest -q -n auto --dist worksteal $(VERSION_TESTS)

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

.venv/oldest/ready: pyproject.toml
	$(PYTHON) -m venv .venv/oldest
	$(PYTHON) .ci/lower_bounds.py > .venv/oldest/constraints.txt
	.venv/oldest/bin/python -m pip install --quiet -c .venv/oldest/constraints.txt \
		--editable ".[dev,pretrained]"
	touch $@

# It is as new as PYTHON is: pip takes the newest releases that support that.
.venv/newest/ready: pyproject.toml
	$(PYTHON) -m venv .venv/newest
	.venv/newest/bin/python -m pip install --quiet --editable ".[dev]"
	touch $@
