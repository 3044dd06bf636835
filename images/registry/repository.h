/* The interface to whatever holds manifests and blobs: a registry, a layout or an archive. */
#pragma once

#include "images/io/stream.h"

/* The distribution spec allows manifests of 4 MB, and configs hold long histories. */
#define MANIFEST_DOCUMENT_MAX (16 * MIB)

struct descriptor {
	const char *digest; /* NULL for a manifest that is requested by tag */
	/* The tag, or the name of an archive's member that is not under blobs/. */
	const char *name;
	uint64_t size; /* 0 if it is not known */
	bool is_manifest;
	bool lists_referrers; /* it is the index of the manifests that refer to the digest */
	bool is_optional; /* if it is missing, err->number is ENOENT and a mirror stays in use */
};

struct repository {
	/* May be called from any thread. The caller verifies the bytes. */
	struct stream *(*open)(struct repository *self, const struct descriptor *wanted,
			       struct error *err);
};

/* Sets the error for a manifest of Docker's schema 1, and returns -1. */
int repository_refuse_schema_1(struct error *err);
