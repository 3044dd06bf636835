/* What the word IMAGE means: a path, a reference, an address or a digest. */
#pragma once

#include <stdbool.h>

#include "runtime/base/error.h"

enum image_kind {
	IMAGE_FILE,	 /* an archive, a SIF or a squashfs */
	IMAGE_LAYOUT,	 /* an OCI layout */
	IMAGE_DIRECTORY, /* a root file system */
	IMAGE_REGISTRY,
	IMAGE_URL,
	IMAGE_DIGEST,
};

struct image_name {
	enum image_kind kind;
	const char *text; /* in full, for people: holds no password or token */
	const char *key;  /* what it is recorded under; a changed file has another */
	const char *path; /* absolute */
	bool is_root;	  /* a directory that a job has run in, however it looks */
	const char *tag;
	const char *registry, *repository;
	const char *digest;
	const char *url;
};

/* platform may be NULL. A path is looked at, but no file is read. */
int image_name_parse(const char *word, const char *default_registry, const char *platform,
		     struct image_name *name, struct error *err);

static inline bool image_is_remote(const struct image_name *name)
{
	return name->kind == IMAGE_REGISTRY || name->kind == IMAGE_URL;
}

/* The hex digits of a well-formed SHA-256 digest, else NULL. Safe as a file name. */
const char *digest_hex(const char *digest);
/* Less any user, password and query. */
const char *url_without_secrets(const char *url);
