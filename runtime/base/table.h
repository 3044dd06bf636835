/* Rows of text in columns, on standard output. */
#pragma once

#include "runtime/base/memory.h"

struct table LIST_OF(struct words);

#define table_add(table, ...)                                                                      \
	table_add_row(table, (const char *[]){ __VA_ARGS__ },                                      \
		      COUNT(((const char *[]){ __VA_ARGS__ })))

/* A cell that is NULL or empty shows as "-". Control characters are made harmless. */
void table_add_row(struct table *table, const char *const *cells, size_t count);
void table_print(const struct table *table);
/* One line of a description. A text that is NULL or empty gives none. */
void table_print_field(const char *label, const char *text);
