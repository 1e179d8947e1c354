PYTHON ?= python3
BIN := .venv/bin

# What the RealSense SDK loads, and what Open3D does, by their Debian names.
CAMERA := libudev1 libusb-1.0-0
OPEN3D := libegl1 libgl1 libidn2-0 libx11-6
# What the viewer's window needs. The demo goes on without it.
WINDOW := libxcursor1 libxi6 libxkbcommon-x11-0 mesa-vulkan-drivers
# Only the tests need it. docs/architecture.md says how to get its CPU build, and save several GB.
TORCH ?= torch==2.13.0

.PHONY: demo install test lint libraries

demo: install
	@[ -z "$$DISPLAY$$WAYLAND_DISPLAY" ] || .ci/system-packages $(WINDOW) || true
	$(BIN)/mealscope demo

install: .venv/installed

test: .venv/installed-dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports .ci/imports.ini
	$(BIN)/pyright --pythonpath $(BIN)/python

libraries:
	@.ci/system-packages $(CAMERA)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("mealscope needs Python 3.11 or newer: make PYTHON=...")'
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || .ci/system-packages python3-venv
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | libraries $(BIN)/pip
	$(BIN)/pip install --editable .
	@touch $@

.venv/installed-dev: pyproject.toml | libraries $(BIN)/pip
	@.ci/system-packages $(OPEN3D)
	$(BIN)/pip install $(TORCH) --editable '.[dev,foods,train]'
	@touch $@ .venv/installed
