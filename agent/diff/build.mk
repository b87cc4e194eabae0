sources-$(CONFIG_HOST_TOOLS) += $(wildcard agent/diff/*.c)
