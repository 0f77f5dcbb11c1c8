# Every target makes its own environment. Set SYSTEM_PYTHON to choose the Python it is made from.
SYSTEM_PYTHON ?= $(or $(shell command -v python$(shell cat .python-version)),python3)
VENV ?= .venv
PYTHON := $(abspath $(VENV))/bin/python
ENV := $(VENV)/installed
OLD_RUNTIME := .venv-tflite-runtime
SAMPLE := keras_asr/sample/synthesised.wav

export KERAS_ASR_CACHE ?= $(CURDIR)/build/cache
export TF_CPP_MIN_LOG_LEVEL ?= 3
# Since httpcore2 2.19, an inherited timeout of over 24 days overflows, and nothing downloads.
export HF_HUB_ETAG_TIMEOUT := 3600
# Without cached bytecode, each import of TensorFlow takes three times as long.
unexport PYTHONDONTWRITEBYTECODE

# Tests run two at a time, which beats threads inside each on so small a graph.
PYTEST := TF_NUM_INTRAOP_THREADS=1 TF_NUM_INTEROP_THREADS=1 OPENBLAS_NUM_THREADS=1 \
	KERAS_ASR_OLD_RUNTIME=$(wildcard $(abspath $(OLD_RUNTIME))/bin/python) \
	$(PYTHON) -m pytest -q -n 2 --dist loadfile --durations 10

.PHONY: demo test test-full test-oldest lint old-runtime

demo: $(ENV)
	@echo "A sample of synthesised speech, through Keras:"
	@$(PYTHON) -c "import keras_asr; print(keras_asr.zoo.load('las_pyramid').transcribe('$(SAMPLE)'))"
	$(PYTHON) -m keras_asr export --model las_pyramid --out build/las_pyramid.tflite
	@echo "The same sample, through TFLite:"
	@$(PYTHON) -m keras_asr transcribe --model build/las_pyramid.tflite $(SAMPLE)

test: lint
	$(PYTEST)

test-full: lint
	$(PYTEST) -m ""

lint: $(ENV)
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy
	$(VENV)/bin/lint-imports --no-cache

test-oldest:
	$(MAKE) test VENV=.venv-oldest SYSTEM_PYTHON="PYENV_VERSION=3.13 python3.13" \
		PINS="tensorflow==2.20.* keras==3.10.*"

# With this in place, `make test` also runs exports on tflite-runtime, whose last build is
# for Python 3.11.
old-runtime:
	PYENV_VERSION=3.11 python3.11 -m venv $(OLD_RUNTIME)
	$(OLD_RUNTIME)/bin/python -m pip install --quiet tflite-runtime==2.14.0 "numpy<2"

$(ENV): setup.py
	$(SYSTEM_PYTHON) -m venv $(VENV)
	$(PYTHON) -m pip install --quiet --no-compile --editable ".[dev,text]" $(PINS)
	touch $@

include export/android/android.mk
