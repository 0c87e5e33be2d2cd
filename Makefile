PYTHON ?= python3
BIN := $(CURDIR)/.build/venv/bin
COLLECTIONS := $(CURDIR)/.build/collections

export PATH := $(BIN):$(PATH)
export PYTHONPYCACHEPREFIX := $(CURDIR)/.build/bytecode
# With the prefix above, it would make every Python compile its whole library at each start.
unexport PYTHONDONTWRITEBYTECODE
export PIP_DISABLE_PIP_VERSION_CHECK := 1

# Python compiles what it imports, which is a small part of these packages.
INSTALL := $(BIN)/pip install --quiet --no-compile
# The third worker fills the others' waits. A file stays with one worker, so that its servers start once.
PYTEST := $(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder

.PHONY: demo test unit unit-all integration guests gloo guards bench lint format docs clean

demo: .build/demo.installed
	@$(BIN)/python -m tests.lab.demo .build/demo

test: .build/test.installed
	$(MAKE) --no-print-directory -j 2 lint .build/programs.installed
	$(PYTEST)

unit: .build/test.installed
	$(BIN)/pytest -n 3 --dist worksteal tests/unit -m 'not slow'

unit-all: .build/test.installed
	$(BIN)/pytest -n 3 --dist worksteal tests/unit

integration: .build/programs.installed
	$(PYTEST) tests/integration

# The trap ends the guests also after an interrupt, when molecule does not.
guests: export MOLECULE_EPHEMERAL_DIRECTORY := $(CURDIR)/.build/guests/run
guests: .build/test.installed .build/guests/image.built
	trap '$(BIN)/python -m tests.lab destroy $(MOLECULE_EPHEMERAL_DIRECTORY)/lab' EXIT; trap 'exit 1' HUP INT TERM; \
	$(BIN)/molecule --base-config .config/molecule/config.yml test -s guests </dev/null

gloo: .build/programs.installed .build/torch.installed
	@$(BIN)/python -m tests.gloo .build/torch/bin/torchrun .build/gloo

guards: .build/test.installed
	@$(BIN)/python -m tests.guards

bench: .build/programs.installed
	@$(BIN)/python -m tests.bench $(BENCH)

lint: .build/test.installed $(COLLECTIONS)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	ANSIBLE_COLLECTIONS_PATH=$(COLLECTIONS) $(BIN)/ansible-lint --offline --profile production </dev/null

format: .build/test.installed
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

docs: .build/demo.installed
	$(BIN)/python -m tests.reference_pages

clean:
	rm -rf .build

$(BIN)/python:
	$(PYTHON) -m venv .build/venv

.build/demo.installed: tests/requirements/demo.txt | $(BIN)/python
	$(INSTALL) -r $<
	@touch $@

.build/test.installed: tests/requirements/test.txt .build/demo.installed
	$(INSTALL) -r $<
	@touch $@

.build/programs.installed: tests/lab/programs.py tests/lab/debian.py .build/test.installed
	$(BIN)/python -m tests.lab.programs
	@touch $@

.build/torch.installed: tests/requirements/gloo.txt
	$(PYTHON) -m venv .build/torch
	.build/torch/bin/pip install --quiet -r $<
	@touch $@

.build/guests/image.built: tests/lab/guest_image.py tests/lab/debian.py | .build/test.installed
	$(BIN)/python -m tests.lab.guest_image
	@touch $@

$(COLLECTIONS):
	mkdir -p $@/ansible_collections/npufleet
	ln -s ../../../.. $@/ansible_collections/npufleet/ascend
