/* Where an overlay file or a SIF has its ext3 and inodes, its listings, and the deletion markers.
 */
#include "images/ext3/holes.h"
#include "images/ext3/layout.h"
#include "images/ext3/listing.h"
#include "images/ext3/superblock.h"
#include "images/ext3/times.h"
#include "tests/fuzz/harness.h"

static void parse_listing(char *text)
{
	struct ext3_directories directories = { 0 };
	struct error err;

	list_add(&directories, { "", .inode = 2 });
	list_add(&directories, { "/lost+found", .inode = 11 });
	if (ext3_parse_listing(text, &directories, &err) < 0)
		return;
	/* The names are joined to paths, which must stay inside the overlay. */
	list_each (directory, &directories)
		list_each (entry, &directory->entries)
			assert(!strchr(entry->name, '/') && !equal(entry->name, ".."));
}

static void parse_blocks(const char *text)
{
	struct byte_ranges data = { 0 };
	uint64_t end = 0;

	ext3_parse_blocks(text_copy(format("\nBLOCKS:\n%s", text)), 4096, &(struct stat){ 0 },
			  &data);
	list_each (range, &data) {
		assert(end <= range->start && range->start <= range->end);
		end = range->end;
	}
}

void fuzz(struct bytes input)
{
	int fd = open(input_file("overlay", input), O_RDONLY);
	const char *hidden = layout_hidden_name(input.data);
	struct ext3 ext3 = { 0 };
	struct error err;

	assert(!hidden || (!equal(hidden, ".") && !equal(hidden, "..")));
	parse_blocks(input.data);
	parse_listing(input.data);
	if (ext3_read(fd, &ext3, &err) < 0)
		return;
	/* berth writes to this range, so it must lie within the file. */
	assert(ext3.offset <= input.size && ext3.size <= input.size - ext3.offset);
	ext3_check_clean(&ext3, "overlay", &err);

	struct stat status = { 0 };

	memcpy(&status.st_ino, input.data, sizeof(uint32_t));
	ext3_read_fractions(&ext3, &status);
	assert(status.st_mtim.tv_nsec < 1000000000);
}
