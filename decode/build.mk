FAST_ENGINE_SOURCES := $(addprefix decode/engine/,fast.c hot_loop.c layout.c layout_avx2.c walk.c)

sources-y += $(filter-out $(FAST_ENGINE_SOURCES),\
	$(wildcard $(addsuffix /*.c,decode $(addprefix decode/,base count engine image profile task))))
sources-$(CONFIG_FAST_ENGINE) += $(FAST_ENGINE_SOURCES)
sources-$(CONFIG_SAMPLES) += $(wildcard decode/sample/*.c)
