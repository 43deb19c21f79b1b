# Builds Tenure into build/. `make help` lists the targets.
#
# Each directory under bench/, test/ and doc/ keeps its own rules in a rules.mk, read from here:
#
#   PROGRAMS += $(BUILD)/tenure-foo          linked by `make`, and installed
#   BINARIES += $(BUILD)/foo-example         linked when something needs it
#   SUITES   += $(BUILD)/test-foo            linked with Criterion, and run by `make test`
#   FUZZERS  += $(BUILD)/fuzz-foo            linked with libFuzzer, and run by `make fuzz`
#   $(BUILD)/tenure-foo: $(call objects,$(wildcard bench/foo/*.c)) $(LIBTENURE)
#   $(BUILD)/tenure-foo: LIBS += -lbar       libraries beyond those that Tenure needs
#   $(OBJ)/bench/foo/%: FLAGS += -DBAR       flags for compiling, and linting, a directory or a file
#   run-test-foo: $(BUILD)/tenure-foo        what a suite needs when it runs, from the top directory
#   run-fuzz-foo: FUZZ_ARGS += -dict=...     options, and directories of seeds, for one fuzzer
#   test: check-foo                          a test that is not a Criterion suite
#   PACKAGES += libbar-dev                   Debian packages for `make setup`
#   PACKAGES += $(call for-goals,compare,bar)    the same, for `make setup compare` only
#   MAN_PAGES += doc/tenure-foo.1
#   UNTIDY += bench/foo/sample.c             every .c and .h file is linted, unless named here
#   demo: $(BUILD)/tenure-foo ## Shows foo   a line for `make help`
#
# $(call handle-objects,...) compiles the same sources with -DTN_USE_HANDLES. Code under test/ is
# given the build directory as the string BUILD_DIR.

VERSION := $(shell sed -n 's/^.define TN_VERSION "\(.*\)"/\1/p' include/tenure/base.h)
ABI_VERSION := $(shell sed -n 's/^ *TN_ABI_VERSION = \([0-9]*\),/\1/p' include/tenure/abi.h)

CFLAGS ?= -O2 -g
CXXFLAGS ?= $(CFLAGS)
OBJCOPY ?= objcopy
CLANG ?= clang-22
CLANGXX ?= clang++-22
CLANG_FORMAT ?= clang-format-22
CLANG_TIDY ?= clang-tidy-22
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
MANDIR ?= $(PREFIX)/share/man

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.DEFAULT_GOAL := all

# --- Variants: each has a build directory of its own ---

VARIANT_FLAGS_address := -fsanitize=address,undefined -fno-sanitize-recover=all
VARIANT_FLAGS_thread := -fsanitize=thread -DTN_THREAD_SANITIZER
VARIANT_FLAGS_fuzzer := $(VARIANT_FLAGS_address) -fsanitize=fuzzer-no-link

ifdef SANITIZE
BUILD := build/$(SANITIZE)
VARIANT_FLAGS := $(or $(VARIANT_FLAGS_$(SANITIZE)),$(error SANITIZE is address or thread))
VARIANT_FLAGS += -fno-omit-frame-pointer -DTN_CHECKS=1
else ifdef COVERAGE
BUILD := build/coverage
VARIANT_FLAGS := --coverage -fprofile-update=atomic -DTN_COVERAGE
else
BUILD := build
endif
OBJ := $(BUILD)/obj

# --- Compiling ---

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wpointer-arith \
            -Wwrite-strings -Wformat=2 -Wundef -Wvla $(if $(WERROR),-Werror)
CXX_WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wcast-qual -Wundef \
                $(if $(WERROR),-Werror)
LANGUAGE := -std=c23 -D_GNU_SOURCE -pthread -Iinclude

