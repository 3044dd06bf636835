#include "runtime/base/quoting.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/param.h>

#include "runtime/base/text.h"

/* Returns the length of the first UTF-8 character, or 0 if it is malformed or a control. */
static size_t printable_length(const unsigned char *text)
{
	static const uint32_t smallest[] = { [2] = 0xa0, [3] = 0x800, [4] = 0x10000 };

	if (*text < 0xc0 || *text >= 0xf8)
		return *text >= ' ' && *text < 0x7f;

	size_t length = *text >= 0xf0 ? 4 : *text >= 0xe0 ? 3 : 2;
	uint32_t code = *text & (0x7fU >> length);

	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	bool surrogate = code >= 0xd800 && code < 0xe000;

	return code >= smallest[length] && code <= 0x10ffff && !surrogate ? length : 0;
}

const char *text_printable(const char *text)
{
	char *printable = allocate_permanent(4 * strlen(text) + 1), *end = printable;

	while (*text) {
		size_t length = printable_length((const unsigned char *)text);

		if (length)
			end = mempcpy(end, text, length);
		else
			end += sprintf(end, "\\x%02x", (unsigned char)*text);
		text += length ? length : 1;
	}
	return printable;
}

/* This avoids backslashes, because Apptainer's built-in shell keeps them in an assignment. */
const char *text_single_quoted(const char *text)
{
	struct words pieces = text_split(text, '\'');

	return format("'%s'", text_join(&pieces, "'\"'\"'"));
}

const char *text_shell_word(const char *text)
{
	const char *c = text;

	while (*c && (isalnum((unsigned char)*c) || strchr("%+,-./:=@_", *c)))
		c++;
	return *text && !*c ? text : text_single_quoted(text);
}

const char *text_shell_line(const struct words *words)
{
	struct words quoted = { 0 };

	list_each (word, words)
		list_add(&quoted, text_shell_word(*word));
	return text_join(&quoted, " ");
}

/* Returns the @ that ends the login in the length bytes after "://", or NULL. */
static const char *login_end(const char *host, size_t length)
{
	const char *stop = host + strcspn(host, ":/@");
	/* A password may hold a slash that should have been escaped, as AWS's do. */
	bool has_password = *stop == ':' && stop[1 + strspn(stop + 1, "0123456789")] != '/';

	return memrchr(host, '@', has_password ? length : MIN(length, strcspn(host, "/")));
}

const char *text_without_url_secrets(const char *text)
{
	struct words pieces = { 0 };

	for (const char *host; (host = strstr(text, "://"));) {
		host += strlen("://");

		size_t length = strcspn(host, " \t\n'\"");
		const char *end = host + length, *at = login_end(host, length);
		const char *rest = at ? at : host, *query = memchr(rest, '?', (size_t)(end - rest));

		words_add(&pieces, text_span(text, (size_t)(host - text)), at ? HIDDEN : NULL,
			  text_span(rest, (size_t)((query ? query + 1 : end) - rest)),
			  query ? HIDDEN : NULL);
		text = end;
	}
	list_add(&pieces, text);
	return text_join(&pieces, "");
}
