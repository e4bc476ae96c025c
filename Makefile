VERSION := $(shell cat VERSION)
COMMIT := $(shell scripts/commit)
PREFIX ?= /usr/local
PACKAGES := glib-2.0 libcjson libcurl libmicrohttpd gnutls libssl libcrypto yaml-0.1

SOURCES := $(sort $(shell find certs handlers server -name '*.c'))
LIBRARY := $(filter-out server/main.c,$(SOURCES))
UNIT_SOURCES := $(sort $(shell find tests/unit -name '*.c' 2>/dev/null))
C_FILES := $(shell find certs handlers server tests -name '*.[ch]' 2>/dev/null)
# The simulation has its own network, and stands in for these functions.
SIMULATION := $(filter-out server/kube/transfer.c server/kube/multi.c,$(LIBRARY)) $(wildcard tests/simulation/*.c)
SIMULATED := g_get_monotonic_time g_get_real_time thread_start thread_try_start pthread_join pthread_cond_wait \
	pthread_cond_clockwait pthread_cond_signal pthread_cond_broadcast curl_easy_perform log_line seed_new \
	kube_client_set_worker RAND_bytes
FUZZERS := $(patsubst tests/fuzz/%.c,build/fuzz/%,$(wildcard tests/fuzz/*.c))

# Evaluated on use, so that scripts/setup can install the libraries first. G_DISABLE_CHECKS makes GLib's reference
# counts inline, where ThreadSanitizer sees them.
PKG_CONFIG ?= pkg-config
COMPILE = -std=c11 -D_GNU_SOURCE -DG_DISABLE_CHECKS -DMCM_KEEPER_VERSION='"$(VERSION)"' \
	-DMCM_KEEPER_COMMIT='"$(COMMIT)"' -I. -pthread -Wall -Wextra -Wshadow \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES)))
LIBS = -pthread -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(PACKAGES))

FLAGS_release := -O2 -g "-ffile-prefix-map=$(CURDIR)=." -flto=auto -fPIE -pie -fstack-protector-strong \
	-fstack-clash-protection -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -Wl,-z,relro,-z,now,-z,noexecstack
FLAGS_plain := -O2 -g
FLAGS_asan := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
FLAGS_tsan := -O1 -g -fsanitize=thread
FLAGS_fuzz := -O1 -g -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
build/fuzz/%: CC := clang

objects = $(patsubst %.c,build/$(1)/obj/%.o,$(2))
link = $(CC) $(FLAGS_$(1)) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

.PHONY: all
all: build/mcm-keeper ## Build build/mcm-keeper, optimised and hardened

.PHONY: libraries
libraries:
	@pkg-config --exists $(PACKAGES) || { pkg-config --print-errors $(PACKAGES); \
		echo "Libraries are missing. On Debian or Ubuntu, 'make setup' installs them."; exit 1; }

.PHONY: always
build/commit: always
	@mkdir -p $(@D) && echo '$(COMMIT)' | cmp -s - $@ || echo '$(COMMIT)' >$@

define variant
build/$(1)/obj/server/base/commit.o: build/commit
build/$(1)/obj/%.o: %.c VERSION Makefile | libraries
	@mkdir -p $$(@D)
	@echo "  CC $(1) $$<"
	@$$(CC) $$(COMPILE) $$(filter-out -pie -Wl%,$$(FLAGS_$(1))) $$(CPPFLAGS) $$(CFLAGS) -MMD -MP -c -o $$@ $$<
endef
$(foreach name,release plain asan tsan fuzz amd64 arm64,$(eval $(call variant,$(name))))
-include $(shell find build/*/obj -name '*.d' 2>/dev/null)
.SECONDARY:

build/mcm-keeper: $(call objects,release,$(SOURCES))
	@$(call link,release)
build/asan/mcm-keeper: $(call objects,asan,$(SOURCES))
	@$(call link,asan)
build/tsan/mcm-keeper: $(call objects,tsan,$(SOURCES))
	@$(call link,tsan)
build/asan/unit: $(call objects,asan,$(LIBRARY) $(UNIT_SOURCES))
	@$(call link,asan) -lcunit
build/asan/simulate: $(call objects,asan,$(SIMULATION))
	@$(call link,asan) $(SIMULATED:%=-Wl,--wrap=%)
