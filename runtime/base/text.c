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

int64_t text_number_after(const char *text, const char *label)
{
	const char *field = strstr(text, label);

	return field ? strtoll(field + strlen(label), NULL, 10) : 0;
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

	char *text = allocate_permanent(size);

	va_start(arguments, pattern);
	vsnprintf(text, size, pattern, arguments);
	va_end(arguments);
	return text;
}

char *text_span(const char *start, size_t length)
{
	return memcpy(allocate_permanent(length + 1), start, length);
}

const char *text_before(const char *text, const char *stops)
{
	return text_span(text, strcspn(text, stops));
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

	char *joined = allocate_permanent(size), *end = joined;

	list_each (word, words)
		end = stpcpy(stpcpy(end, word == words->items ? "" : separator), *word);
	return joined;
}

bool text_matches(const char *text, const char *patterns)
{
	while (*patterns) {
		size_t length = strcspn(patterns, " ");
		/*
		 * This shortcut matters: a start tests hundreds of variables against hundreds of
		 * patterns.
		 */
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

uint64_t bytes_hash(const void *data, size_t size, uint64_t seed)
{
	uint64_t hash = seed ^ 0xcbf29ce484222325;

	for (size_t i = 0; i < size; i++)
		hash = (hash ^ ((const unsigned char *)data)[i]) * 0x100000001b3;
	return hash;
}

uint64_t text_hash(const char *text, uint64_t seed)
{
	return bytes_hash(text, strlen(text), seed);
}

const char *text_some_of(const struct words *words)
{
	enum { SHOWN = 8 };
	const struct words first = { words->items, words->count < SHOWN ? words->count : SHOWN };

	return format("%s%s", text_join(&first, ", "),
		      words->count > first.count
			      ? format(" and %zu more", words->count - first.count)
			      : "");
}
