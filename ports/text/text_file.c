#include "ports/text/text_file.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decode/base/bytes.h"
#include "decode/base/file.h"
#include "decode/base/utf8.h"

static const char utf8_mark[] = "\xef\xbb\xbf";
static const char no_break_space[] = "\xc2\xa0";

/* iconv would do this, but small systems leave out its conversion modules. */
static char *from_utf16(const uint8_t *bytes, size_t *size)
{
	bool is_big_endian = bytes[0] == 0xfe;
	char *text = malloc(*size * 2), *out = text;
	uint32_t high = 0;

	for (size_t at = 2; text && at + 1 < *size; at += 2) {
		uint32_t unit =
			(uint32_t)bytes[at + !is_big_endian] << 8 | bytes[at + is_big_endian];

		if ((unit & 0xfc00) == 0xd800)
			high = 0x10000 + ((unit & 0x3ff) << 10);
		else
			out += utf8_put(out,
					(unit & 0xfc00) == 0xdc00 ? high | (unit & 0x3ff) : unit);
	}
	*size = text ? (size_t)(out - text) : 0;
	return text;
}

static char *read_all(int fd, size_t *size)
{
	char *text = malloc(*size + 1);

	*size = text ? file_read_at(fd, text, *size, 0) : 0;
	if (*size < 2 || (load16(text) != 0xfeff && load16(text) != 0xfffe))
		return text;

	char *converted = from_utf16((const uint8_t *)text, size);

	free(text);
	return converted;
}

int text_file_read(struct text_file *file, const char *path, struct error *error)
{
	struct stat status;
	int fd = file_open_regular(path, error);

	*file = (struct text_file){ 0 };
	if (fd < 0)
		return -1;

	bool fits = !fstat(fd, &status) && status.st_size <= TEXT_FILE_MAX_BYTES;
	size_t size = fits ? (size_t)status.st_size : 0;

	file->next = file->text = fits ? read_all(fd, &size) : NULL;
	close(fd);
	if (!file->text)
		return fail(error, "%s is over the limit of %d bytes", path, TEXT_FILE_MAX_BYTES);
	file->text[size] = '\0';
	if (strlen(file->text) < size) {
		text_file_fini(file);
		return fail(error, "%s is not text: it has a zero byte; save it as UTF-8", path);
	}
	/* Old editors end a file with control-Z. */
	file->text[strcspn(file->text, "\x1a")] = '\0';
	return 0;
}

void text_file_fini(struct text_file *file)
{
	free(file->text);
	*file = (struct text_file){ 0 };
}

char *text_trim(char *text)
{
	char *end = text + strlen(text);

	while (isspace((unsigned char)*text) || !strncmp(text, no_break_space, 2))
		text += isspace((unsigned char)*text) ? 1 : 2;
	while (end > text && (isspace((unsigned char)end[-1]) ||
			      (end - text >= 2 && !strncmp(end - 2, no_break_space, 2))))
		end -= isspace((unsigned char)end[-1]) ? 1 : 2;
	*end = '\0';
	return text;
}

char *text_file_next(struct text_file *file)
{
	while (*file->next) {
		char *line = file->next, *end = line + strcspn(line, "\r\n");

		file->next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
		file->line++;
		*end = '\0';
		if (!strncmp(line, utf8_mark, strlen(utf8_mark)))
			line += strlen(utf8_mark);
		line = text_trim(line);
		if (*line && *line != '#' && *line != ';')
			return line;
	}
	return NULL;
}
