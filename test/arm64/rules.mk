# Debian's cross GCC is too old for C23. It supplies the linker and libgcc, and Clang compiles.
PACKAGES += $(call for-goals,arm64,clang-22 gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user)

ARM64 := aarch64-linux-gnu
ARM64_SYSROOT := $(abspath build/arm64/sysroot)
ARM64_LIBS := $(ARM64_SYSROOT)/usr/lib/$(ARM64):$(ARM64_SYSROOT)/lib/$(ARM64)

$(ARM64_SYSROOT)/unpacked: test/arm64/sysroot.sh
	$(call say,APT,build/arm64/sysroot)sh $< $(@D) && touch $@

.PHONY: arm64
arm64: $(BUILD)/tenure-bench $(ARM64_SYSROOT)/unpacked ## Checks an arm64 build's checksums under qemu-user
	@$(MAKE) BUILD=build/arm64 OBJCOPY=$(ARM64)-objcopy AR=$(ARM64)-ar \
	    CC='$(CLANG) --target=$(ARM64) -Qunused-arguments -L$(ARM64_SYSROOT)/usr/lib/$(ARM64)' \
	    LDFLAGS=-Wl,-rpath-link,$(ARM64_LIBS) \
	    CPPFLAGS='$(addprefix -isystem $(ARM64_SYSROOT)/usr/include/,. $(ARM64))' \
	    build/arm64/tenure-bench
	$(call say,TEST,test/arm64/check.sh)sh test/arm64/check.sh $< \
	    qemu-aarch64 -L /usr/$(ARM64) -E LD_LIBRARY_PATH=$(ARM64_LIBS) build/arm64/tenure-bench

PACKAGES += $(call for-goals,baseline-cpu,qemu-user)

.PHONY: baseline-cpu
baseline-cpu: $(BUILD)/tenure-bench ## Checks this build's checksums on an emulated x86-64 without POPCNT
	$(call say,TEST,test/arm64/check.sh)sh test/arm64/check.sh $< qemu-x86_64 -cpu qemu64 $<
