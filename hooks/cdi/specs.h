/* The devices that a site's CDI files describe. */
#pragma once

#include "runtime/base/json.h"

struct spec {
	const char *path;
	size_t priority;   /* the index of its directory; the higher wins */
	const char *kind;  /* NULL if the file is too broken to show its kind */
	const char *error; /* NULL unless the file is broken */
	const json_t *contents;
};

struct cdi_device {
	const struct spec *spec;
	const char *name;
	const json_t *edits;
	const char *error; /* NULL unless two files describe the device */
};

struct registry {
	struct LIST_OF(struct spec) specs;
	struct LIST_OF(struct cdi_device) devices;
};

struct registry registry_read(const struct words *directories);
/* Finds a device by KIND=NAME. */
struct cdi_device *registry_find(const struct registry *registry, const char *full_name);