build/plain/simulate: $(call objects,plain,$(SIMULATION))
	@$(call link,plain) $(SIMULATED:%=-Wl,--wrap=%)
build/floor: $(call objects,release,$(LIBRARY) tests/bench/floor.c)
	@$(call link,release)
build/fuzz/library.a: $(call objects,fuzz,$(LIBRARY))
	@rm -f $@ && ar rcs $@ $^
$(FUZZERS): build/fuzz/%: build/fuzz/obj/tests/fuzz/%.o build/fuzz/library.a
	@$(call link,fuzz) -fsanitize=fuzzer

# For `make release`: against the libraries that scripts/sysroot has unpacked for an architecture.
define architecture
FLAGS_$(1) := $(FLAGS_release) --sysroot=build/$(1)/root
build/$(1)/%: CC := $(2)-gcc
build/$(1)/%: PKG_CONFIG := PKG_CONFIG_SYSROOT_DIR=build/$(1)/root \
	PKG_CONFIG_LIBDIR=build/$(1)/root/usr/lib/$(2)/pkgconfig pkg-config
$(call objects,$(1),$(SOURCES)): build/$(1)/root/packages
build/$(1)/mcm-keeper: $(call objects,$(1),$(SOURCES))
	@$$(call link,$(1))
endef
$(eval $(call architecture,amd64,x86_64-linux-gnu))
$(eval $(call architecture,arm64,aarch64-linux-gnu))

## Trying it

# Each of these installs what it needs first, and then builds in a make of its own.
SETUP := @scripts/setup build
BUILD := @$(MAKE) --no-print-directory -s -j$(shell nproc)
TEST_ENV := PATH="$(CURDIR)/build/tools:$$PATH" PYTHONPATH=tests
PYTHON := $(TEST_ENV) build/venv/bin/python
JOBS ?= 4
# Many servers run at once, and Go spends less on scheduling when each has one thread.
PYTEST = GOMAXPROCS=1 $(PYTHON) -m pytest -q -n $(JOBS) --dist=loadgroup

.PHONY: setup demo dev
setup: ## Install the libraries that the build needs (Debian, Ubuntu)
	$(SETUP)
demo: ## Show each problem and its cure on a throwaway cluster
	$(SETUP) cluster python helm
	$(BUILD)
	@exec env $(PYTHON) -u -m demo
dev: ## Leave that cluster up, and print its KUBECONFIG
	$(SETUP) cluster python
	$(BUILD)
	@exec env $(PYTHON) -u -m demo --dev

## Testing

# MCM and the resource manager take longer to build than to test, so they get no optimisation and no debug information.
# The compiler also saves much of its time by collecting garbage less often.
GO_TARGETS := lint ahead test-interop test-gardener test-landscape soak
$(GO_TARGETS): export GOFLAGS += '-gcflags=all=-N -l -dwarf=false' -ldflags=-w -buildvcs=false
$(GO_TARGETS): export GOGC := 600
$(GO_TARGETS): export GOMEMLIMIT := 2GiB

.PHONY: ahead
ahead: # What the later stages of .ci/run build. It runs beside the first ones.
	@$(PYTHON) -m interop.build
	@$(PYTHON) -m gardener.build
	$(BUILD) build/tsan/mcm-keeper $(FUZZERS)

.PHONY: test test-unit test-slow test-tsan test-interop test-gardener test-landscape test-newest test-pods fuzz simulate soak bench
test: test-unit ## Unit and end-to-end tests under ASan and UBSan (ARGS go to pytest)
	$(SETUP) cluster python helm prometheus
	$(BUILD) all build/asan/mcm-keeper build/asan/simulate
	@MCM_KEEPER=build/asan/mcm-keeper $(PYTEST) -m "not slow" $(ARGS)
test-slow: JOBS = 5
test-slow: ## The other end-to-end tests: whole pools, crashes, long waits, packages and the upgrade
	$(SETUP) test cluster python helm
	$(BUILD) all build/asan/mcm-keeper build/plain/simulate
	@MCM_KEEPER=build/asan/mcm-keeper $(PYTEST) -m slow $(ARGS)
test-unit: ## The unit tests alone
	$(SETUP) test
	$(BUILD) build/asan/unit
	@G_SLICE=always-malloc build/asan/unit
