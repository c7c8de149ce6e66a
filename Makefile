# Needs only make and Python 3.11 or later. Choose another Python with `make PYTHON=...`.
NEW_ENOUGH := 'import sys; sys.exit(sys.version_info < (3, 11))'
PYTHON ?= $(shell for name in python3 python3.13 python3.12 python3.11 python3.14 python; do \
	$$name -c $(NEW_ENOUGH) 2>/dev/null && echo $$name && break; done)
BIN := .venv/bin

.PHONY: reports reports-to-commit lab test test-browser lint wheel-check bench

reports: .venv/.installed
	$(BIN)/statecut run --out reports

# index.html also lists the findings of one's own runs, so it is not committed, nor linked to.
reports-to-commit: reports
	for page in $$(git ls-files 'reports/*.html'); do \
		sed -E 's#<a href="index.html">[^<]*</a>( · )?##' $$page > $$page.draft && mv $$page.draft $$page; \
	done

lab: .venv/.installed-lab
	$(BIN)/jupyter lab notebooks/start.ipynb

test: .venv/.installed-test
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

test-browser: .venv/.installed-test .venv/.installed-browser
	$(BIN)/pytest tests/browser

lint: .venv/.installed-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

wheel-check: | $(BIN)/python
	$(BIN)/python .ci/check_install.py wheel

bench: .venv/.installed-bench
	$(BIN)/python benchmarks/run.py

$(BIN)/python:
	@test -n "$(PYTHON)" || { echo "statecut needs Python 3.11 or later." >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	@touch .venv/.installed $@
