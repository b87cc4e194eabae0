sources-$(CONFIG_SAMPLES) += agent/samples/live_sampler.c
