# uv from PATH, else a copy that is installed into .tools.
UV := $(shell command -v uv || echo .tools/bin/uv)
RUN := $(UV) run --frozen
# Without cached bytecode, every server and command that the tests start would compile anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: sync run test lint format bench growth bench-diff browser

sync: | $(UV)
	$(UV) sync --frozen

run: | $(UV)
	$(RUN) --no-dev evalshelf serve --demo $(ARGS)

test: browser
	$(RUN) pytest -n auto --maxprocesses 4 --dist worksteal $(ARGS)

lint: | $(UV)
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(RUN) lint-imports

format: | $(UV)
	$(RUN) ruff check --fix-only
	$(RUN) ruff format

# Measured on an installation as users have it, without the development tools.
bench growth bench-diff: | $(UV)
	UV_PROJECT_ENVIRONMENT=.tools/measured $(UV) sync --frozen --no-dev --no-editable $(if $(findstring --database,$(ARGS)),--extra postgres) --reinstall-package evalshelf
	$(RUN) python -m tests.bench.$(if $(filter bench,$@),peers,$(@:bench-%=%)) --evalshelf .tools/measured $(ARGS)

browser: | $(UV)
	$(RUN) python -m e2e.chromium

.tools/bin/uv:
	python3 -m venv .tools
	.tools/bin/pip install --quiet uv
