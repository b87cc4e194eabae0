sources-$(CONFIG_HOST_TOOLS) += $(wildcard agent/top/*.c)
libs-$(CONFIG_HOST_TOOLS) += $(shell $(PKG_CONFIG) --libs ncursesw 2>/dev/null || echo -lncursesw)
