# uv from PATH, else a copy that is installed into .tools.
UV := $(shell command -v uv || echo .tools/bin/uv)
RUN := $(UV) run --frozen

.PHONY: run test lint format browser

run: | $(UV)
	$(RUN) --no-dev evalshelf serve --demo $(ARGS)

test: browser
	$(RUN) pytest -n auto --maxprocesses 4 $(ARGS)

lint: | $(UV)
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(RUN) lint-imports

format: | $(UV)
	$(RUN) ruff check --fix-only
	$(RUN) ruff format

browser: | $(UV)
	$(RUN) python -m e2e.chromium

.tools/bin/uv:
	python3 -m venv .tools
	.tools/bin/pip install --quiet uv
