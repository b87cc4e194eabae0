sources-y += $(wildcard ports/perf/*.c)
