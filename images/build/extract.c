#include "images/build/extract.h"

struct extraction {
	struct entry_sink sink;
	int top;
};

static int write_file(int top, const struct layer_entry *entry, struct stream *contents,
		      struct error *err)
{
	auto_close int fd = openat(top, entry->path, O_FRESH, 0600);
	uint64_t offset = 0;

	for (struct chunk chunk = { .size = 1 }; fd >= 0 && chunk.size; offset += chunk.size) {
		if (contents->read(contents, &chunk, err) < 0)
			return -1;
		if (chunk.data && write_all_at(fd, chunk.data, chunk.size, offset) < 0)
			return fail_errno(err, "write %s", entry->path);
	}
	return fd < 0 || ftruncate(fd, (off_t)offset) < 0 ? fail_errno(err, "write %s", entry->path)
							  : 0;
}

static int make_other(int top, const struct layer_entry *entry)
{
	switch (entry->attributes.kind) {
	case ENTRY_DIRECTORY:
		return mkdirat(top, entry->path, 0700);
	case ENTRY_SYMLINK:
		return symlinkat(entry->target, top, entry->path);
	case ENTRY_HARD_LINK:
		return linkat(top, entry->target, top, entry->path, 0);
	default:
		return mkfifoat(top, entry->path, 0600);
	}
}

static int take(struct entry_sink *sink, struct layer_entry *entry, struct stream *contents,
		struct error *err)
{
	const struct attributes *attributes = &entry->attributes;
	struct timespec time = { attributes->seconds, attributes->nanoseconds };
	int top = ((const struct extraction *)sink)->top;

	if (attributes->kind == ENTRY_DEVICE)
		return 0;
	if (contents && write_file(top, entry, contents, err) < 0)
		return -1;
	if ((!contents && make_other(top, entry) < 0) ||
	    (attributes->kind != ENTRY_SYMLINK &&
	     fchmodat(top, entry->path, usable_mode(attributes), 0) < 0) ||
	    utimensat(top, entry->path, (struct timespec[]){ time, time }, AT_SYMLINK_NOFOLLOW) < 0)
		return fail_errno(err, "write %s", entry->path);
	return 0;
}

int layer_extract(const struct layer *layer, const char *directory, struct error *err)
{
	auto_close int top = mkdir(directory, 0700) < 0 ? -1 : open(directory, O_LIST);
	struct extraction self = { { take }, top };

	return top < 0 ? fail_errno(err, "make %s", directory)
		       : layer->read(layer, &self.sink, err);
}
