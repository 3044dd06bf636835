/* A layer, whatever it is stored as, is a sequence of entries. */
#pragma once

#include "images/layers/stream.h"

/* Limits, well above what real images bring. berth-images(7) states them. */
enum { LAYERS_MAX = 500, LAYER_ENTRIES_MAX = 2000000, PATH_DEPTH_MAX = 256 };
#define LAYER_BYTES_MAX (1024 * GIB)

enum entry_kind {
	ENTRY_DIRECTORY,
	ENTRY_FILE,
	ENTRY_SYMLINK,
	ENTRY_FIFO,
	ENTRY_HARD_LINK, /* to target, an earlier path */
	ENTRY_DEVICE,	 /* or socket: no user can make one, but it still hides what was there */
	ENTRY_WHITEOUT,	 /* path is gone from the layers below */
	ENTRY_OPAQUE,	 /* all that they had in path is gone */
};

/* Stored in the cache as it is. */
struct attributes {
	uint64_t size;
	int64_t seconds;
	uint32_t nanoseconds;
	uint32_t number; /* of a file, within its layer */
	uint32_t crc;	 /* of a file in the cache; 0 if it has holes */
	uint16_t mode;	 /* permissions only */
	uint16_t kind;
};

struct layer_entry {
	const char *path; /* relative and normal; "" is the root */
	const char *target;
	struct attributes attributes;
};

struct entry_sink {
	/* contents is NULL unless the entry is a file, and then is read to its end. */
	int (*take)(struct entry_sink *self, struct layer_entry *entry, struct stream *contents,
		    struct error *err);
};

struct layer {
	const char *id; /* names its contents, and is safe as a file name */
	uint64_t size;	/* the bytes that reading it will report as progress */
	/* Succeeds only if all that the sink got is verified. */
	int (*read)(const struct layer *self, struct entry_sink *sink, struct error *err);
	const void *context;
};

struct layers LIST_OF(struct layer);

/* The job owns every file of its image, and a plain rm -r must be able to empty the cache. */
static inline uint16_t usable_mode(const struct attributes *attributes)
{
	return attributes->mode | (attributes->kind == ENTRY_DIRECTORY ? S_IRWXU : S_IRUSR);
}

/* S_IFMT bits, for the kinds that a merged tree is made of. */
static inline mode_t entry_file_type(const struct attributes *attributes)
{
	static const mode_t types[] = { [ENTRY_DIRECTORY] = S_IFDIR,
					[ENTRY_FILE] = S_IFREG,
					[ENTRY_SYMLINK] = S_IFLNK,
					[ENTRY_FIFO] = S_IFIFO };

	return attributes->kind < COUNT(types) ? types[attributes->kind] : 0;
}
