# Checks of the source that need no build.

PACKAGES += $(call for-goals,test check-headers,g++ clang-22)

# The headers are the same in every variant.
ifeq ($(SANITIZE)$(COVERAGE),)
test: check-headers
endif
lint: $(if $(ONLY),,check-layers)

.PHONY: check-headers check-layers
check-headers:
	$(call say,TEST,test/source/headers.sh)sh test/source/headers.sh '$(CC)' '$(CXX)' \
	    '$(CLANG)' '$(CLANGXX)'

check-layers:
	$(call say,TEST,test/source/layers.sh)sh test/source/layers.sh
