/* The indices of a job array, as Slurm writes them: 1-9:2,20%4 */
#pragma once

#include "runtime/base/error.h"
#include "runtime/base/memory.h"

struct index_range {
	unsigned first, last, step;
};

struct array {
	const char *text; /* NULL: the job is no array */
	struct LIST_OF(struct index_range) ranges;
	unsigned count;
	unsigned at_once; /* 0: all */
};

int array_parse(const char *text, struct array *array, struct error *err);
/* position must be less than array->count. */
unsigned array_index_at(const struct array *array, unsigned position);
/* Returns array->count if the array does not have the index. */
unsigned array_position_of(const struct array *array, unsigned index);

struct indices LIST_OF(unsigned);

/* Joins neighbours into ranges, as in 1-3,7. */
const char *array_text_of(const struct indices *indices);
