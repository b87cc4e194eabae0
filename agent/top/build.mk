sources-$(CONFIG_HOST_TOOLS) += $(wildcard agent/top/*.c)
libs-$(CONFIG_HOST_TOOLS) += -lncursesw -ltinfo
