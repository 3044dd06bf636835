/* Prints rows of text in aligned columns on standard output. */
#pragma once

#include "runtime/base/memory.h"

struct table LIST_OF(struct words);

#define table_add(table, ...)                                                                      \
	table_add_row(table, (const char *[]){ __VA_ARGS__ },                                      \
		      COUNT(((const char *[]){ __VA_ARGS__ })))

/* A cell that is NULL or empty is shown as "-". Control characters are escaped. */
void table_add_row(struct table *table, const char *const *cells, size_t count);
void table_print(const struct table *table);
/* Prints one labelled line of a description, or nothing if the text is NULL or empty. */
void table_print_field(const char *label, const char *text);
