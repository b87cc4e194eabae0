sources-y += $(wildcard ports/text/*.c)
