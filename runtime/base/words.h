/* Lists of strings. The lists do not copy the strings. */
#pragma once

#include <stdbool.h>

#include "runtime/base/memory.h"

struct words words_of(const char *word);
/* Appends the remaining arguments, except those that are NULL. */
#define words_add(words, ...)                                                                      \
	words_add_some(words, (const char *[]){ __VA_ARGS__ },                                     \
		       COUNT(((const char *[]){ __VA_ARGS__ })))
void words_add_some(struct words *words, const char *const *more, size_t count);
void words_append(struct words *words, const struct words *more);
bool words_contain(const struct words *words, const char *word);
void words_sort(struct words *words);
bool words_contain_sorted(const struct words *sorted, const char *word);

/* These search a list of NAME=VALUE. The first returns every value, the second the last or NULL. */
struct words words_values(const struct words *pairs, const char *name);
const char *words_value(const struct words *pairs, const char *name);
