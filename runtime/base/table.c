#include "runtime/base/table.h"

#include <stdio.h>
#include <sys/param.h>

#include "runtime/base/quoting.h"
#include "runtime/base/text.h"

void table_add_row(struct table *table, const char *const *cells, size_t count)
{
	struct words row = { 0 };

	for (size_t i = 0; i < count; i++)
		list_add(&row, cells[i] && *cells[i] ? text_printable(cells[i]) : "-");
	list_add(table, row);
}

void table_print(const struct table *table)
{
	size_t columns = 0;

	list_each (row, table)
		columns = MAX(columns, row->count);

	size_t *widths = allocate_permanent(columns * sizeof *widths);

	list_each (row, table)
		for (size_t i = 0; i < row->count; i++)
			widths[i] = MAX(widths[i], strlen(row->items[i]));
	list_each (row, table) {
		for (size_t i = 0; i + 1 < row->count; i++)
			printf("%-*s  ", (int)widths[i], row->items[i]);
		puts(row->items[row->count - 1]);
	}
}

void table_print_field(const char *label, const char *text)
{
	if (text && *text)
		printf("%-12s%s\n", label, text_printable(text));
}
