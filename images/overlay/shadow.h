/*
 * A shadow is a file that reads like an ext3 file system, but keeps what is written to it on the
 * local disk. fuse2fs uses no journal, so it writes only to a shadow, and never to the user's file.
 */
#pragma once

#include "images/ext3/superblock.h"

enum { SHADOW_PAGE = 4096 };

struct shadow {
	const struct ext3 *original;
	pid_t server;
	int file;  /* the shadow itself, served through FUSE */
	int pages; /* a sparse file that has the changed pages at their offsets */
	/* The server and the caller share this. */
	struct shadow_state {
		int read_error, write_error; /* the errno of a failure, or 0 */
		bool is_changed[];	     /* for each page */
	} * state;
};

#define SHADOW_NONE ((struct shadow){ .file = -1, .pages = -1 })

static inline uint64_t shadow_page_count(const struct shadow *shadow)
{
	return (shadow->original->size + SHADOW_PAGE - 1) / SHADOW_PAGE;
}

/* The changed pages go to an unnamed file in the directory. */
int shadow_open(const struct ext3 *original, int directory, struct shadow *shadow,
		struct error *err);
/* Waits until the pages are complete. Fails if any read or write of the shadow has failed. */
int shadow_flush(const struct shadow *shadow, struct error *err);
void shadow_close(struct shadow *shadow);
