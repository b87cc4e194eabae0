#include "agent/net/token.h"

#include <string.h>

#include "ports/text/text_file.h"

static int take_token(struct token *token, struct text_file *file, const char *path,
		      struct error *error)
{
	const char *line = text_file_next(file);

	if (!line)
		return fail(error, "%s has no token, only blank lines and comments", path);

	size_t length = strcspn(line, " \t");
	const char *rest = line + length + strspn(line + length, " \t");

	if (*rest && *rest != '#' && *rest != ';')
		return fail(error, "%s:%u: a token may not have spaces in it", path, file->line);
	if (length < TOKEN_MIN_BYTES || length > TOKEN_MAX_BYTES)
		return fail(error, "%s:%u: a token must have %d to %d characters", path, file->line,
			    TOKEN_MIN_BYTES, TOKEN_MAX_BYTES);
	memcpy(token->text, line, length);
	if (text_file_next(file))
		return fail(error, "%s:%u: a second token; the file may hold only one", path,
			    file->line);
	return 0;
}

int token_read(struct token *token, const char *path, struct error *error)
{
	struct text_file file;

	*token = (struct token){ 0 };
	if (!path)
		return 0;
	if (text_file_read(&file, path, error))
		return fail_within(error, "--token-file");

	int result = take_token(token, &file, path, error);

	text_file_fini(&file);
	return result;
}

bool token_matches(const struct token *token, const char *offered)
{
	struct token padded = { 0 };
	volatile unsigned char difference = 0;

	memcpy(padded.text, offered, strnlen(offered, sizeof(padded.text)));
	for (size_t i = 0; i < sizeof(padded.text); i++)
		difference |= (unsigned char)(padded.text[i] ^ token->text[i]);
	return !difference;
}
