# Each target makes the virtual environment that it needs, under .venv/.
PYTHON ?= python3

# What depends on the versions of Python and the libraries, and needs no peer.
# scikit-learn's checks, callbacks, scorers and meta-estimators:
VERSION_TESTS = test_scikit_learn.py \
	sentiment/test_classifier.py::test_the_defaults_pass_every_estimator_check \
	sentiment/test_classifier.py::test_learns_inside_a_meta_estimator \
	sentiment/test_classifier.py::test_learns_behind_a_vectorizer \
	sentiment/test_several_labels.py \
	tagging/test_tagger.py::test_the_defaults_pass_every_estimator_check \
	tagging/test_tagger.py::test_model_selection_on_ragged_tags \
	training/test_fitting.py::test_validation_data_passes_through_a_pipeline \
	training/test_fitting.py::test_a_scorer_that_takes_no_weights_is_called_without_them \
	hopfield/test_tsp.py::test_passes_every_estimator_check
# Saved models, which also train every kind of estimator:
VERSION_TESTS += test_saved_models.py
# Input from pandas, polars and SciPy, files, Unicode and plots:
VERSION_TESTS += test_input.py test_tables.py hopfield/test_jobshop_durations.py io \
	text/test_token_keys.py text/test_words.py tagging/test_offsets.py test_plot.py
# Quick files that hold the other estimators' checks, and show that they learn:
VERSION_TESTS += test_regression.py language/test_interface.py text/test_vectorizer.py \
	linear semi_supervised sentiment/test_wired.py $(addprefix hopfield/test_, jobshop.py memory.py qubo.py)

# There is a worker on each core, so more BLAS threads would only get in each other's way.
docs test test-oldest test-newest: export OPENBLAS_NUM_THREADS = 1

# Unless this is empty, the estimator checks run on small networks, and new processes are forked.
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

# Compiled once, for all the processes that the tests start.
test: .venv/dev/ready
	.venv/dev/bin/python -m compileall -q skrnn
	.venv/dev/bin/python -m pytest -q -n auto --dist worksteal

# onnxruntime is slow to support a new Python, so only the oldest versions run an encoder or an export.
test-oldest: VERSION_TESTS += $(addprefix pretrained/test_, estimators.py files.py vectors.py) \
	export/test_answers.py export/test_file.py
test-oldest test-newest: test-%: .venv/%/ready
	.venv/$*/bin/python -m pytest -q -n auto --dist worksteal $(addprefix tests/, $(VERSION_TESTS))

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
