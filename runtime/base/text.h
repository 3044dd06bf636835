/* String helpers. Every string that they return is permanent (see memory.h). */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "runtime/base/error.h"
#include "runtime/base/words.h"

static inline bool equal(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

/* Returns the rest of text after prefix, or NULL if text does not start with prefix. */
static inline const char *after(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool ends_with(const char *text, const char *suffix);
/* Returns the integer after the first occurrence of label, as in the files of /proc, or 0. */
int64_t text_number_after(const char *text, const char *label);
/* Returns NULL if the variable is unset or empty. */
const char *getenv_filled(const char *name);

PRINTF(1) __attribute__((returns_nonnull)) char *format(const char *pattern, ...);
__attribute__((returns_nonnull)) char *text_copy(const char *text);
__attribute__((returns_nonnull)) char *text_span(const char *start, size_t length);
/* Returns the text before the first character that is in stops, or all of the text. */
const char *text_before(const char *text, const char *stops);
const char *text_trimmed(const char *text);
const char *text_replace(const char *text, const char *old, const char *new);
/* Empty pieces are kept. */
struct words text_split(const char *text, char separator);
const char *text_join(const struct words *words, const char *separator);
/* Lists the first few words for a message, as in "a, b and 3 more". */
const char *text_some_of(const struct words *words);

/* Returns whether text matches one of the blank-separated shell patterns. */
bool text_matches(const char *text, const char *patterns);
/* FNV-1a. It suits hash tables and file names, but it is not secure. */
uint64_t text_hash(const char *text, uint64_t seed);
uint64_t bytes_hash(const void *data, size_t size, uint64_t seed);
