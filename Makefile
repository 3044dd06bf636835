# Everything is written under build/, laid out like an installation.
VERSION := 0.1.0
PREFIX ?= /usr/local
BUILD ?= build

CFLAGS ?= -O2 -g -fstack-protector-strong -D_FORTIFY_SOURCE=2
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wundef -Wvla -Werror=implicit-function-declaration $(WERROR)

# pkg-config's names. berth and berth-mount link little, since loading is most of a start.
BASE_LIBRARIES := jansson
BERTH_LIBRARIES := $(BASE_LIBRARIES) libcap
# berth loads these with dlopen, and --as-needed keeps them out of the link.
LOADED_LIBRARIES := mount
MOUNT_LIBRARIES := fuse3 libsquashfs1 libdeflate libzstd
IMAGE_LIBRARIES := $(BASE_LIBRARIES) libarchive libcurl libcrypto libisal libsquashfs1 libdeflate libzstd
HOOK_LIBRARIES := $(BASE_LIBRARIES) yaml-0.1 libelf
LIBRARIES := $(sort $(HOOK_LIBRARIES) $(BERTH_LIBRARIES) $(MOUNT_LIBRARIES) $(IMAGE_LIBRARIES) \
	$(LOADED_LIBRARIES) libseccomp)

PREPROCESS = -std=gnu11 -I. -D_GNU_SOURCE -DBERTH_VERSION='"$(VERSION)"' $(CPPFLAGS) \
	$(patsubst -I%,-isystem %,$(shell pkg-config --silence-errors --cflags $(LIBRARIES)))

# An RPATH, unlike a RUNPATH, comes before the LD_LIBRARY_PATH of a loaded module.
RPATH ?= $(sort $(realpath $(foreach library,$1,$(shell pkg-config --variable=libdir $(library))) \
	$(dir $(shell $(CC) -print-file-name=libc.so.6))))
comma := ,
link = mkdir -p $(@D) && $(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $^ \
	-Wl,--as-needed,--disable-new-dtags,-z,relro,-z,now $(addprefix -Wl$(comma)-rpath$(comma),$(RPATH)) \
	$(shell pkg-config --libs $1) -ldl

sources = $(sort $(shell find $1 -name '*.c'))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$1)

BASE := $(BUILD)/obj/base.a
MOUNT_SOURCES := $(call sources,images/mount)
OVERLAY_SOURCES := $(call sources,images/overlay)
PROGRAMS := $(addprefix $(BUILD)/,bin/berth libexec/berth/berth-image libexec/berth/berth-mount \
	libexec/berth/berth-overlay libexec/berth/berth-probe libexec/berth/berth-proxy $(addprefix libexec/berth/hooks/,cdi devices))
# In a directory of their own, so that they shadow a real Apptainer only for one who puts it on PATH.
COMPAT := $(addprefix $(BUILD)/libexec/berth/compat/,apptainer singularity run-singularity)
SPANK := lib/berth/spank_berth.so
COMPLETION := $(addprefix $(BUILD)/share/,bash-completion/completions/berth zsh/site-functions/_berth)
DATA := $(COMPLETION) $(patsubst launcher/data/%,$(BUILD)/share/berth/%, \
	$(shell find -L launcher/data -type f ! -path '*/completion/*'))
