sources-$(CONFIG_SAMPLES) += agent/samples/live_sampler.c agent/samples/sample_json.c
sources-$(and $(CONFIG_SAMPLES),$(CONFIG_CAPTURE_FILES)) += $(wildcard agent/samples/*.c)
