#include "images/squashfs/checksums.h"

#include <libdeflate.h>
#include <string.h>
#include <sys/param.h>

bool checksum_marker_is_present(const struct checksum_marker *marker)
{
	return memcmp(marker->magic, CHECKSUM_MAGIC, sizeof marker->magic) == 0 ||
	       memcmp(marker->magic_again, CHECKSUM_MAGIC, sizeof marker->magic) == 0;
}

bool checksums_match(const void *pages, size_t count, const uint32_t *sums)
{
	for (size_t i = 0; i < count; i++)
		if (libdeflate_crc32(0, (const char *)pages + i * CHECKSUM_PAGE, CHECKSUM_PAGE) !=
		    sums[i])
			return false;
	return true;
}

void checksum_table_add(struct checksum_table *table, const void *data, size_t size)
{
	for (const char *rest = data; size;) {
		size_t page = table->covered / CHECKSUM_PAGE,
		       within = table->covered % CHECKSUM_PAGE;
		size_t taken = MIN(size, CHECKSUM_PAGE - within);

		if (!within && powerof2(page))
			table->sums = reallocate(table->sums, (2 * page + 1) * sizeof *table->sums);
		if (!page)
			memcpy(table->first_page + within, rest, taken);
		table->sums[page] = libdeflate_crc32(within ? table->sums[page] : 0, rest, taken);
		table->covered += taken;
		rest += taken;
		size -= taken;
	}
}

size_t checksum_table_finish(struct checksum_table *table, const void *superblock)
{
	size_t count = table->covered / CHECKSUM_PAGE, used = count * sizeof *table->sums;
	size_t size = roundup(used + sizeof *table->sums, CHECKSUM_PAGE);

	memcpy(table->first_page, superblock, sizeof(sqfs_super_t));
	table->sums = reallocate(table->sums, size);
	table->sums[0] = libdeflate_crc32(0, table->first_page, CHECKSUM_PAGE);
	memset(table->sums + count, 0, size - used);
	/* End with a checksum of the table: a reader detects a replaced file by its last bytes. */
	table->sums[size / sizeof *table->sums - 1] = libdeflate_crc32(0, table->sums, used);
	return size;
}
