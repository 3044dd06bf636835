/* A hash table of a dataset's paths. An entry takes about 70 bytes, however long its path is. */
#pragma once

#include "images/datasets/sums.h"

struct path_info {
	uint8_t key[12]; /* the start of a SHA-256 */
	uint16_t kind;	 /* enum entry_kind */
	uint16_t seen;	 /* for the caller's use */
	uint64_t size;
	struct sum sum;
};

struct path_table {
	struct path_info *entries;
	size_t count;
	uint32_t *slots; /* an entry's index, plus 1 */
	size_t slot_count;
};

/* Returns an entry with only its key set. The key depends on both path and stamp. */
struct path_info path_key(const char *path, uint64_t stamp);

/* Both results are valid until the next put, which replaces an entry with the same key. */
struct path_info *path_table_put(struct path_table *table, struct path_info entry);
struct path_info *path_table_find(const struct path_table *table, struct path_info key);
void path_table_free(struct path_table *table);
