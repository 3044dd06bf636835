/* A hash table of a dataset's paths. An entry takes about 70 bytes, however long its path is. */
#pragma once

#include "images/datasets/sums.h"

struct ledger_entry {
	uint8_t key[12]; /* the start of a SHA-256 */
	uint16_t kind;	 /* enum entry_kind */
	uint16_t seen;	 /* for the caller's use */
	uint64_t size;
	struct sum sum;
};

struct ledger {
	struct ledger_entry *entries;
	size_t count;
	uint32_t *slots; /* an entry's index, plus 1 */
	size_t slot_count;
};

/* Returns an entry with only its key set. The key depends on both path and stamp. */
struct ledger_entry ledger_key(const char *path, uint64_t stamp);

/*
 * Both results are valid until the next path_table_put(), which replaces an entry with the same
 * key.
 */
struct ledger_entry *ledger_put(struct ledger *ledger, struct ledger_entry entry);
struct ledger_entry *ledger_find(const struct ledger *ledger, struct ledger_entry key);
void ledger_free(struct ledger *ledger);
