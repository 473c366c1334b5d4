# Every target sets up what it needs in .venv. PYTHON must be 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
OUT ?= pages.jsonl
# Many tests start a process, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: crawl test lint check-install requirements

# make crawl [URL=https://example.com/] [OUT=pages.csv] [ARGS="-s JOBDIR=job"]
crawl: export START_URL = $(value URL)
crawl: .venv/crawl-ready
	@$(BIN)/scrapy $(if $(value URL),crawl site -a "start_url=$$START_URL",demo) -O "$(OUT)" $(ARGS)
	@echo "The rows are in $(OUT)"

test: .venv/dev-ready
	$(BIN)/pytest -n 4 --dist worksteal $(ARGS)

lint: .venv/dev-ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The built wheel, with no extras, works from another folder.
# Setuptools would pack any deleted module that an earlier build left in build/.
check-install:
	@rm -rf build
	@dir=$$(mktemp -d) && trap 'rm -rf "$$dir"' EXIT && \
	$(PYTHON) -m venv "$$dir/venv" && \
	"$$dir/venv/bin/pip" wheel -q --no-deps -w "$$dir" . && \
	"$$dir/venv/bin/pip" install -q --no-compile -c requirements.txt "$$dir"/*.whl && \
	cd "$$dir" && venv/bin/python "$(CURDIR)/tests/check_install.py"

# Pins new dependencies, and keeps the other pins. ARGS=--upgrade takes today's releases of all.
requirements: .venv/dev-ready
	$(BIN)/pip install -q uv
	$(BIN)/uv pip compile -q $(ARGS) --universal --python-version 3.11 --no-annotate \
		--custom-compile-command "make requirements" pyproject.toml -o requirements.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/crawl-ready: pyproject.toml requirements.txt | $(BIN)/pip
	$(BIN)/pip install -q -r requirements.txt -e ".[fast]"
	@touch $@

# Most modules of the large libraries are never imported, so none is compiled ahead.
.venv/dev-ready: pyproject.toml requirements.txt | $(BIN)/pip
	$(BIN)/pip install -q --no-compile -r requirements.txt -e ".[dev]"
	@touch $@
