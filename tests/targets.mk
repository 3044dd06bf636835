# The targets for trying, testing and measuring berth. Each installs the packages that it lacks.
.PHONY: demo check check-reference check-cluster check-hosts check-packages check-vendors stress bench fuzz fuzzers fuzz-objects lint test-programs

SANITIZED := $(BUILD)/sanitized
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
JOBS := -j$(shell nproc)
MPI_HEADERS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags ompi-c))
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/*.c))
TOOLS := $(patsubst tests/tools/%.c,$(BUILD)/tests/%,$(wildcard tests/tools/*.c))

$(BUILD)/tests/test_%: $(BUILD)/obj/tests/unit/test_%.o $(BUILD)/obj/launcher.a \
		$(BUILD)/obj/images.a $(BUILD)/obj/hooks.a $(BASE)
	$(call link,cmocka $(LIBRARIES))

# These run inside jobs, in images without a C library.
$(BUILD)/tests/%: tests/tools/%.c
	@mkdir -p $(@D)
	$(CC) $(PREPROCESS) $(WARNINGS) -O1 -static -o $@ $< $(shell pkg-config --libs libseccomp)

$(BUILD)/tests/mpi-exchange: tests/mpi/exchange.c
	@mkdir -p $(@D)
	$(CC) $(PREPROCESS) $(MPI_HEADERS) $(WARNINGS) -O2 -o $@ $< $(shell pkg-config --libs ompi-c)

$(BUILD)/tests/pmi2-exchange: tests/mpi/pmi2.c
	@mkdir -p $(@D)
	$(CC) $(PREPROCESS) $(WARNINGS) -O2 -o $@ $< -lpmi2

$(BUILD)/tests/slow-server: $(BUILD)/obj/tests/bench/slow_server.o $(BASE)
	$(call link,fuse3)

test-programs: all spank $(UNIT_TESTS) $(TOOLS) $(BUILD)/tests/slow-server \
	$(BUILD)/tests/mpi-exchange $(BUILD)/tests/pmi2-exchange

# A fuzzer gets the __wrap_ functions that it and the harness define in place of berth's own.
FUZZ_SECONDS ?= 300
fuzzers: $(patsubst tests/fuzz/targets/%.c,$(BUILD)/fuzzers/%,$(wildcard tests/fuzz/targets/*.c))
$(BUILD)/fuzzers/%: $(BUILD)/obj/tests/fuzz/targets/%.o $(BUILD)/obj/tests/fuzz/harness.o \
		$(addprefix $(BUILD)/obj/,cdi.a hooks.a launcher.a images.a) $(BASE)
	$(call link,$(LIBRARIES)) -lfdt -fsanitize=fuzzer \
		$$(nm $(filter %.o,$^) | sed -n 's/.* T __wrap_/-Wl,--wrap=/p')
$(BUILD)/obj/cdi.a: $(call objects,$(filter-out %/main.c,$(call sources,hooks/cdi)))

# The lint compiles these, so that they keep up with the code that they call.
fuzz-objects: $(call objects,$(call sources,tests/fuzz/targets))

fuzz:
	@tests/prerequisites.sh --install build check fuzz
	@$(MAKE) -s $(JOBS) all
	@$(MAKE) -s $(JOBS) fuzzers BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link'
	@tests/fuzz/run.sh $(BUILD) $(FUZZ_SECONDS) $(ONLY)

demo:
	@tests/prerequisites.sh --install build demo
	@$(MAKE) -s $(JOBS) all
	@tests/demo/demo.sh $(BUILD)

# All tests run under the sanitizers. To keep CI short only these, in which memory caps, races or
# the binary itself matter, also run on the plain build.
TWICE ?= $(or $(ONLY),container limits memory project sif stragglers supervision)

# Installing the many packages of the tests keeps only one CPU busy, so berth is built meanwhile.
check:
	@tests/prerequisites.sh --install build
	@tests/prerequisites.sh --install check & $(MAKE) -s $(JOBS) all && \
		$(MAKE) -s $(JOBS) all BUILD=$(SANITIZED) CFLAGS='$(SANITIZE)'; built=$$?; wait $$! && exit $$built
	@$(MAKE) -s $(JOBS) test-programs
	@$(MAKE) -s $(JOBS) test-programs BUILD=$(SANITIZED) CFLAGS='$(SANITIZE)'
	@TWICE='$(TWICE)' tests/run.sh $(BUILD) $(SANITIZED)

check-reference:
	@tests/prerequisites.sh --install build check bench buildah distributions
	@$(MAKE) -s $(JOBS) test-programs
	@tests/run.sh --reference $(BUILD)

check-cluster:
	@tests/prerequisites.sh --install build check cluster arm
	@$(MAKE) -s $(JOBS) test-programs
	@tests/cluster/run.sh $(BUILD) $(ONLY)

check-hosts:
	@tests/prerequisites.sh --install build check
	@$(MAKE) -s $(JOBS) test-programs
	@tests/hosts.sh $(BUILD) $(HOSTS)

check-vendors:
	@tests/prerequisites.sh --install build check
	@mkdir -p $(BUILD)
	@tests/vendors/run.sh $(BUILD) $(RELEASES)

check-packages:
	@tests/prerequisites.sh --install build check install
	@$(MAKE) -s deb dist
	@tests/run.sh --packages $(BUILD)

stress:
	@tests/prerequisites.sh --install build check
	@$(MAKE) -s $(JOBS) all
	@tests/stress/run.sh $(BUILD) $(ONLY)

bench:
	@tests/prerequisites.sh --install build bench buildah cluster
	@$(MAKE) -s $(JOBS) all $(BUILD)/tests/mpi-exchange $(BUILD)/tests/slow-server
	@tests/bench/run.sh $(BUILD) $(ONLY)

C_SOURCES = $(call sources,runtime launcher images hooks tests)
C_HEADERS = $(shell find runtime launcher images hooks tests -name '*.h')
SCRIPTS = .ci/run tests/dpkg-path/py3compile $(shell find tests launcher/data .packaging -name '*.sh' -o -name '*.bash' -o -name '*.bats')

# How many states the analyser explores in a function. Its own default, 225000, takes five times as long.
LINT_DEPTH ?= 25000

lint:
	@tests/prerequisites.sh --install build check lint
	@echo clang-format && clang-format --dry-run --Werror $(C_SOURCES) $(C_HEADERS)
	@echo shellcheck && printf '%s\n' $(SCRIPTS) | \
		xargs -P $(shell nproc) -n 8 shellcheck --external-sources --source-path=SCRIPTDIR
	flake8 --max-line-length 100 tests
	tests/structure.py
	@echo ignored failures && tests/ignored_failures.py $(filter %.bats tests/e2e/%,$(SCRIPTS))
	$(MAKE) -s $(JOBS) test-programs fuzz-objects BUILD=$(BUILD)/strict WERROR=-Werror
	@echo clang-tidy && printf '%s\n' $(C_SOURCES) | xargs -P $(shell nproc) -I @ clang-tidy --quiet @ -- \
		$(PREPROCESS) $(MPI_HEADERS) -Itests/node -fno-caret-diagnostics \
		-Xclang -analyzer-config -Xclang max-nodes=$(LINT_DEPTH)
