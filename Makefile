PYTHON ?= python3
BIN := .venv/bin

# What OpenCV, Open3D and the RealSense SDK load, by their Debian names.
LIBRARIES := libegl1 libgl1 libglib2.0-0 libidn2-0 libsm6 libudev1 libusb-1.0-0 libx11-6 libxext6
# What the viewer's window needs. The demo goes on without it.
WINDOW := libxcursor1 libxi6 libxkbcommon-x11-0 mesa-vulkan-drivers
# A processor is all that we use. Where pip finds this version's CPU build, it saves several GB.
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
	@.ci/system-packages $(LIBRARIES)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("mealscope needs Python 3.11 or newer: make PYTHON=...")'
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || .ci/system-packages python3-venv
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | libraries $(BIN)/pip
	$(BIN)/pip install $(TORCH) --editable .
	@touch $@

.venv/installed-dev: pyproject.toml | libraries $(BIN)/pip
	$(BIN)/pip install $(TORCH) --editable '.[dev,foods]'
	@touch $@ .venv/installed
