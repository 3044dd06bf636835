/* All of a squashfs, as unpacking and serving read it; and a block of LZO. */
#include "images/sources/slices.h"
#include "images/squashfs/lzo.h"
#include "images/squashfs/parts.h"
#include "tests/fuzz/harness.h"

/* These limits spend the time on many inputs, and not on the holes and loops of a few. */
enum { ENTRIES_READ = 200, CHUNKS_READ = 20 };

struct reading {
	struct entry_sink sink;
	struct squashfs_reader *reader;
	size_t entries;
};

static int take(struct entry_sink *sink, struct layer_entry *entry, struct stream *contents,
		struct error *err)
{
	struct reading *self = (struct reading *)sink;
	struct chunk chunk = { .size = 1 };
	uint64_t inode;

	assert(!text_matches(entry->path, "/* .. ../* */.. */../*"));
	squashfs_find_path(self->reader, entry->path, &inode);
	for (int i = 0; contents && chunk.size && i < CHUNKS_READ &&
			contents->read(contents, &chunk, err) == 0;
	     i++)
		if (chunk.data)
			free(memcpy(allocate(chunk.size), chunk.data, chunk.size));
	return ++self->entries < ENTRIES_READ ? 0 : -1;
}

void fuzz(struct bytes input)
{
	auto_free uint8_t *decoded = allocate(4 * KIB);
	struct error err;
	struct squashfs *image =
		squashfs_open(open(input_file("image", input), O_RDONLY | O_CLOEXEC), 0, &err);

	lzo_decode((const uint8_t *)input.data, input.size, decoded, 4 * KIB);
	if (!image)
		return;

	auto_reader struct squashfs_reader *reader = squashfs_reader_new(image);
	struct reading self = { { take }, reader, 0 };
	struct layers slices = squashfs_slices(image, "id");

	list_each (slice, &slices)
		if (slice->read(slice, &self.sink, &err) < 0)
			break;
}
