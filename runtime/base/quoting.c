#include "runtime/base/quoting.h"

#include <ctype.h>
#include <stdio.h>

#include "runtime/base/text.h"

/* The length of the UTF-8 character at text; 0 if it is malformed or a control character. */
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
	char *printable = lasting(4 * strlen(text) + 1), *end = printable;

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

/* Not with a backslash, which Apptainer's own shell keeps in an assignment. */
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