# Expanded by the first compilation, so that `make setup` and `make clean` need no compiler.
COMPILER_TEST := \#if __GNUC__ >= 16 || __clang_major__ >= 22\nsupported\n\#endif\n
check-compiler = $(if $(shell printf '$(COMPILER_TEST)' | $(CC) -E -P - 2>/dev/null), \
    $(eval check-compiler :=),$(error Tenure needs GCC 16 or Clang 22, but CC=$(CC) is \
    $(or $(shell $(CC) -dumpversion 2>/dev/null | sed 's/^/version /'),not installed); \
    try `make setup all CC=$(CLANG)`))

# Prints a short line in place of the command, unless V=1.
say = $(if $(V),,@printf '  %-5s %s\n' $1 $(or $2,$@);)
COMPILE = $(strip $(check-compiler))$(CC) $(LANGUAGE) $(WARNINGS) $(VARIANT_FLAGS) $(CPPFLAGS) \
    $(CFLAGS) $(FLAGS) -MMD -MP
COMPILE_CXX = $(CXX) -pthread -Iinclude $(CXX_WARNINGS) $(VARIANT_FLAGS) $(CPPFLAGS) $(CXXFLAGS) \
    $(FLAGS) -MMD -MP

objects = $(1:%.c=$(OBJ)/%.o)
handle-objects = $(1:%.c=$(OBJ)/%.handles.o)
goals = $(or $(patsubst coverage,coverage test,$(filter-out setup,$(MAKECMDGOALS))),demo test)
for-goals = $(if $(filter $1,$(goals)),$2)
files = $(sort $(if $(wildcard $1),$(shell find $(wildcard $1) -name '$2')))

$(OBJ)/%.o: %.c
	@mkdir -p $(@D)
	$(call say,CC)$(COMPILE) -c $< -o $@

$(OBJ)/%.handles.o: %.c
	@mkdir -p $(@D)
	$(call say,CC)$(COMPILE) -DTN_USE_HANDLES -c $< -o $@

$(OBJ)/%.o: %.cc
	@mkdir -p $(@D)
	$(call say,CXX)$(COMPILE_CXX) -std=c++23 -c $< -o $@

$(OBJ)/%.handles.o: %.cc
	@mkdir -p $(@D)
	$(call say,CXX)$(COMPILE_CXX) -std=c++23 -DTN_USE_HANDLES -c $< -o $@

$(OBJ)/lib/%: FLAGS += -DTN_BUILDING_LIBRARY -Ilib
$(OBJ)/lib/%: FLAGS += -fPIC -fvisibility=hidden -fno-semantic-interposition

# --- The libraries ---

LIBTENURE := $(BUILD)/libtenure.a
SONAME := libtenure.so.$(ABI_VERSION)

# libunwind also defines _Unwind_*, and breaks pthread_exit unless libgcc_s comes before it.
TENURE_LIBS := -Wl,--push-state,--no-as-needed,-lgcc_s,--pop-state -lunwind -lm -pthread

# Debian's jemalloc cannot be loaded by dlopen, and sanitizers cannot see into it. So only the
# plain static library has it; the others use the host's malloc.
SHARED_OBJECTS := $(call objects,$(call files,lib,*.c))
ifneq ($(SANITIZE)$(COVERAGE),)
LIB_OBJECTS := $(SHARED_OBJECTS)
else
LIB_OBJECTS := $(SHARED_OBJECTS:%/os/native.o=%/os/native.jemalloc.o) $(OBJ)/jemalloc.o
endif

$(OBJ)/lib/os/native.jemalloc.o: lib/os/native.c
	@mkdir -p $(@D)
	$(call say,CC)$(COMPILE) -DTN_JEMALLOC -c $< -o $@

# A copy of jemalloc whose malloc and free are hidden, even from our own code.
$(OBJ)/jemalloc.o:
	@mkdir -p $(@D)
	$(call say,LD)$(CC) -r -nostdlib -u mallocx -l:libjemalloc_pic.a -o $@ && \
	    $(OBJCOPY) -G mallocx -G rallocx -G dallocx $@

