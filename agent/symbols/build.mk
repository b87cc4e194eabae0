sources-$(CONFIG_HOST_TOOLS) += $(wildcard agent/symbols/*.c)
libs-$(CONFIG_HOST_TOOLS) += -ldw
