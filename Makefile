VERSION := $(shell cat VERSION)
PREFIX ?= /usr/local
PACKAGES := glib-2.0 libcjson libcurl libmicrohttpd gnutls libcrypto yaml-0.1

SOURCES := $(sort $(wildcard handlers/*/*.c certs/*.c server/*.c server/*/*.c))
LIBRARY := $(filter-out server/main.c,$(SOURCES))
UNIT_SOURCES := $(sort $(wildcard tests/unit/*.c))
C_FILES := $(SOURCES) $(wildcard handlers/*/*.h certs/*.h server/*.h server/*/*.h tests/*/*.[ch])
FUZZERS := $(patsubst tests/fuzz/%.c,build/fuzz/%,$(wildcard tests/fuzz/*.c))

# Evaluated on use, so that scripts/setup can install the libraries first.
COMPILE = -std=c11 -D_GNU_SOURCE -DMCM_KEEPER_VERSION='"$(VERSION)"' -I. -pthread -Wall -Wextra -Wshadow \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES)))
LIBS = -pthread -Wl,--as-needed $(shell pkg-config --libs $(PACKAGES))

FLAGS_release := -O2 -g -flto=auto -fPIE -pie -fstack-protector-strong -fstack-clash-protection \
	-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -Wl,-z,relro,-z,now,-z,noexecstack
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

define variant
build/$(1)/obj/%.o: %.c VERSION Makefile | libraries
	@mkdir -p $$(@D)
	@echo "  CC $(1) $$<"
	@$$(CC) $$(COMPILE) $$(filter-out -pie -Wl%,$$(FLAGS_$(1))) $$(CPPFLAGS) $$(CFLAGS) -MMD -MP -c -o $$@ $$<
endef
$(foreach name,release asan tsan fuzz,$(eval $(call variant,$(name))))
-include $(wildcard $(addsuffix *.d,build/*/obj/*/ build/*/obj/*/*/))
.SECONDARY:

build/mcm-keeper: $(call objects,release,$(SOURCES))
	@$(call link,release)
build/asan/mcm-keeper: $(call objects,asan,$(SOURCES))
	@$(call link,asan)
build/tsan/mcm-keeper: $(call objects,tsan,$(SOURCES))
	@$(call link,tsan)
