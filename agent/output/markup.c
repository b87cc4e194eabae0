#include "agent/output/markup.h"

#include <string.h>

#include "decode/base/utf8.h"

static void put_escaped(FILE *to, const char *text, const char *special)
{
	while (*text) {
		uint32_t code = utf8_next(&text);
		char bytes[4];

		/* XML has no way to write U+FFFE and U+FFFF either. */
		if (utf8_is_control(code) || (code | 1) == 0xffff)
			fputc('?', to);
		else if (code < 0x80 && strchr(special, (int)code))
			fprintf(to, "&#%d;", (int)code);
		else
			fwrite(bytes, 1, utf8_put(bytes, code), to);
	}
}

void markup_put_xml(FILE *to, const char *text)
{
	put_escaped(to, text, "<>&\"'");
}

void markup_put_markdown_code(FILE *to, const char *text)
{
	/* A code span is literal, but a backtick would end it and a bar would end its cell. */
	bool fits_span = *text && !strpbrk(text, "`|");

	fputs(fits_span ? "`" : "<code>", to);
	put_escaped(to, text, fits_span ? "" : "<>&\"'`|\\*_[]~$");
	fputs(fits_span ? "`" : "</code>", to);
}