test-tsan: ## The end-to-end tests in which threads meet, under ThreadSanitizer
	$(SETUP) cluster python helm
	$(BUILD) build/tsan/mcm-keeper
	@MCM_KEEPER=build/tsan/mcm-keeper $(PYTEST) -m races $(ARGS)
test-interop: JOBS = 8
test-interop: ## Beside the real MCM, without and with mcm-keeper (MCM_VERSIONS chooses)
	$(SETUP) cluster python go
	$(BUILD) build/asan/mcm-keeper
	@$(PYTHON) -m interop.build
	@MCM_KEEPER=build/asan/mcm-keeper $(PYTEST) tests/interop $(ARGS)
test-gardener: JOBS = 2
test-gardener: ## As an extension, beside the real gardener-resource-manager and MCM
	$(SETUP) cluster python helm go gardener
	$(BUILD) build/asan/mcm-keeper
	@MCM_VERSIONS=v0.63.1 $(PYTHON) -m interop.build
	@$(PYTHON) -m gardener.build
	@MCM_KEEPER=build/asan/mcm-keeper $(PYTEST) tests/gardener $(ARGS)
test-landscape: JOBS = 2
test-landscape: ## Beside Gardener's own API server, controllers and worker actuator, Alertmanager and Cluster API
	$(SETUP) cluster python helm go gardener prometheus landscape
	$(BUILD) build/asan/mcm-keeper
	@MCM_VERSIONS=v0.63.1 $(PYTHON) -m interop.build
	@$(PYTHON) -m gardener.build
	@$(PYTHON) -m landscape.build
	@unshare --map-root-user --net sh -c 'ip link set lo up && exec "$$@"' - \
		env MCM_KEEPER=build/asan/mcm-keeper $(PYTEST) tests/landscape $(ARGS)
test-newest: export NEWEST_KUBERNETES := $(shell grep -oP 'k8s.io/kubernetes v\K[0-9.]+' tests/kubernetes/go.mod)
test-newest: ## `make test test-slow` on the newest Kubernetes that Gardener supports
	$(SETUP) cluster go newest_kubernetes
	@KUBERNETES_VERSION=$$NEWEST_KUBERNETES $(MAKE) --no-print-directory -k test test-slow
test-pods: image ## The image under a real kubelet, containerd and Prometheus, in namespaces of their own (needs root)
	$(SETUP) cluster python helm prometheus node registry
	@$(MAKE) --no-print-directory -s release ARCHITECTURES=$(shell dpkg --print-architecture) DIST=build/pods/dist
	@$(PYTHON) -m pods.images
	@$(TEST_ENV) tests/pods/sandbox build/venv/bin/python -m pytest -q tests/pods $(ARGS)
fuzz: ## Fuzz each parser for FUZZ_SECONDS (600)
	$(SETUP) python fuzz
	$(BUILD) $(FUZZERS)
	@$(PYTHON) -m fuzz.run $(or $(FUZZ_SECONDS),600)
simulate: ## The loop against a model of the cluster, on a virtual clock, for FAULTS (100000) from SEED (1)
	$(SETUP)
	$(BUILD) build/plain/simulate
	@build/plain/simulate --seed=$(or $(SEED),1) --faults=$(or $(FAULTS),100000) --jobs=$(shell nproc) $(ARGS)
soak: ## Three shoots, one with the real MCM, under SOAK_FAULTS (10000) in all over SOAK_SEEDS ("1 2 3")
	$(SETUP) cluster python helm go
	$(BUILD)
	@MCM_VERSIONS=v0.63.1 $(PYTHON) -m interop.build
	@$(PYTHON) -m pytest -q -s tests/soak $(ARGS)
bench: ## Compare with two controller-runtime webhooks (ARGS choose parts)
	$(SETUP) cluster python helm go bench
	$(BUILD) all build/floor
	@$(PYTHON) -u -m bench.run $(ARGS)

## Developing

