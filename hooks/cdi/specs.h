/* The devices that a site's CDI files describe. */
#pragma once

#include "runtime/base/json.h"

struct spec {
	const char *path;
	size_t priority;   /* that of its directory: the later wins */
	const char *kind;  /* NULL if it is so broken that not even this is clear */
	const char *error; /* NULL unless it is broken */
	const json_t *contents;
};

struct described {
	const struct spec *spec;
	const char *name;
	const json_t *edits;
	const char *error; /* NULL unless it is described twice */
};

struct registry {
	struct LIST_OF(struct spec) specs;
	struct LIST_OF(struct described) devices;
};

struct registry registry_read(const struct words *directories);
/* By KIND=NAME. */
struct described *registry_find(const struct registry *registry, const char *full_name);