mode_for = $$(test -x $< && echo 755 || echo 644)
section = $(subst .,,$(suffix $1))
PAGES := $(foreach page,$(notdir $(basename $(wildcard man/*.md))), \
	$(BUILD)/share/man/man$(call section,$(page))/$(page))

.PHONY: all spank install install-spank deb dist clean prerequisites
.DELETE_ON_ERROR:
.SECONDEXPANSION:

all: $(PROGRAMS) $(COMPAT) $(DATA) $(PAGES)

prerequisites:
	@tests/prerequisites.sh --name-missing build

$(BUILD)/obj/%.o: %.c Makefile | prerequisites
	@mkdir -p $(@D)
	$(CC) $(PREPROCESS) $(WARNINGS) $(CFLAGS) -pthread -MMD -MP -c -o $@ $<

# libseccomp compiles the filters during the build, in a program that runs on the build machine.
CC_FOR_BUILD ?= cc
PKG_CONFIG_FOR_BUILD ?= pkg-config
GENERATOR := runtime/host/seccomp_generator.c
FILTERS := $(BUILD)/generated/seccomp_filters.c

$(BUILD)/generated/seccomp-generator: $(GENERATOR) Makefile | prerequisites
	@mkdir -p $(@D)
	$(CC_FOR_BUILD) -std=gnu11 -I. -D_GNU_SOURCE $(WARNINGS) -o $@ $< \
		$(shell $(PKG_CONFIG_FOR_BUILD) --cflags --libs libseccomp) \
		-Wl,-rpath,$(shell $(PKG_CONFIG_FOR_BUILD) --variable=libdir libseccomp)

$(FILTERS): $(BUILD)/generated/seccomp-generator
	$< $(firstword $(subst -, ,$(shell $(CC) -dumpmachine))) >$@

# Archives, so that each program takes only what it uses.
$(BASE): $(call objects,$(call sources,runtime/base))
$(BUILD)/obj/launcher.a: $(call objects,$(filter-out launcher/main.c launcher/spank/% runtime/base/% $(GENERATOR) \
	launcher/proxy/client.c, $(call sources,launcher images/index runtime)) $(FILTERS))
$(BUILD)/obj/images.a: $(call objects,$(filter-out images/main.c $(MOUNT_SOURCES) $(OVERLAY_SOURCES), \
	$(call sources,images)))
$(BUILD)/obj/hooks.a: $(call objects,$(call sources,$(addprefix hooks/,shared amdgpu nec nvidia rdma xilinx)))
$(BUILD)/obj/%.a:
	rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/bin/berth: $(call objects,launcher/main.c) $(BUILD)/obj/launcher.a $(BASE)
	$(call link,$(BERTH_LIBRARIES) $(LOADED_LIBRARIES))

$(BUILD)/libexec/berth/berth-image: $(call objects,images/main.c) $(BUILD)/obj/images.a $(BASE)
	$(call link,$(IMAGE_LIBRARIES))

$(BUILD)/libexec/berth/berth-mount: $(call objects,$(MOUNT_SOURCES)) $(BUILD)/obj/images.a $(BASE)
	$(call link,$(MOUNT_LIBRARIES))

$(BUILD)/libexec/berth/berth-overlay: $(call objects,$(OVERLAY_SOURCES)) $(BUILD)/obj/images.a $(BASE)
	$(call link,$(BASE_LIBRARIES) fuse3)

$(BUILD)/libexec/berth/hooks/%: $$(call objects,$$(call sources,hooks/$$*)) $(BUILD)/obj/hooks.a $(BASE)
	$(call link,$(HOOK_LIBRARIES)) -lfdt

$(COMPAT): | $(BUILD)/bin/berth
	mkdir -p $(@D) && ln -sfn ../../../bin/berth $@

# It runs on an image's glibc. Linked against an empty libdl, it asks for no version of any symbol.
$(BUILD)/libexec/berth/berth-probe: $(wildcard hooks/probe/*) Makefile
	@mkdir -p $(@D) $(BUILD)/obj
	$(CC) -shared -nostdlib -x c /dev/null -Wl,-soname,libdl.so.2 -o $(BUILD)/obj/empty.so
	$(CC) $(PREPROCESS) $(WARNINGS) -O2 -U_FORTIFY_SOURCE -fno-stack-protector -fPIC -pie -nodefaultlibs \
		-o $@ $(filter %.c,$^) -Wl,--no-as-needed,--export-dynamic,-z,now,--unresolved-symbols=ignore-all \
		$(BUILD)/obj/empty.so -l:libc_nonshared.a

# It runs in any image, so it uses no C library. Nor can it have a sanitizer or a stack protector.
$(BUILD)/libexec/berth/berth-proxy: launcher/proxy/client.c launcher/proxy/protocol.h Makefile
	@mkdir -p $(@D)
	$(CC) $(PREPROCESS) $(WARNINGS) -O2 -U_FORTIFY_SOURCE -fno-stack-protector -ffreestanding -fno-pie -no-pie \
		-static -nostdlib -Wl,-z,noexecstack -o $@ $<

# Optional, as it fits only the release of Slurm whose headers it is built with.
spank: $(BUILD)/$(SPANK)
$(BUILD)/$(SPANK): launcher/spank/plugin.c Makefile
	@mkdir -p $(@D)
	$(CC) $(PREPROCESS) $(WARNINGS) -O2 -fPIC -shared $(LDFLAGS) -o $@ $< -ldl

$(BUILD)/share/berth/%: launcher/data/%
	install -D -m $(mode_for) $< $@

$(BUILD)/share/bash-completion/completions/berth: launcher/data/completion/berth.bash
	install -D -m 644 $< $@

$(BUILD)/share/zsh/site-functions/_berth: launcher/data/completion/berth.zsh
	install -D -m 644 $< $@

$(BUILD)/share/man/%: man/$$(notdir $$*).md | prerequisites
	@mkdir -p $(@D)
	go-md2man -in $< -out $@

install: all
	for file in $(patsubst $(BUILD)/%,%,$(PROGRAMS) $(DATA) $(PAGES)); do \
		install -D -m $$(test -x $(BUILD)/$$file && echo 755 || echo 644) \
			$(BUILD)/$$file "$(DESTDIR)$(PREFIX)/$$file" || exit; done
	install -d "$(DESTDIR)$(PREFIX)/libexec/berth/compat"
	cp -Pf $(COMPAT) "$(DESTDIR)$(PREFIX)/libexec/berth/compat"

install-spank: spank
	install -D -m 644 $(BUILD)/$(SPANK) "$(DESTDIR)$(PREFIX)/$(SPANK)"

deb:
	@tests/prerequisites.sh --install build deb
	@$(MAKE) -s $(JOBS) all
	@.packaging/deb.sh $(BUILD) $(VERSION)

dist:
	@tests/prerequisites.sh --install build deb
	@.packaging/dist.sh $(BUILD) $(VERSION)

clean:
	rm -rf $(BUILD)

.SECONDARY:
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
include tests/targets.mk
