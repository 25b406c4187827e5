PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
# The extras that `make test` installs. With test-spark, the Spark tests run too.
TEST_EXTRAS ?= test
# The versions to install. With LOCK= pip takes the newest.
LOCK ?= requirements.lock
INSTALL := $(BIN)/python -m pip install --quiet $(if $(LOCK),--constraint $(LOCK)) --editable
# Without bytecode, every process that a test starts would compile the package again.
PYTEST := PYTHONDONTWRITEBYTECODE= OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --dist worksteal

.PHONY: demo test lint docs figures bench coverage lock

demo: $(VENV)/.installed
	mkdir -p demo
	$(BIN)/baserate evaluate examples/wdbc.csv --label diagnosis --positive malignant --score radius \
		--prevalence 1% --plot demo/wdbc.png --report demo/wdbc.html

test: $(VENV)/.installed-$(TEST_EXTRAS)
	$(PYTEST) $(TESTS)

lint: $(VENV)/.installed-dev,spark,stats
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.installed-dev,spark,stats
	$(BIN)/zensical build --clean --strict

figures: $(VENV)/.installed
	$(BIN)/baserate sweep --sensitivity 0.9 --specificity 0.8 --language en --plot docs/images/sweep.svg
	$(BIN)/baserate sweep --sensitivity 0.9 --specificity 0.8 --language ja --plot docs/images/sweep.ja.svg

# Every script runs, and the status is 1 if any of them missed a target.
bench: $(VENV)/.installed-bench,test-spark
	status=0; for script in jobs.py speed.py read_csv.py groups.py pairs.py report.py app.py pooling.py \
		"sampling.py memory" "follow_up.py speed" "watching.py scale --spark"; \
		do $(BIN)/python benchmarks/$$script || { echo "$$script failed"; status=1; }; done; exit $$status

# Rewrites the tables in docs/coverage, in many hours. A script exits with 1 if a figure is poor, and the rest still run.
coverage: $(VENV)/.installed-bench
	-$(BIN)/python benchmarks/intervals.py
	-$(BIN)/python benchmarks/designs.py
	-$(BIN)/python benchmarks/unverified.py
	-$(BIN)/python benchmarks/sampling.py
	-$(BIN)/python benchmarks/sampling.py errors
	-$(BIN)/python benchmarks/follow_up.py
	-$(BIN)/python benchmarks/indeterminate.py
	-$(BIN)/python benchmarks/common_prevalence.py
	-$(BIN)/python benchmarks/differences.py
	-$(BIN)/python benchmarks/shipping.py
	-$(BIN)/python benchmarks/choosing.py
	-$(BIN)/python benchmarks/watching.py alarms
	-$(BIN)/python benchmarks/watching.py labels
	-$(BIN)/python benchmarks/watching.py coverage
	-$(BIN)/python benchmarks/clinic.py
	-$(BIN)/python benchmarks/calibration.py
	-$(BIN)/python benchmarks/added_value.py
	-$(BIN)/python benchmarks/estimates.py
	-$(BIN)/python benchmarks/plans.py

lock:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --quiet --upgrade --universal --python-version 3.11 --extra test-spark \
		--extra dev --annotation-style line --custom-compile-command "make lock" --output-file requirements.lock

$(VENV)/.installed: pyproject.toml $(LOCK)
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) .
	touch $@

$(VENV)/.installed-%: $(VENV)/.installed
	$(INSTALL) ".[$*]"
	touch $@
