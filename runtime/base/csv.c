#include "runtime/base/csv.h"

#include <stdbool.h>
#include <string.h>

struct words csv_fields(const char *row)
{
	struct words fields = { 0 };

	for (char *end = allocate_permanent(strlen(row) + 1); end; row++) {
		bool is_quoted = *row == '"';

		list_add(&fields, end);
		for (row += is_quoted; *row && (is_quoted || *row != ','); row++) {
			if (is_quoted && *row == '"' && row[1] != '"')
				is_quoted = false;
			else
				*end++ = *(row += is_quoted && *row == '"');
		}
		end = *row ? end + 1 : NULL;
	}
	return fields;
}
