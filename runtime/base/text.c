#include "runtime/base/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

bool ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), tail = strlen(suffix);

	return length >= tail && equal(text + length - tail, suffix);
}

const char *getenv_filled(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

char *format(const char *pattern, ...)
{
	va_list arguments;

	va_start(arguments, pattern);
	size_t size = (size_t)vsnprintf(NULL, 0, pattern, arguments) + 1;
	va_end(arguments);

	char *text = lasting(size);

	va_start(arguments, pattern);
	vsnprintf(text, size, pattern, arguments);
	va_end(arguments);
	return text;
}

char *text_span(const char *start, size_t length)
{
	return memcpy(lasting(length + 1), start, length);
}

char *text_copy(const char *text)
{
	return text_span(text, strlen(text));
}

const char *text_trimmed(const char *text)
{
	text += strspn(text, " \t\r\n");

	size_t length = strlen(text);

	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	return text_span(text, length);
}

const char *text_replace(const char *text, const char *old, const char *new)
{
	struct words pieces = { 0 };

	for (const char *mark; (mark = strstr(text, old)); text = mark + strlen(old))
		list_add(&pieces, text_span(text, (size_t)(mark - text)));
	list_add(&pieces, text);
	return text_join(&pieces, new);
}

struct words text_split(const char *text, char separator)
{
	struct words pieces = { 0 };

	for (char *rest = text_copy(text); rest;)
		list_add(&pieces, strsep(&rest, (char[]){ separator, 0 }));
	return pieces;
}

const char *text_join(const struct words *words, const char *separator)
{
	size_t size = 1;

	list_each (word, words)
		size += strlen(*word) + strlen(separator);

	char *joined = lasting(size), *end = joined;

	list_each (word, words)
		end = stpcpy(stpcpy(end, word == words->items ? "" : separator), *word);
	return joined;
}

void words_add_some(struct words *words, const char *const *more, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (more[i])
			list_add(words, more[i]);
}

void words_append(struct words *words, const struct words *more)
{
	words_add_some(words, more->items, more->count);
}

bool words_contain(const struct words *words, const char *word)
{
	list_each (candidate, words)
		if (equal(*candidate, word))
			return true;
	return false;
}

static int compare_words(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void words_sort(struct words *words)
{
	if (words->count)
		qsort(words->items, words->count, sizeof *words->items, compare_words);
}

bool text_matches(const char *text, const char *patterns)
{
	while (*patterns) {
		size_t length = strcspn(patterns, " ");
		/* Hundreds of variables meet hundreds of patterns at each start. */
		if (*patterns == *text || strchr("*?[", *patterns)) {
			char pattern[128] = "";

			memcpy(pattern, patterns, MIN(length, sizeof pattern - 1));
			if (fnmatch(pattern, text, 0) == 0)
				return true;
		}
		patterns += length + (patterns[length] == ' ');
	}
	return false;
}

static size_t edit_distance(const char *a, const char *b)
{
	size_t row[64], length = strlen(b);

	if (length >= COUNT(row) || strlen(a) >= COUNT(row))
		return SIZE_MAX;
	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			bool differ =
				tolower((unsigned char)*a) != tolower((unsigned char)b[j - 1]);
			size_t best = MIN(diagonal + differ, MIN(row[j], row[j - 1]) + 1);

			diagonal = row[j];
			row[j] = best;
		}
	}
	return row[length];
}

const char *text_nearest(const char *word, const struct words *candidates)
{
	const char *nearest = NULL;
	size_t least = 2 + strlen(word) / 4;

	list_each (candidate, candidates) {
		size_t distance = edit_distance(word, *candidate);

		if (distance < least) {
			least = distance;
			nearest = *candidate;
		}
	}
	return nearest;
}

uint64_t text_hash(const char *text, uint64_t seed)
{
	uint64_t hash = seed ^ 0xcbf29ce484222325;

	for (; *text; text++)
		hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
	return hash;
}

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

bool text_is_utf16(const char *bytes, size_t size)
{
	return size >= 2 &&
	       (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0);
}

size_t text_from_windows(char *bytes, size_t size)
{
	size_t kept = 0;

	for (size_t i = size >= 3 && memcmp(bytes, UTF8_BOM, 3) == 0 ? 3 : 0; i < size; i++)
		if (bytes[i] != '\r' || (i + 1 < size && bytes[i + 1] != '\n'))
			bytes[kept++] = bytes[i];
	return kept;
}