# One object, in which only tn_* is global. Its reference to _Unwind_Resume makes libgcc_s a needed
# library under --as-needed, in the link order that lib/package/libtenure_static.so.in gives.
$(LIBTENURE): lib/os/backtrace.ld $(LIB_OBJECTS)
	$(call say,AR)$(CC) -r -nostdlib -Wl,--force-group-allocation -u _Unwind_Resume -T $^ \
	    -o $(OBJ)/tenure.o && $(OBJCOPY) -w -G 'tn_*' $(OBJ)/tenure.o && $(AR) rcs $@ $(OBJ)/tenure.o

$(OBJ)/shared.o: lib/os/backtrace.ld $(SHARED_OBJECTS)
	$(call say,LD)$(CC) -r -nostdlib -T $^ -o $@

# nodelete: a thread-exit destructor and fork handlers must outlive dlclose.
$(BUILD)/$(SONAME): $(OBJ)/shared.o
	$(call say,LD)$(CC) -shared $(VARIANT_FLAGS) $(LDFLAGS) $^ $(TENURE_LIBS) -o $@ \
	    -Wl,-soname,$(SONAME),-z,nodelete,-Bsymbolic-functions $(if $(SANITIZE),,-z defs)

$(BUILD)/libtenure.so: $(BUILD)/$(SONAME)
	@ln -sf $(SONAME) $@

# --- Programs and tests ---

# valgrind's header must be present when the library is first compiled.
LIBRARY_PACKAGES := gcc libc6-dev binutils pkg-config libjemalloc-dev libunwind-dev valgrind \
    $(filter clang-22,$(CC))
PACKAGES := $(LIBRARY_PACKAGES) libcriterion-dev

include $(call files,bench test doc,rules.mk)
-include $(call files,$(OBJ),*.d)

LINKER = $(CC)
$(PROGRAMS) $(BINARIES) $(SUITES) $(FUZZERS):
	@mkdir -p $(@D)
	$(call say,LD)$(LINKER) $(VARIANT_FLAGS) $(LDFLAGS) $(filter %.o,$^) $(filter %.a,$^) \
	    $(LIBS) $(TENURE_LIBS) -o $@

$(SUITES): $(call objects,test/sanitizers.c)
$(SUITES): LIBS += -lcriterion
$(FUZZERS): LIBS += -fsanitize=fuzzer

SUITE_RUNS := $(SUITES:$(BUILD)/%=run-%)

.PHONY: all library test $(SUITE_RUNS)
all: library $(PROGRAMS) ## Builds the libraries and the programs

library: $(LIBTENURE) $(BUILD)/libtenure.so ## Builds only the static and the shared library

test: $(SUITE_RUNS) ## Runs the tests; SANITIZE=address or SANITIZE=thread adds a sanitizer

$(SUITE_RUNS): run-%: $(BUILD)/%
	$(call say,TEST,$<)$< $(TEST_ARGS)

FUZZ_RUNS := $(FUZZERS:$(BUILD)/%=run-%)
FUZZ_SECONDS ?= 30
PACKAGES += $(call for-goals,fuzz,clang-22 libclang-rt-22-dev) $(call for-goals,coverage,gcovr)

.PHONY: fuzz $(FUZZ_RUNS) coverage
fuzz: ## Runs each fuzzer for FUZZ_SECONDS; ONLY=fuzz-flags picks one
	@$(MAKE) SANITIZE=fuzzer CC=$(CLANG) $(or $(ONLY:%=run-%),$(FUZZ_RUNS))

$(FUZZ_RUNS): run-%: $(BUILD)/%
	@mkdir -p $<-corpus
	$(call say,FUZZ,$<)$< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -verbosity=0 \
	    -print_final_stats=1 -print_funcs=0 -artifact_prefix=$<- $<-corpus $(FUZZ_ARGS)

# Debian's gcovr cannot parse some of GCC 16's branch records, which line coverage does not use.
coverage: ## Runs the tests and prints the line coverage of lib/
	@rm -f $(call files,build/coverage,*.gcda)
	@$(MAKE) COVERAGE=1 test
	@gcovr --root . --filter lib/ --gcov-ignore-parse-errors --txt \
	    --html-details build/coverage/index.html build/coverage/obj/lib 2>build/coverage/gcovr.log

