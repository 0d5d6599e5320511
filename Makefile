PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
CONSTRAINTS := constraints.txt
CONFIG ?= recipe="demo"

.PHONY: demo test test-slow test-fleets faults lint flwr-run bench proto probe newest

demo: $(VENV)/.installed-openvino
	$(BIN)/parkfed simulate demo

# The next four are all the tests between them.
test: $(VENV)/.installed-dev
	$(BIN)/pytest -m 'not slow'

test-slow: $(VENV)/.installed-dev
	$(BIN)/pytest -m slow --ignore tests/fleet

# Real fleets, an upgrade and the showcase.
test-fleets: $(VENV)/.installed-dev
	$(BIN)/pytest -m 'slow and not faults' tests/fleet

# Power cuts, full disks and killed processes, done to a real fleet.
faults: $(VENV)/.installed-dev
	$(BIN)/pytest -m faults tests/fleet

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# `flwr run .` with the calls that Flower and Ray make unasked switched off. Importing parkfed sets
# their switches, and Ray leaves the clouds' metadata addresses alone if its home has that file.
# `flwr run` exits with 0 whatever became of the run, so the newest run's status is asked for.
flwr-run: $(VENV)/.installed-ray
	mkdir -p $(VENV)/home && echo '{}' > $(VENV)/home/ray_bootstrap_config.yaml
	export XDG_CACHE_HOME="$${XDG_CACHE_HOME:-$$HOME/.cache}" PATH="$(abspath $(BIN)):$$PATH"; \
	export HOME="$(abspath $(VENV))/home"; \
	flwr() { python -c 'import os, sys, parkfed; os.execvp("flwr", sys.argv[1:])' flwr "$$@"; }; \
	flwr run . --stream -c '$(CONFIG)' --federation-config 'num-supernodes=9 client-resources-num-cpus=1' && \
	flwr list --format json | python -c 'import json, sys; status = json.load(sys.stdin)["runs"][0]["status"]; sys.exit(0 if status == "finished:completed" else f"The run is {status}.")'

# make bench DATA=cnrpark-ext WEIGHTS=yolov5nu.pt [ONLY="oracle camera"]
bench: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks --data "$(DATA)" --weights "$(WEIGHTS)" $(ONLY)

proto: $(VENV)/.installed-dev
	PATH="$(BIN):$$PATH" $(BIN)/python -m grpc_tools.protoc -I. --python_out=. --grpc_python_out=. \
		--mypy_out=. --mypy_grpc_out=. parkfed/protocol/oracle/oracle.proto

# Fits the slot teacher's probe again.
probe: $(VENV)/.installed-dev
	$(BIN)/python -m parkfed.simulations.slot_probe

# Tries the newest of everything that pyproject.toml allows, and pins it if every check passes. Use
# Python 3.11, or the pins may not install there. The closing list is what upper bounds hold back.
newest:
	rm -rf build/newest
	$(MAKE) VENV=build/newest CONSTRAINTS= lint test test-slow test-fleets faults
	build/newest/bin/pip freeze --exclude-editable > build/newest/frozen.txt
	grep '^#' constraints.txt > build/newest/constraints.txt
	grep -Eiv '^(cuda-|nvidia-(cu|nccl|nv)|triton=)' build/newest/frozen.txt >> build/newest/constraints.txt
	mv build/newest/constraints.txt constraints.txt
	build/newest/bin/pip list --outdated

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed-%: pyproject.toml $(CONSTRAINTS) | $(BIN)/python
	$(BIN)/pip install $(addprefix --constraint ,$(CONSTRAINTS)) --editable '.[$*]'
	touch $@
