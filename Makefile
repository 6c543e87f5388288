# Short cuts over CMake. `make help` lists them.

BUILD ?= build
JOBS ?= $(shell nproc)
# One more, as many tests mostly wait.
TEST_JOBS ?= $(shell expr $(JOBS) + 1)
CMAKE_FLAGS ?=
PREFIX ?= /usr/local
PYTHON ?= /usr/bin/python3
# Debian's, which has PyTorch, unless pytest comes from elsewhere.
TEST_PYTHON = $(shell $(PYTHON) -c 'import pytest' 2>/dev/null && echo $(PYTHON) || command -v python3)
PEERS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/ergon/peers
# `sudo make install` must leave a build that its owner can go on with.
AS_OWNER = $(if $(filter $(SUDO_USER),$(shell stat -c %U .)),$(if $(filter 0,$(shell id -u)),sudo -u $(SUDO_USER)))

MAKEFLAGS += --no-print-directory

define build_with
	@cmake -S . -B $(BUILD) -DCMAKE_RULE_MESSAGES=OFF -DCMAKE_TARGET_MESSAGES=OFF $(1) $(CMAKE_FLAGS) >/dev/null
	@cmake --build $(BUILD) --parallel $(JOBS)
endef

.PHONY: all demo deps test sanitize bench fuzz lint install deb clean help

all: ## build ergon, in build/bin and build/lib
	$(call build_with)

demo: ## install what a build needs, build, and profile an example
	@scripts/deps.sh build
	$(call build_with,-DERGON_SKIP_LIBTORCH=ON)
	@rm -rf $(BUILD)/demo-run
	$(BUILD)/bin/ergon run --quiet -o $(BUILD)/demo-run -- $(BUILD)/examples/collector
	$(BUILD)/bin/ergon report $(BUILD)/demo-run --tree
	$(BUILD)/bin/ergon report $(BUILD)/demo-run --by phase

deps: ## install the Debian packages that a build and the tests need
	@scripts/deps.sh build test

test: deps ## run the tests
	$(call build_with,-DERGON_BUILD_TESTS=ON -DERGON_PYTHON=$(TEST_PYTHON))
	ctest --test-dir $(BUILD) --parallel $(TEST_JOBS) --output-on-failure $(CTEST_FLAGS)
	@grep -hE '^(SKIPPED|skipped:|repeated:)' $(BUILD)/Testing/Temporary/LastTest.log | \
	    sed -E 's/^SKIPPED \[[0-9]+\] .*\/(test_[a-z0-9_]+\.py):[0-9]+:/skipped in \1:/' | sort -u

sanitize: ## run the tests under ASan and UBSan
	$(MAKE) test BUILD=$(BUILD)-sanitize CMAKE_FLAGS="$(CMAKE_FLAGS) -DERGON_SANITIZE=ON -DCMAKE_C_FLAGS_RELWITHDEBINFO='-O1 -g1'"

bench: ## measure ergon beside its peers; BENCH="clock off" runs some
	@scripts/deps.sh build bench
	@scripts/conda-tool.sh $(PEERS) papi || echo "going on without conda-forge's PAPI"
	@for package in py-spy xz pytorch-cpu; do \
	    scripts/conda-tool.sh $(dir $(PEERS))$$package $$package || echo "going on without conda-forge's $$package"; \
	done
	$(call build_with,-DERGON_BUILD_BENCH=ON -DERGON_PEERS=$(PEERS))
	$(PYTHON) -B bench/run.py $(BUILD) $(BENCH)

fuzz: ## fuzz the parsers; FUZZ is passed to tests/fuzz/run.sh
	tests/fuzz/run.sh $(FUZZ)

lint: ## check format, lints and types
	@scripts/lint.sh

install: ## build, and install under PREFIX
	@$(AS_OWNER) $(MAKE) all BUILD=$(BUILD) CMAKE_FLAGS="-DERGON_SKIP_LIBTORCH=ON $(CMAKE_FLAGS)"
	cmake --install $(BUILD) --prefix $(PREFIX)
	@$(if $(AS_OWNER),chown $(SUDO_USER): $(BUILD)/install_manifest.txt)
	@# Without this the loader does not find a new library in /usr/local/lib.
	@if [ -z "$(DESTDIR)" ] && [ -w /etc/ld.so.cache ]; then PATH=$$PATH:/sbin ldconfig; fi

deb: ## make a Debian package, in the build directory
	@scripts/deps.sh build deb
	$(call build_with,-DERGON_SKIP_LIBTORCH=ON)
	cd $(BUILD) && cpack

clean: ## remove the build
	rm -rf $(BUILD)

help:
	@sed -n 's/^\([a-z]*\):.*## /make \1\t/p' Makefile | expand -t 16