# --- Checking the source ---

DIRECTORIES := $(wildcard include lib bench test doc)
SOURCES := $(filter-out $(UNTIDY),$(call files,$(or $(ONLY),$(DIRECTORIES)),*.[ch]))
CXX_SOURCES := $(foreach pattern,*.cc *.hpp,$(call files,$(or $(ONLY),$(DIRECTORIES)),$(pattern)))
TIDY_MARKS := $(patsubst %.c,$(OBJ)/%.tidy,$(filter %.c,$(SOURCES)))
PACKAGES += $(call for-goals,lint format,clang-format-22 clang-tidy-22)

.PHONY: compile lint check-format format
compile: all $(BINARIES) $(SUITES) ## Builds the tests too; WERROR=1 makes warnings errors

lint: check-format $(TIDY_MARKS) ## Runs clang-format and clang-tidy; ONLY=lib/gc narrows it

check-format:
	$(call say,STYLE,.clang-format)$(CLANG_FORMAT) --dry-run --Werror $(SOURCES) $(CXX_SOURCES)

format: ## Formats the source; ONLY=lib/gc narrows it
	@$(CLANG_FORMAT) -i $(SOURCES) $(CXX_SOURCES)

# clang-tidy writes no dependency file, so the compiler does.
TIDY_FLAGS = $(LANGUAGE) $(CPPFLAGS) $(FLAGS) -DTN_CHECKS=1
$(OBJ)/%.tidy: %.c .clang-tidy
	@mkdir -p $(@D)
	$(call say,TIDY,$<)$(CLANG_TIDY) --quiet $< -- $(TIDY_FLAGS) -fno-caret-diagnostics && \
	    $(CC) $(TIDY_FLAGS) -MM -MP -MT $@ -MF $@.d $< && touch $@

# --- Installing ---

RELEASE := tenure-$(VERSION)
TOP_HEADERS := $(wildcard include/*.h include/*.hpp)
HEADERS := $(wildcard include/tenure/*.h)
LDCONFIG ?= $(if $(DESTDIR)$(filter-out 0,$(shell id -u)),true,ldconfig)
get-man-directory = $(MANDIR)/man$(subst .,,$(suffix $1))
check-prefix = $(if $(filter /%,$(firstword $(PREFIX))),,$(error PREFIX must be an absolute path))

# Under a prefix that the dynamic linker does not search, tenure.pc gives programs a run path.
IS_PRIVATE_PREFIX = $(filter-out /usr /usr/local,$(PREFIX:%/=%))
RPATH ?= $(if $(IS_PRIVATE_PREFIX),-Wl$(COMMA)-rpath$(COMMA)"$${libdir}")
COMMA := ,

# Each of these is installed under LIBDIR, from its template in lib/package/.
PACKAGE_FILES := libtenure_static.a libtenure_static.so pkgconfig/tenure.pc \
    pkgconfig/tenure-static.pc cmake/Tenure/TenureConfig.cmake cmake/Tenure/TenureConfigVersion.cmake
RELATIVE_INCLUDEDIR = $(shell realpath -m --relative-to='$(LIBDIR)' '$(INCLUDEDIR)')
TEMPLATE_VARIABLES := PREFIX INCLUDEDIR LIBDIR RELATIVE_INCLUDEDIR RPATH SONAME VERSION
expand-template = sed $(foreach name,$(TEMPLATE_VARIABLES),-e 's|@$(name)@|$(subst &,\&,$($(name)))|')

.PHONY: install install-library uninstall dist
install: all install-library ## Installs everything under PREFIX (/usr/local), within DESTDIR
	install -Dm 755 -t '$(DESTDIR)$(BINDIR)' $(PROGRAMS)
	$(foreach page,$(MAN_PAGES), \
	    install -Dm 644 -t '$(DESTDIR)$(call get-man-directory,$(page))' $(page) &&) true

install-library: library ## Installs only the libraries, headers, and pkg-config and CMake files
	$(check-prefix)
	install -Dm 644 -t '$(DESTDIR)$(INCLUDEDIR)' $(TOP_HEADERS)
	install -Dm 644 -t '$(DESTDIR)$(INCLUDEDIR)/tenure' $(HEADERS)
	install -Dm 644 -t '$(DESTDIR)$(LIBDIR)' $(LIBTENURE) $(BUILD)/$(SONAME)
	ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/libtenure.so'
	@for file in $(PACKAGE_FILES); do $(expand-template) lib/package/$${file##*/}.in | \
	    install -Dm 644 /dev/stdin '$(DESTDIR)$(LIBDIR)/'$$file || exit; done
	-$(LDCONFIG)
	@$(if $(IS_PRIVATE_PREFIX),echo 'To build against this installation:' && \
	    echo "  export PKG_CONFIG_PATH='$(LIBDIR)/pkgconfig' CMAKE_PREFIX_PATH='$(PREFIX)'")

