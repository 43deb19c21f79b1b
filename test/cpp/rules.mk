# <tenure.hpp>, for each compiler, standard and reference mode. A sanitizer gets two of the eight.
PACKAGES += $(call for-goals,test compile,g++ clang-22)

CXX_VARIANTS := gcc-11-direct gcc-26-handles
ifeq ($(SANITIZE)$(COVERAGE),)
CXX_VARIANTS += gcc-11-handles gcc-26-direct \
    $(foreach standard,11 26,clang-$(standard)-direct clang-$(standard)-handles)
endif
CXX_SUITES := $(CXX_VARIANTS:%=$(BUILD)/test-cpp-%)
SUITES += $(CXX_SUITES)

$(CXX_SUITES): $(BUILD)/test-cpp-%: $(OBJ)/test/cpp/%.o $(LIBTENURE)
$(CXX_SUITES): LINKER = $(CXX)

$(OBJ)/test/cpp/clang-%: CXX := $(CLANGXX)
$(CXX_VARIANTS:%=$(OBJ)/test/cpp/%.o): $(OBJ)/test/cpp/%.o: test/cpp/wrappers.cc
	@mkdir -p $(@D)
	$(call say,CXX)$(COMPILE_CXX) -std=c++$(word 2,$(subst -, ,$*)) -Werror \
	    $(if $(filter %-handles,$*),-DTN_USE_HANDLES) -c $< -o $@

.PHONY: test-cpp
test-cpp: $(CXX_SUITES:$(BUILD)/%=run-%)
