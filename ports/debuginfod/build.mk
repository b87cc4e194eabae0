sources-$(CONFIG_HOST_TOOLS) += ports/debuginfod/client.c
libs-$(CONFIG_HOST_TOOLS) += -ldl
absent-$(CONFIG_HOST_TOOLS) += ports/debuginfod/absent.c
