/* The header and the descriptors of a SIF. */
#pragma once

#include <stdbool.h>

#include "images/sif/format.h"
#include "runtime/base/error.h"
#include "runtime/base/memory.h"

struct sif_table {
	struct sif_header header;
	/* Every slot, also the unused ones. They are permanent. */
	struct LIST_OF(struct sif_descriptor) slots;
	uint64_t file_size;
};

/* Returns 0 if the file is no SIF. After 1, each object is known to lie within the file. */
int sif_table_read(int fd, struct sif_table *table, struct error *err);
size_t sif_table_count(const struct sif_table *table, uint32_t type);

/* Returns 0 for an object that is in no group. */
static inline uint32_t sif_group_of(const struct sif_descriptor *object)
{
	return object->group & ~SIF_GROUP_MARK;
}
