#include "runtime/base/words.h"

#include <stdlib.h>
#include <string.h>

struct words words_of(const char *word)
{
	struct words words = { 0 };

	list_add(&words, word);
	return words;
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
		if (strcmp(*candidate, word) == 0)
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

bool words_contain_sorted(const struct words *sorted, const char *word)
{
	return sorted->count &&
	       bsearch(&word, sorted->items, sorted->count, sizeof word, compare_words);
}

struct words words_values(const struct words *pairs, const char *name)
{
	struct words values = { 0 };
	size_t length = strlen(name);

	list_each (pair, pairs)
		if (strncmp(*pair, name, length) == 0 && (*pair)[length] == '=')
			list_add(&values, *pair + length + 1);
	return values;
}

const char *words_value(const struct words *pairs, const char *name)
{
	struct words values = words_values(pairs, name);

	return values.count ? values.items[values.count - 1] : NULL;
}
