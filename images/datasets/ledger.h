/* What is known of each path of a dataset, in some 70 bytes however long the path is. */
#pragma once

#include "images/datasets/sums.h"

struct ledger_entry {
	uint8_t key[12]; /* the start of a SHA-256 */
	uint16_t kind;	 /* enum entry_kind */
	uint16_t seen;	 /* for its user */
	uint64_t size;
	struct sum sum;
};

struct ledger {
	struct ledger_entry *entries;
	size_t count;
	uint32_t *slots; /* an entry's index, plus 1 */
	size_t slot_count;
};

/* An entry that has only its key. With another stamp, a path has another key. */
struct ledger_entry ledger_key(const char *path, uint64_t stamp);

/* Both results are valid until the next ledger_put, which replaces an entry with the same key. */
struct ledger_entry *ledger_put(struct ledger *ledger, struct ledger_entry entry);
struct ledger_entry *ledger_find(const struct ledger *ledger, struct ledger_entry key);
void ledger_free(struct ledger *ledger);
