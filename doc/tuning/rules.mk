# The pictures and figures of doc/tuning.md. A picture is the top of a page from the worked case.

PACKAGES += $(call for-goals,tuning-pictures,chromium pngquant)
CHROMIUM ?= chromium

CASE := $(BUILD)/tuning
CASE_TOOLS := $(BUILD)/tenure-bench $(BUILD)/tenure-report $(BUILD)/tenure-tune
CASE_RUN := mkdir -p $(CASE) && cd $(CASE) && unset TENURE_OPTIONS && PATH='$(abspath $(BUILD))':$$PATH
CASE_PROGRAM := tenure-bench --scale 0.2 parser

$(CASE)/report.html: $(CASE_TOOLS)
	$(CASE_RUN) && rm -f gc.log* && \
	    TENURE_OPTIONS='-Xms32m -Xmx32m -Xmn1m -Xlog:gc*,gc+age=trace:gc.log' $(CASE_PROGRAM) && \
	    tenure-report -o $(@F) gc.log

$(CASE)/sweep.html: $(CASE_TOOLS)
	$(CASE_RUN) && TENURE_OPTIONS=-Xms32m \
	    tenure-tune -o $(@F) --max-heap 32m --budget 8s --sweep Xmn=1m..24m -- $(CASE_PROGRAM)

$(CASE)/search.html: $(CASE_TOOLS)
	$(CASE_RUN) && tenure-tune -o $(@F) --max-heap 32m --budget 12s -- $(CASE_PROGRAM)

# $(call photograph,NAME,HEIGHT). Chromium's sandbox refuses to start as root.
photograph = $(CHROMIUM) --headless --disable-gpu --no-first-run --disable-background-networking \
    --disable-component-update --host-resolver-rules='MAP * ~NOTFOUND' --hide-scrollbars \
    --log-level=3 $$([ $$(id -u) = 0 ] && echo --no-sandbox) --user-data-dir=$(CASE)/profile \
    --window-size=960,$2 --screenshot=$(CASE)/$1.png $(CASE)/$1.html && \
    pngquant --force --nofs --strip --output doc/tuning/$1.png 64 $(CASE)/$1.png

.PHONY: tuning-pictures
tuning-pictures: $(CASE_TOOLS) ## Runs the worked case of doc/tuning.md and redraws its pictures
	$(MAKE) -j1 $(CASE)/report.html $(CASE)/sweep.html $(CASE)/search.html
	$(call photograph,report,1354)
	$(call photograph,sweep,930)
	$(call photograph,search,655)

# The page is replaced only once everything has been measured.
.PHONY: tuning-figures
tuning-figures: $(BUILD)/tune-study $(BUILD)/tenure-bench ## Rewrites the figures of doc/tuning.md
	@{ sed '/^## Figures/,$$d' doc/tuning.md | sed '$${/^$$/d}' && \
	    printf '\n## Figures\n\nMeasured on %s cores of %s.\n\n' $$(nproc) "$$(lscpu | sed -n 's/^Model name: *//p')" && \
	    $(MAKE) -s tune-grid && echo && $(MAKE) -s tune-policy; } >$(BUILD)/tuning.md
	cp $(BUILD)/tuning.md doc/
