#include "decode/base/utf8.h"

uint32_t utf8_next(const char **text)
{
	static const uint32_t least[] = { 0, 0x80, 0x800, 0x10000 };
	const uint8_t *bytes = (const uint8_t *)(*text)++;
	unsigned more = (unsigned)((bytes[0] >= 0xc0) + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0));
	uint32_t code = bytes[0] & (0x3fU >> more);

	if (!more || bytes[0] >= 0xf8)
		return bytes[0] < 0x80 ? bytes[0] : UTF8_REPLACEMENT;
	for (unsigned i = 1; i <= more; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return UTF8_REPLACEMENT;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	if (code < least[more] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return UTF8_REPLACEMENT;
	*text += more;
	return code;
}

size_t utf8_put(char *out, uint32_t code)
{
	static const uint8_t leads[] = { 0x00, 0xc0, 0xe0, 0xf0 };
	unsigned more = (unsigned)((code >= 0x80) + (code >= 0x800) + (code >= 0x10000));

	out[0] = (char)(leads[more] | code >> (6 * more));
	for (unsigned i = 1; i <= more; i++)
		out[i] = (char)(0x80 | (code >> (6 * (more - i)) & 0x3f));
	return more + 1;
}

bool utf8_is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

char *utf8_printable(char *out, size_t size, const char *text)
{
	size_t used = 0;

	while (*text && used + 4 < size) {
		uint32_t code = utf8_next(&text);

		used += utf8_put(out + used,
				 utf8_is_control(code) || code == UTF8_REPLACEMENT ? '?' : code);
	}
	out[used] = '\0';
	return out;
}
