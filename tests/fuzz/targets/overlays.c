/* Where an overlay file or a SIF has its ext3, and the names in it that mark deletions. */
#include "images/ext3/layout.h"
#include "images/ext3/superblock.h"
#include "tests/fuzz/harness.h"

void fuzz(struct bytes input)
{
	int fd = open(input_file("overlay", input), O_RDONLY);
	const char *hidden = layout_hidden_name(input.data);
	struct ext3 ext3 = { 0 };
	struct error err;

	assert(!hidden || (!equal(hidden, ".") && !equal(hidden, "..")));
	if (ext3_read(fd, &ext3, &err) < 0)
		return;
	/* berth writes to this range, so it must lie within the file. */
	assert(ext3.offset <= input.size && ext3.size <= input.size - ext3.offset);
	ext3_check_clean(&ext3, "overlay", &err);
}
