/* Lists a tree on a file server, with many requests at once. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "runtime/base/error.h"
#include "runtime/base/memory.h"

enum { SERVER_THREADS = 32, LISTED_ENTRIES_MAX = 20000000 };

struct listed_entry {
	const char
		*path;	/* "" for the top, which may be a file; otherwise it starts with a slash */
	uint64_t stamp; /* from stamp_of(), if the listing has stamps */
	mode_t type;
};

struct tree_listing {
	struct listed_entry *items; /* each directory comes before what it holds */
	size_t count;
	/* These come with the stamps. */
	uint64_t bytes;	    /* the disk space that a copy takes */
	uint64_t signature; /* differs after any change to the tree */
	struct timespec last_change;
};

/* Fresh stamps are asked of the server itself, and never taken from what this node remembers. */
enum stamps { NO_STAMPS, CACHED_STAMPS, FRESH_STAMPS };

int tree_listing_read(const char *top, enum stamps stamps, struct tree_listing *listing,
		      struct error *err);

/*
 * Runs a task for the entries from first on, on many threads. The threads work far apart in the
 * list, because a file system may look up only one name in a directory at a time.
 */
int tree_listing_each(const struct tree_listing *listing, size_t first,
		      int (*task)(void *context, struct listed_entry *, struct error *),
		      void *context, struct error *err);
