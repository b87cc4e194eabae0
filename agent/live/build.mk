sources-$(CONFIG_LIVE) += $(wildcard agent/live/*.c)
