PYTHON ?= python3
BIN := .venv/bin
# The tested pair. The package itself allows others, for boards that need their own builds.
TORCH := torch==2.14.1 torchvision==0.29.1

.PHONY: demo test lint bench proto

demo: .venv/.installed-openvino
	$(BIN)/parkfed simulate demo

test: .venv/.installed-dev
	$(BIN)/pytest

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# make bench DATA=cnrpark-ext WEIGHTS=yolov5nu.pt [ONLY="oracle camera"]
bench: .venv/.installed-dev
	$(BIN)/python -m benchmarks --data "$(DATA)" --weights "$(WEIGHTS)" $(ONLY)

proto: .venv/.installed-dev
	PATH="$(BIN):$$PATH" $(BIN)/python -m grpc_tools.protoc -I. --python_out=. --grpc_python_out=. \
		--mypy_out=. --mypy_grpc_out=. parkfed/oracle/oracle.proto

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install $(TORCH) --editable '.[$*]'
	touch $@
