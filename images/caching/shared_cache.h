/* Writes an administrator's copies of SIFs and packs, which serve all users of a node. */
#pragma once

#include <stdint.h>

#include "images/index/request.h"
#include "images/store/import_lock.h"

struct shared_draft {
	const char *place, *name;
	int directory, fd;
	bool was_published; /* fd is the copy that users already have, which is only checked */
	struct import_lock lock;
};

/*
 * Opens the file for a copy of this many bytes, with what an earlier attempt left in it. It removes
 * the least recently used copies to stay within cache_limit. Close the draft even after a failure.
 */
int shared_draft_open(const struct image_request *request, const char *identity, uint64_t bytes,
		      struct shared_draft *draft, struct error *err);
/* Offers the copy to those who can read the original. If that is not everyone, *note says so. */
int shared_draft_publish(const struct shared_draft *draft, const char *original, const char **note,
			 struct error *err);
void shared_draft_discard(const struct shared_draft *draft);
void shared_draft_close(struct shared_draft *draft);
