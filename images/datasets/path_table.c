#include "images/datasets/path_table.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { SLOTS_MIN = 1024 };

struct ledger_entry ledger_key(const char *path, uint64_t stamp)
{
	char text[sizeof stamp + PATH_MAX];
	const char *end =
		mempcpy(mempcpy(text, &stamp, sizeof stamp), path, strnlen(path, PATH_MAX));
	struct sum sum = sum_of_bytes(text, (size_t)(end - text));
	struct ledger_entry entry = { 0 };

	memcpy(entry.key, sum.bytes, sizeof entry.key);
	return entry;
}

static uint32_t *slot_for(const struct ledger *ledger, const struct ledger_entry *entry)
{
	size_t at;

	memcpy(&at, entry->key, sizeof at);
	for (;; at++) {
		uint32_t *slot = &ledger->slots[at & (ledger->slot_count - 1)];

		if (!*slot ||
		    memcmp(ledger->entries[*slot - 1].key, entry->key, sizeof entry->key) == 0)
			return slot;
	}
}

static void grow(struct ledger *ledger)
{
	ledger->slot_count = ledger->slot_count ? 2 * ledger->slot_count : SLOTS_MIN;
	ledger->entries =
		reallocate(ledger->entries, ledger->slot_count / 2 * sizeof *ledger->entries);
	free(ledger->slots);
	ledger->slots = allocate(ledger->slot_count * sizeof *ledger->slots);
	for (size_t i = 0; i < ledger->count; i++)
		*slot_for(ledger, &ledger->entries[i]) = (uint32_t)i + 1;
}

struct ledger_entry *ledger_put(struct ledger *ledger, struct ledger_entry entry)
{
	if (ledger->count == ledger->slot_count / 2)
		grow(ledger);

	uint32_t *slot = slot_for(ledger, &entry);

	if (!*slot)
		*slot = (uint32_t)++ledger->count;
	ledger->entries[*slot - 1] = entry;
	return &ledger->entries[*slot - 1];
}

struct ledger_entry *ledger_find(const struct ledger *ledger, struct ledger_entry key)
{
	const uint32_t *slot = ledger->count ? slot_for(ledger, &key) : NULL;

	return slot && *slot ? &ledger->entries[*slot - 1] : NULL;
}

void ledger_free(struct ledger *ledger)
{
	free(ledger->entries);
	free(ledger->slots);
	*ledger = (struct ledger){ 0 };
}