uninstall: ## Removes what `make install` installed
	$(check-prefix)
	rm -rf $(foreach file,$(notdir $(TOP_HEADERS)) tenure,'$(DESTDIR)$(INCLUDEDIR)/$(file)')
	rm -rf $(foreach file,libtenure.a libtenure.so $(SONAME) $(PACKAGE_FILES) cmake/Tenure, \
	    '$(DESTDIR)$(LIBDIR)/$(file)')
	rm -f $(foreach program,$(notdir $(PROGRAMS)),'$(DESTDIR)$(BINDIR)/$(program)')
	rm -f $(foreach page,$(MAN_PAGES),'$(DESTDIR)$(call get-man-directory,$(page))/$(notdir $(page))')
	-$(LDCONFIG)

dist: ## Packs the source into a tarball in build/
	@mkdir -p build
	$(call say,TAR,build/$(RELEASE).tar.gz)tar -czf build/$(RELEASE).tar.gz --sort=name \
	    --owner=0 --group=0 --numeric-owner --transform 's,^,$(RELEASE)/,S' \
	    Makefile README.md COPYING .ci .clang-format .clang-tidy .gitignore $(DIRECTORIES)

# --- Getting the packages ---

# Make brings an included file up to date first, and then starts afresh. So in `make -j setup test`
# nothing is built, and no tool is asked anything that counts, before the packages are in.
DRY_RUN := $(findstring n,$(filter-out -%,$(firstword $(MAKEFLAGS))))
ifeq ($(sort $(filter setup,$(MAKECMDGOALS)))$(MAKE_RESTARTS)$(DRY_RUN),setup)
include build/setup.mk
endif

.PHONY: setup always
setup: ## Installs the missing Debian packages, for any targets named with it
	@: $(SETUP_PACKAGES)

SETUP_PACKAGES := $(sort $(if $(filter-out library install-library,$(goals)),$(PACKAGES), \
    $(LIBRARY_PACKAGES)))

build/setup.mk: always
	@if command -v apt-get >/dev/null; then \
	    missing=$$(for package in $(SETUP_PACKAGES); do \
	        dpkg-query -Wf '$${db:Status-Status}\n' $$package 2>/dev/null | grep -qx installed || \
	            echo $$package; done); \
	    if [ -z "$$missing" ]; then echo 'All the packages are installed.'; else \
	        echo 'Installing with apt-get:' $$missing; \
	        [ "$$(id -u)" = 0 ] && sudo= || sudo=sudo; \
	        $$sudo apt-get -qq update; \
	        $$sudo env DEBIAN_FRONTEND=noninteractive \
	            apt-get -qq install --no-install-recommends $$missing; fi; \
	else echo "Install your system's versions of these Debian packages:" $(SETUP_PACKAGES); fi
	@mkdir -p $(@D) && touch $@

.PHONY: clean help
clean: ## Removes everything that was built
	rm -rf build

help: ## Lists the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(filter-out %.d,$(MAKEFILE_LIST)) | sort | expand -t 17
