# Each target installs what it lacks: system packages, and TensorFlow in the user's cache folder.
CMAKE_FLAGS ?=
PYTEST_FLAGS ?=
BENCH_PARTS ?=

.PHONY: build wheel demo test test-sample test-all test-install matrix models libraries bench fuzz races kills lint format clean

build:
	@tools/install-packages build
	@[ -f build/build.ninja ] && [ -z "$(CMAKE_FLAGS)" ] || cmake -S . -B build -G Ninja $(CMAKE_FLAGS)
	@cmake --build build --parallel "$$(nproc)" --target tfreplay library

wheel:
	@tools/wheel dist

demo: build
	@python="$$(tools/environment wheel-newest)/bin/python" && examples/demo "$$python"

test: build
	@cmake --build build --parallel "$$(nproc)"
	@env="$$(tools/environment wheel-newest)" && \
	  TFREPLAY_TF="$$env" build/bin/tfreplay_tests --gtest_brief=1 && \
	  "$$env/bin/python" -m pytest -m "not matrix and not shared and not install" $(PYTEST_FLAGS)

# A few of the tests below: one way of installing, and each old TensorFlow. Needs micromamba.
test-sample: build
	@cmake --build build --parallel "$$(nproc)"
	@"$$(tools/environment wheel-newest)/bin/python" -m pytest -m sample $(PYTEST_FLAGS)

# All that a release must pass, but for the linters.
test-all: test demo test-install matrix models
	@TFREPLAY_SEEDS=200 "$$(tools/environment wheel-newest)/bin/python" -m pytest tests/e2e/test_planted.py $(PYTEST_FLAGS)
	@TFREPLAY_SEEDS=100 "$$(tools/environment wheel-newest)/bin/python" -m pytest tests/e2e/test_converted.py -k random_fault $(PYTEST_FLAGS)

# The wheel, pip, `cmake --install`, and the docs' examples. One process, as they share a wheel.
test-install: build
	@"$$(tools/environment wheel-newest)/bin/python" -m pytest -m install -n 0 $(PYTEST_FLAGS)

# Other TensorFlows, GPflow and Java. Needs micromamba, and about 12 GB.
matrix: build
	@cmake --build build --parallel "$$(nproc)"
	@"$$(tools/environment wheel-newest)/bin/python" -m pytest -m matrix $(PYTEST_FLAGS)

# Public models and sample programs, from $TFREPLAY_SHARED or ../shared.
models: build
	@"$$(tools/environment wheel-newest)/bin/python" -m pytest -m "shared and not matrix" $(PYTEST_FLAGS)

# The tests that other libraries ship, recorded and replayed.
libraries: build
	@python3 tools/library_tests.py

bench: build
	@cmake --build build --target tensor_kernels
	@"$$(tools/environment wheel-newest)/bin/python" bench/run.py $(BENCH_PARTS)

fuzz:
	@tools/fuzz

races: build
	@tools/races

# The same test as in `make matrix`, with 1,000 kills.
kills: build
	@TFREPLAY_KILLS=1000 "$$(tools/environment wheel-newest)/bin/python" -m pytest tests/e2e/test_kills.py

lint: build
	@tools/lint

format:
	@tools/lint --fix

clean:
	rm -rf build build-wheel build-fuzz build-races dist
