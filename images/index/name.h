/* Parses the IMAGE argument, which is a path, a registry reference, a URL or a digest. */
#pragma once

#include <stdbool.h>

#include "images/index/digest_hex.h"
#include "runtime/base/error.h"

enum image_kind {
	IMAGE_FILE,	 /* an archive, a SIF or a squashfs */
	IMAGE_LAYOUT,	 /* an OCI layout */
	IMAGE_DIRECTORY, /* a root file system */
	IMAGE_REGISTRY,
	IMAGE_URL,
	IMAGE_DIGEST,
	IMAGE_DAEMON, /* in the store of docker or podman */
};

#define DAEMON_PREFIX "docker-daemon://"

struct image_name {
	enum image_kind kind;
	/* The full name for messages. It holds no password or token. */
	const char *text;
	/* The key of the image's record. A file gets a new key when it changes. */
	const char *key;
	const char *path; /* absolute */
	/* The directory was a job's root, so it need not look like a root file system. */
	bool is_root;
	const char *tag;
	const char *registry, *repository;
	const char *digest;
	const char *url;
};

/* platform may be NULL. For a path this uses metadata only and reads no file. */
int image_name_parse(const char *word, const char *default_registry, const char *platform,
		     struct image_name *name, struct error *err);

/* Parses the reference in a record, which may be NULL. Returns false unless it is remote. */
bool image_name_of_origin(const char *reference, struct image_name *name);

static inline bool image_is_remote(const struct image_name *name)
{
	return name->kind == IMAGE_REGISTRY || name->kind == IMAGE_URL ||
	       name->kind == IMAGE_DAEMON;
}

/* Returns the URL without its user, password and query. */
const char *url_without_secrets(const char *url);
