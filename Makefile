PYTHON ?= python
BIN := .venv/bin
PROTOC := .venv-protoc/bin/python -m grpc_tools.protoc -I .
PROTOS := $(wildcard mate_like/*/*.proto)
NOTEBOOKS ?= $(wildcard examples/*.ipynb)

.PHONY: demo test test-slow test-oldest test-newest test-benchmarl test-unity test-install docs notebooks lint proto check-proto

demo: .venv/installed
	$(BIN)/mate-like evaluate --render-communication --video demo.gif --video-steps 300

test: .venv/installed-dev
	$(BIN)/pytest -q -n 2 --dist worksteal -m "not slow"

# The examples, the notebooks, and other tests that run whole programs or learn.
test-slow: .venv/installed-dev
	$(BIN)/pytest -q -n 2 --dist worksteal -m slow

# All tests on the newest Python that our dependencies support. It needs micromamba.
test-newest: .venv-newest/installed
	.venv-newest/bin/pytest -q -n 2 --dist worksteal

# The lower bounds of our dependencies, and Ray.
test-oldest: .venv-oldest/installed
	.venv-oldest/bin/pytest -q -n 2 --dist loadgroup

# Against the real BenchMARL, which needs an older TorchRL than `make test` has.
test-benchmarl: .venv-benchmarl/installed
	.venv-benchmarl/bin/pytest -q tests/adapters/with_benchmarl.py tests/adapters/test_torchrl.py

# Against the real ML-Agents. It needs micromamba, for the one Python that ML-Agents accepts.
test-unity: .venv/installed-dev .venv-unity/installed
	MLAGENTS=.venv-unity $(BIN)/pytest -q -n 2 tests/unity/test_unity_upstream.py

# The wheel and a git URL, each in a fresh environment outside the checkout.
test-install: .venv/installed-dev
	$(BIN)/pytest -q -n 2 tests/installing.py

# The site, in docs/_build/html. It is built afresh, so that no warning hides in a cache.
docs: .venv/installed-docs
	rm -rf docs/_build
	$(BIN)/sphinx-build -q -W --keep-going -c docs -d docs/_build/doctrees . docs/_build/html

# Runs the notebooks and stores their outputs. Some measure speed, so use an idle machine.
notebooks: .venv/installed-dev
	$(BIN)/python docs/_tools/notebooks.py $(NOTEBOOKS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

proto: .venv-protoc/installed
	$(PROTOC) --python_out=. --pyi_out=. $(PROTOS)

check-proto: proto
	git diff --exit-code -- '*_pb2.py' '*_pb2.pyi'

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/installed-dev: .venv/installed constraints.txt
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	touch $@

.venv/installed-docs: .venv/installed constraints.txt
	$(BIN)/pip install -q -c constraints.txt -e '.[docs]'
	touch $@

.venv-oldest/installed: pyproject.toml constraints.txt constraints-oldest.txt
	$(PYTHON) -m venv .venv-oldest
	.venv-oldest/bin/pip install -q -c constraints.txt -c constraints-oldest.txt -e '.[test,ray]'
	touch $@

# PyTorch has no small build here, so this takes about 6 GB.
.venv-newest/installed: pyproject.toml
	test -d .venv-newest || micromamba create -y -q -p ./.venv-newest -c conda-forge python=3.14 pip
	.venv-newest/bin/pip install -q -e '.[test]'
	touch $@

# The oldest BenchMARL, with the newest TorchRL that it accepts. `test-oldest` has the oldest TorchRL.
.venv-benchmarl/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-benchmarl
	.venv-benchmarl/bin/pip install -q -c constraints.txt -e '.[benchmarl]' benchmarl==1.5.2 psutil pytest pytest-timeout
	touch $@

# ML-Agents listens on every interface, so the last step moves it to loopback.
.venv-unity/installed:
	micromamba create -y -q -p ./.venv-unity -c conda-forge python=3.10.12 pytorch-cpu=2.1 numpy=1.23.5 'setuptools<80' pip
	.venv-unity/bin/pip install -q mlagents==1.1.0 mlagents-envs==1.1.0
	.venv-unity/bin/pip install -q --target .venv-unity/old --no-deps --ignore-requires-python mlagents-envs==0.30.0
	find .venv-unity -name rpc_communicator.py -exec sed -i.bak 's/"\[::\]:"/"127.0.0.1:"/' {} +
	touch $@

# Generated code refuses runtimes older than its generator, so use the oldest that we declare.
.venv-protoc/installed:
	$(PYTHON) -m venv .venv-protoc
	.venv-protoc/bin/pip install -q grpcio-tools==1.66.2 grpcio==1.66.2 protobuf==5.27.2
	touch $@
