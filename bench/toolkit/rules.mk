# What tenure-report and tenure-tune share. Chart.js is built into both.

CHART_JS ?= /usr/share/javascript/chart.js/chart.min.js
TOOLKIT_PACKAGES := glib-2.0 jansson gsl zlib
PACKAGES += libglib2.0-dev libjansson-dev libgsl-dev zlib1g-dev libjs-chart.js

# A dry run of `make setup` installs nothing, so missing packages are no error there.
report-missing = $(if $(DRY_RUN),,$(error The tools need $1: run `make setup`, or build only the \
    library with `make library` or `make install-library`))
query-toolkit = $(shell pkg-config --silence-errors $1 $(TOOLKIT_PACKAGES))$(if \
    $(filter-out 0,$(.SHELLSTATUS)),$(call report-missing,$(TOOLKIT_PACKAGES)))
TOOLKIT_FLAGS = -Ibench $(patsubst -I%,-isystem %,$(call query-toolkit,--cflags))
TOOLKIT_LIBS = $(call query-toolkit,--libs)

$(CHART_JS):
	$(call report-missing,Chart.js at CHART_JS=$@)

$(OBJ)/bench/toolkit/%: FLAGS += $(TOOLKIT_FLAGS) -DCHART_JS='"$(CHART_JS)"'
$(OBJ)/bench/toolkit/page.o: bench/toolkit/page.js bench/toolkit/page.css $(CHART_JS)
