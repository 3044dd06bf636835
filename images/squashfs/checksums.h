/*
 * What berth adds to a squashfs that it writes: a marker after the superblock, and after the last
 * table a CRC-32 for each page. No other reader looks at either. berth-images(7) has the layout.
 */
#pragma once

#include <sqfs/super.h>
#include <stdbool.h>
#include <stdint.h>

#include "runtime/base/memory.h"

/* Of berth's SIFs and packs. Format 1 has no marker and no checksums. */
enum { SQUASHFS_FORMAT = 2 };

#define CHECKSUM_PAGE (4 * KIB)
#define CHECKSUM_MAGIC "berthCRC"

/* The magic comes twice, so that damage to it does not turn the checks off. */
struct checksum_marker {
	char magic[8];
	uint32_t format;
	char magic_again[8];
};

#define CHECKSUM_MARKER                                                                            \
	((struct checksum_marker){ CHECKSUM_MAGIC, SQUASHFS_FORMAT, CHECKSUM_MAGIC })

bool checksum_marker_is_present(const struct checksum_marker *marker);
bool checksums_match(const void *pages, size_t count, const uint32_t *sums);

/* Starts as zeros, and gets the squashfs in order. The caller frees sums. */
struct checksum_table {
	uint32_t *sums;
	uint64_t covered;		/* bytes */
	char first_page[CHECKSUM_PAGE]; /* kept, as the superblock is known last */
};

void checksum_table_add(struct checksum_table *table, const void *data, size_t size);
/* After the last whole page. Returns the size of sums, which is then as it is stored. */
size_t checksum_table_finish(struct checksum_table *table, const void *superblock);
