PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-oldest test-newest lint docs site

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/pip install --quiet -c constraints.txt -e ".[test,lint,docs]"
	touch $@

demo: $(VENV)/installed
	$(BIN)/autobalance search examples/abalone.csv --target age --out run

test: $(VENV)/installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist loadgroup $(TESTS)

# The lower bounds of pyproject.toml. The oldest MLflow needs psycopg2, and an older Starlette to serve;
# the oldest pandas needs an older dateutil for its time zones.
# The stored files are left out, as old libraries cannot read what newer ones pickled or logged.
test-oldest:
	uv venv --clear --python $(PYTHON) $(VENV)-oldest
	uv pip install --python $(VENV)-oldest --compile-bytecode --resolution lowest-direct \
		-e ".[test]" "psycopg2-binary>=2.9.9" "starlette>=0.46,<1" "python-dateutil>=2.8.2,<3"
	OMP_NUM_THREADS=1 $(VENV)-oldest/bin/pytest -n auto --maxprocesses 4 --dist loadgroup \
		--ignore-glob '*/test_stored_*' $(TESTS)

# The newest release of every library, as `pip install .` gives them to a user.
test-newest:
	uv venv --clear --python $(PYTHON) $(VENV)-newest
	uv pip install --python $(VENV)-newest --compile-bytecode --upgrade -e ".[test]"
	OMP_NUM_THREADS=1 $(VENV)-newest/bin/pytest -n auto --maxprocesses 4 --dist loadgroup $(TESTS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The manual shows what its code prints, so the tests that run this code come first.
docs: $(VENV)/installed-dev
	mkdir -p build
	OMP_NUM_THREADS=1 $(BIN)/pytest tests/test_docs.py --basetemp build/printed
	$(MAKE) site

site: $(VENV)/installed-dev
	rm -rf build/site build/doctrees docs/api
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs --doctree-dir build/doctrees \
		. build/site
	@echo "The manual is in build/site. Open index.html there."
