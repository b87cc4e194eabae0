sources-y += $(wildcard ringbuf/*.c)
