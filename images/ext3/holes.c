#include "images/ext3/holes.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/param.h>

#include "images/ext3/debugfs.h"
#include "runtime/base/units.h"

/* Smaller holes are read in less time than it takes to start debugfs. */
#define HOLES_WORTH_SKIPPING (16 * MIB)

/* Reads FIRST or FIRST-LAST. Returns how many numbers that stands for. */
static uint64_t read_span(const char *text, uint64_t *first)
{
	char *end;

	*first = strtoull(text, &end, 10);
	return *end == '-' ? strtoull(end + 1, NULL, 10) - *first + 1 : 1;
}

/* The list reads "(0-11):2062-2073, (IND):2074, (12):2075". A word marks a block of the map. */
bool ext3_parse_blocks(char *answer, uint64_t block_size, const struct stat *status,
		       struct byte_ranges *data)
{
	uint64_t blocks = text_number_after(answer, "\nFile ACL: ") > 0, end = 0, first;
	char *rest = strstr(answer, "\nBLOCKS:\n");

	if (text_number_after(answer, " Size: ") != status->st_size)
		return false;
	for (rest = rest ? rest : strstr(answer, "\nEXTENTS:\n"); strsep(&rest, "(") && rest;) {
		if (!isdigit((unsigned char)*rest)) {
			blocks++;
			continue;
		}

		uint64_t count = read_span(rest, &first);

		if (first < end || first > UINT32_MAX || count > UINT32_MAX)
			return false;
		end = first + count;
		blocks += count;
		list_add(data, { first * block_size, end * block_size });
	}
	return blocks * block_size == (uint64_t)status->st_blocks * S_BLKSIZE;
}

/* Reading the whole file is always right, and lets fuse2fs report a damaged map. */
struct stream *ext3_stream_contents(const struct ext3 *ext3, int fd, const struct stat *status)
{
	struct byte_ranges data = { 0 };
	struct error ignored;

	if (status->st_size - status->st_blocks * S_BLKSIZE < (off_t)HOLES_WORTH_SKIPPING)
		return stream_from_contents(fd, status);

	const struct words commands = words_of(format("stat <%ju>", (uintmax_t)status->st_ino));
	char *answer = debugfs_ask(ext3, &commands, &ignored);

	return answer && ext3_parse_blocks(answer, ext3->block_size, status, &data)
		       ? stream_from_ranges(fd, (uint64_t)status->st_size, data)
		       : stream_from_contents(fd, status);
}
