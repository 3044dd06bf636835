#include "images/datasets/path_table.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { SLOTS_MIN = 1024 };

struct path_info path_key(const char *path, uint64_t stamp)
{
	char text[sizeof stamp + PATH_MAX];
	const char *end =
		mempcpy(mempcpy(text, &stamp, sizeof stamp), path, strnlen(path, PATH_MAX));
	struct sum sum = sum_of_bytes(text, (size_t)(end - text));
	struct path_info entry = { 0 };

	memcpy(entry.key, sum.bytes, sizeof entry.key);
	return entry;
}

static uint32_t *slot_for(const struct path_table *table, const struct path_info *entry)
{
	size_t at;

	memcpy(&at, entry->key, sizeof at);
	for (;; at++) {
		uint32_t *slot = &table->slots[at & (table->slot_count - 1)];

		if (!*slot ||
		    memcmp(table->entries[*slot - 1].key, entry->key, sizeof entry->key) == 0)
			return slot;
	}
}

static void grow(struct path_table *table)
{
	table->slot_count = table->slot_count ? 2 * table->slot_count : SLOTS_MIN;
	table->entries = reallocate(table->entries, table->slot_count / 2 * sizeof *table->entries);
	free(table->slots);
	table->slots = allocate(table->slot_count * sizeof *table->slots);
	for (size_t i = 0; i < table->count; i++)
		*slot_for(table, &table->entries[i]) = (uint32_t)i + 1;
}

struct path_info *path_table_put(struct path_table *table, struct path_info entry)
{
	if (table->count == table->slot_count / 2)
		grow(table);

	uint32_t *slot = slot_for(table, &entry);

	if (!*slot)
		*slot = (uint32_t)++table->count;
	table->entries[*slot - 1] = entry;
	return &table->entries[*slot - 1];
}

struct path_info *path_table_find(const struct path_table *table, struct path_info key)
{
	const uint32_t *slot = table->count ? slot_for(table, &key) : NULL;

	return slot && *slot ? &table->entries[*slot - 1] : NULL;
}

void path_table_free(struct path_table *table)
{
	free(table->entries);
	free(table->slots);
	*table = (struct path_table){ 0 };
}