GO_DIRS := tests/interop/provider tests/bench/peer tests/landscape/tools
SCRIPTS := .ci/run tests/pods/sandbox $(wildcard scripts/*)
TIDY := $(patsubst %.c,build/tidy/%.ok,$(filter %.c,$(C_FILES)))

build/tidy/%.ok: %.c $(filter %.h,$(C_FILES)) .clang-tidy
	@clang-tidy --quiet $< -- $(COMPILE) 2>/dev/null
	@mkdir -p $(@D) && touch $@

.PHONY: types lint format manifests clean help
types:
	@$(CC) $(COMPILE) -Werror -fsyntax-only $(SOURCES)
lint: ## Check format, lint and types
	$(SETUP) python lint go
	@clang-format --dry-run -Werror $(C_FILES)
	$(BUILD) -k types $(TIDY)
	@! grep -rnE '#include *["<](server/|microhttpd|curl/|pthread|unistd|stdio)|g_get_(real|monotonic)_time' handlers
	@scripts/check-includes certs handlers server
	@build/venv/bin/ruff check -q tests && build/venv/bin/ruff format -q --diff tests
	@shellcheck $(SCRIPTS)
	@build/tools/actionlint
	@export PATH="$(CURDIR)/build/tools:$$PATH"; for dir in $(GO_DIRS); do \
		(cd $$dir && go vet ./... && ! gofmt -l . | grep .) || exit 1; done
format: ## Format the C, Python and Go sources
	@scripts/setup python lint go
	@clang-format -i $(C_FILES)
	@build/venv/bin/ruff check -q --select=I --fix tests && build/venv/bin/ruff format -q tests
	@PATH="$(CURDIR)/build/tools:$$PATH" gofmt -w $(GO_DIRS)
manifests: ## Bring the charts and manifests to VERSION, and render manifests/install.yaml
	@scripts/setup helm
	scripts/write-manifests
clean: ## Remove build/
	rm -rf build
help: ## List the targets
	@awk -F ':.*## ' '/^## / { print "\n" substr($$0, 4) } NF == 2 && /^[a-z]/ { printf "  %-15s%s\n", $$1, $$2 }' Makefile

## Installing

BINARY := build/mcm-keeper
ARCHITECTURES := amd64 arm64
DIST := build/dist

.PHONY: install uninstall dist deb image release test-release release-check
install: $(BINARY) ## Install under DESTDIR and PREFIX, with the kubectl plugin's links and the man page
	install -D -m 755 $(BINARY) "$(DESTDIR)$(PREFIX)/bin/mcm-keeper"
	ln -sf mcm-keeper "$(DESTDIR)$(PREFIX)/bin/kubectl-mcm_keeper"
	ln -sf mcm-keeper "$(DESTDIR)$(PREFIX)/bin/kubectl_complete-mcm_keeper"
	install -D -m 644 docs/mcm-keeper.1 "$(DESTDIR)$(PREFIX)/share/man/man1/mcm-keeper.1"
uninstall: ## Remove those files
	cd "$(DESTDIR)$(PREFIX)" && rm -f bin/mcm-keeper bin/kubectl-mcm_keeper bin/kubectl_complete-mcm_keeper \
		share/man/man1/mcm-keeper.1
dist: ## Pack the committed source as build/mcm-keeper-VERSION.tar.gz
	@mkdir -p build
	git archive --prefix=mcm-keeper-$(VERSION)/ -o build/mcm-keeper-$(VERSION).tar.gz HEAD
deb: ## Build a Debian package in build/
	$(SETUP) deb
	$(BUILD)
	@scripts/build-deb build/mcm-keeper build
image release: export SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct 2>/dev/null)
image release: export IMAGE_REVISION ?= $(shell git describe --always --abbrev=40 --dirty --exclude='*' 2>/dev/null)
image: ## Write the container image as an OCI archive in build/ (IMAGE_SOURCE labels it with your repository's URL)
	$(SETUP) image
	$(BUILD)
	scripts/build-image build/mcm-keeper build/mcm-keeper-$(VERSION).oci.tar
release: ## Write all files of a version into build/dist, for ARCHITECTURES (RELEASE_URL is where you will publish them)
	@ARCHITECTURES="$(ARCHITECTURES)" scripts/setup build helm release sysroots
	$(BUILD) $(ARCHITECTURES:%=build/%/mcm-keeper)
	@scripts/build-release $(DIST) $(ARCHITECTURES)
test-release: release ## Try those files, also on arm64 under qemu and on Debian 13 (needs root)
	$(SETUP) cluster python release_check
	$(BUILD)
	@MCM_KEEPER=build/mcm-keeper $(PYTHON) -m pytest -q tests/release $(ARGS)
release-check: ## All that is too slow for CI, and due before a version: test-release, test-landscape and test-newest
	@$(MAKE) --no-print-directory -k -j1 test-release test-landscape test-newest
