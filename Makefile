PYTHON ?= python3
BIN := .venv/bin
# The tested pair. The package itself allows others, for boards that need their own builds.
TORCH := torch==2.14.1 torchvision==0.29.1
CONFIG ?= recipe="demo"

.PHONY: demo test faults lint flwr-run bench proto

demo: .venv/.installed-openvino
	$(BIN)/parkfed simulate demo

test: .venv/.installed-dev
	$(BIN)/pytest -rfEs

faults: .venv/.installed-dev
	$(BIN)/pytest tests/fleet -m ""

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# `flwr run .` with the calls that Flower and Ray make unasked switched off. Importing parkfed sets
# their switches, and Ray leaves the clouds' metadata addresses alone if its home has that file.
flwr-run: .venv/.installed-ray
	mkdir -p .venv/home && echo '{}' > .venv/home/ray_bootstrap_config.yaml
	export XDG_CACHE_HOME="$${XDG_CACHE_HOME:-$$HOME/.cache}" PATH="$(CURDIR)/$(BIN):$$PATH"; \
	HOME="$(CURDIR)/.venv/home" python -c 'import os, sys, parkfed; os.execvp("flwr", sys.argv[1:])' \
		flwr run . --stream -c '$(CONFIG)' --federation-config 'num-supernodes=9 client-resources-num-cpus=1'

# make bench DATA=cnrpark-ext WEIGHTS=yolov5nu.pt [ONLY="oracle camera"]
bench: .venv/.installed-dev
	$(BIN)/python -m benchmarks --data "$(DATA)" --weights "$(WEIGHTS)" $(ONLY)

proto: .venv/.installed-dev
	PATH="$(BIN):$$PATH" $(BIN)/python -m grpc_tools.protoc -I. --python_out=. --grpc_python_out=. \
		--mypy_out=. --mypy_grpc_out=. parkfed/protocol/oracle/oracle.proto

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install $(TORCH) --editable '.[$*]'
	touch $@
