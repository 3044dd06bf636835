/* Where manifests and blobs come from: a registry, a layout or an archive. */
#pragma once

#include "images/layers/stream.h"

struct descriptor {
	const char *digest; /* NULL for a manifest that is asked for by tag */
	const char *name;   /* that tag; or a member of an archive, if it is not under blobs/ */
	uint64_t size;	    /* 0 if it is not known */
	bool is_manifest;
};

struct repository {
	/* From any thread. The caller verifies the bytes. */
	struct stream *(*open)(struct repository *self, const struct descriptor *wanted,
			       struct error *err);
};
