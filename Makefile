PYTHON ?= python3
BIN := .venv/bin
LOWEST := build/lowest
# Each worker has one core, so idle BLAS threads would only spin on another's.
ONE_THREAD := OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1
PARALLEL := --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder
QUICK := $(PARALLEL) -m "not (slow or browser or dask)"

.PHONY: demo kernels test quick lowest lint docs benchmarks clean

demo: .venv/made-run
	mkdir -p build
	$(BIN)/latentree discover examples/anes96.csv --out build/anes96.json --report build/anes96.html

# Whichever have been edited. Otherwise each of the tests' workers would compile them.
kernels: .venv/made-dev
	$(BIN)/python -m latentree.runtime.compiling

test: kernels
	$(ONE_THREAD) $(BIN)/pytest $(PARALLEL)

quick: kernels
	$(ONE_THREAD) $(BIN)/pytest $(QUICK)

# The oldest release allowed of each direct dependency, with the newest of all that those need.
lowest: .venv/made-uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip compile --quiet --python $(LOWEST) --resolution lowest-direct --no-deps \
		--extra dask --extra text pyproject.toml > $(LOWEST)/bounds.txt
	HATCH_BUILD_NO_HOOKS=1 $(BIN)/uv pip install --quiet --python $(LOWEST) \
		--constraint $(LOWEST)/bounds.txt --editable ".[test]"
	$(LOWEST)/bin/python -m latentree.runtime.compiling
	$(LOWEST)/bin/pytest $(QUICK)

docs: .venv/made-docs
	$(BIN)/python docs/make_reference.py
	$(BIN)/mkdocs build --quiet

lint: .venv/made-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# cblearn pins NumPy 1, but runs on NumPy 2.
benchmarks: .venv/made-benchmarks
	$(BIN)/pip install --quiet --no-deps cblearn==0.4.0
	$(BIN)/python -m benchmarks $(ONLY)

clean:
	rm -rf .venv build dist

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/made-run: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/made-uv: | $(BIN)/pip
	$(BIN)/pip install --quiet uv
	touch $@

.venv/made-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
