sources-$(CONFIG_HOST_TOOLS) += $(wildcard agent/export/*.c)
libs-$(CONFIG_HOST_TOOLS) += -lz

# The assembler includes these, so the compiler's own list of dependencies lacks them.
$(O)/agent/export/html.o: $(wildcard agent/export/page.*)
