sources-$(CONFIG_HOST_TOOLS) += $(wildcard agent/record/*.c)
