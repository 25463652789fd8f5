# Each target is one Python command, which also runs without make in the conda environment.
PYTHON ?= python3
VENV_PYTHON = .venv/bin/python
# The commands read these from the environment. A dollar sign in one stays as it is.
override KEY := $(value KEY)
override SUBMISSIONS := $(value SUBMISSIONS)
export KEY SUBMISSIONS

.PHONY: book course homework grade written publish test quick gpu-check lab

book: .venv/installed
	$(VENV_PYTHON) -m tools.book

course: .venv/installed
	$(VENV_PYTHON) -m tools.course

homework: .venv/installed
	$(VENV_PYTHON) -m tools.homework

grade: .venv/installed
	$(VENV_PYTHON) -m tools.grade

written: .venv/installed
	$(VENV_PYTHON) -m tools.written

publish: .venv/installed
	$(VENV_PYTHON) -m tools.publish

test: .venv/installed
	$(VENV_PYTHON) -m tools.check

quick: .venv/installed
	$(VENV_PYTHON) -m tools.check --quick

# This checks the PyTorch that you train with, so it installs nothing.
gpu-check:
	$(or $(wildcard $(VENV_PYTHON)),$(PYTHON)) -m benchmarks.gpu $(if $(DEVICE),--device $(DEVICE))

lab: .venv/installed
	$(VENV_PYTHON) -m jupyterlab notebooks

# Most installed modules are never imported, so each is compiled at its first use, and then kept.
unexport PYTHONDONTWRITEBYTECODE

.venv/installed: pyproject.toml
	$(PYTHON) -m venv --upgrade-deps .venv
	$(VENV_PYTHON) -m pip install --quiet --no-compile --editable ".[book,test]"
	touch $@
