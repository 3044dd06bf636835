/*
 * berth adds two things to a squashfs that it writes: a marker after the superblock, and a CRC-32
 * for each page after the last table. Other readers ignore both. berth-images(7) has the layout.
 */
#pragma once

#include <sqfs/super.h>
#include <stdbool.h>
#include <stdint.h>

#include "runtime/base/memory.h"

/* The format version of berth's SIFs and packed datasets. Version 1 has no marker or checksums. */
enum { SQUASHFS_FORMAT = 2 };

#define CHECKSUM_PAGE (4 * KIB)
#define CHECKSUM_MAGIC "berthCRC"

/* The magic is stored twice, so that damage to one copy does not turn the checks off. */
struct checksum_marker {
	char magic[8];
	uint32_t format;
	char magic_again[8];
};

#define CHECKSUM_MARKER                                                                            \
	((struct checksum_marker){ CHECKSUM_MAGIC, SQUASHFS_FORMAT, CHECKSUM_MAGIC })

bool checksum_marker_is_present(const struct checksum_marker *marker);
bool checksums_match(const void *pages, size_t count, const uint32_t *sums);

/* Zero this struct, then add the bytes of the squashfs in order. The caller frees sums. */
struct checksum_table {
	uint32_t *sums;
	uint64_t covered; /* bytes */
	/* The first page is kept because the superblock in it is known last. */
	char first_page[CHECKSUM_PAGE];
};

void checksum_table_add(struct checksum_table *table, const void *data, size_t size);
/* Call this after the last whole page. It puts sums in its stored form and returns its size. */
size_t checksum_table_finish(struct checksum_table *table, const void *superblock);
