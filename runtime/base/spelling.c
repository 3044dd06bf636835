#include "runtime/base/spelling.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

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
