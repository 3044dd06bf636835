/* A layer, whatever it is stored as, is a sequence of entries. */
#pragma once

#include "images/io/stream.h"

/* These limits are well above the needs of real images. berth-images(7) documents them. */
enum { LAYERS_MAX = 500, LAYER_ENTRIES_MAX = 2000000, PATH_DEPTH_MAX = 256 };
#define LAYER_BYTES_MAX (1024 * GIB)

enum entry_kind {
	ENTRY_DIRECTORY,
	ENTRY_FILE,
	ENTRY_SYMLINK,
	ENTRY_FIFO,
	ENTRY_HARD_LINK, /* target is the path of an earlier entry */
	/* A device or a socket. A user cannot create it, but it still hides a lower file. */
	ENTRY_DEVICE,
	ENTRY_WHITEOUT, /* deletes path from lower layers */
	ENTRY_OPAQUE,	/* hides what lower layers had in path */
};

/* This struct is stored in the cache byte for byte. */
struct attributes {
	union {
		uint64_t size;
		uint64_t lower_inode; /* for a node that is in the image below a merge */
	};
	int64_t seconds;
	uint32_t nanoseconds;
	union {
		uint32_t number; /* a file's index within its layer, or a lower inode's number */
		uint32_t device;
	};
	union {
		uint32_t crc;	      /* a cached file's CRC-32; 0 if it has holes */
		uint32_t device_type; /* S_IFCHR, S_IFBLK, or 0 for a socket */
	};
	/* Jobs own every file. The owner matters to root emulation, and to an export. */
	uint32_t uid, gid;
	uint16_t mode; /* permissions only */
	uint16_t kind;
};

/* With this uid, an entry keeps the owner of the one of its kind that it replaces. */
#define OWNER_AS_BELOW UINT32_MAX

struct changed_file {
	int fd;		  /* for its extended attributes */
	bool is_stand_in; /* berth made the directory, so it lacks those of the layers below */
};

struct layer_entry {
	const char *path; /* relative and normalised; "" is the root */
	const char *target;
	struct attributes attributes;
	/*
	 * If this is set, the file is that inode of a squashfs, and a sink may read it from there.
	 */
	struct squashfs_reader *reader;
	uint64_t inode;
	/* An earlier name of this symbolic link or FIFO, or NULL. Only overlay files keep it. */
	const char *same_as;
	/* This is set for a file or directory among a job's changes. Only overlay files use it. */
	const struct changed_file *changed;
};

struct entry_sink {
	/* contents is NULL unless the entry is a file. The sink must read contents to the end. */
	int (*take)(struct entry_sink *self, struct layer_entry *entry, struct stream *contents,
		    struct error *err);
};

struct layer {
	/* Identifies the layer's contents, and is safe as a file name. */
	const char *id;
	/* The number of bytes that read() reports as progress. */
	uint64_t size;
	/* Succeeds only if all the data that the sink got has been verified. */
	int (*read)(const struct layer *self, struct entry_sink *sink, struct error *err);
	const void *context;
};

struct layers LIST_OF(struct layer);

/*
 * Adds owner permissions: the job owns every file of its image, and a plain rm -r must be able to
 * empty the cache.
 */
static inline uint16_t usable_mode(const struct attributes *attributes)
{
	return attributes->mode | (attributes->kind == ENTRY_DIRECTORY ? S_IRWXU : S_IRUSR);
}

/* Returns whether root emulation has to be told more than that the entry is root's. */
static inline bool entry_has_owner(const struct attributes *attributes)
{
	return attributes->uid || attributes->gid ||
	       (attributes->kind == ENTRY_DEVICE && attributes->device_type);
}

/* Returns the S_IFMT bits for the kinds that occur in a merged tree, and 0 for other kinds. */
static inline mode_t entry_file_type(const struct attributes *attributes)
{
	static const mode_t types[] = { [ENTRY_DIRECTORY] = S_IFDIR,
					[ENTRY_FILE] = S_IFREG,
					[ENTRY_SYMLINK] = S_IFLNK,
					[ENTRY_FIFO] = S_IFIFO };

	return attributes->kind < COUNT(types) ? types[attributes->kind] : 0;
}
