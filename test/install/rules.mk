PACKAGES += $(call for-goals,test check-install,g++ clang-22 cmake git)

# The host's malloc and unwinder are the subject, and sanitizers replace both.
ifeq ($(SANITIZE)$(COVERAGE),)
test: check-install
endif

.PHONY: check-install
check-install: all dist
	$(call say,TEST,test/install/check.sh)test/install/check.sh $(BUILD) build/$(RELEASE).tar.gz \
	    '$(CLANG)' '$(CLANGXX)'
