/* A device, as a hook lists it. */
#pragma once

#include "launcher/devices/hooks.h"

struct device {
	const struct hook *hook;
	const char *kind, *id, *model;
	struct words aliases, models; /* other names for it, and for its model */
	struct words nodes, management_nodes;
	const char *shell, *driver;
	uint64_t memory_bytes;

	bool allotted;	 /* this job may use it */
	bool on_request; /* but nothing says that it is this job's, so it has to be asked for */
	const char
		*problem; /* why it is not allotted or cannot be opened, and what to do; or NULL */

	bool decided; /* a flag has spoken of its kind */
	bool chosen;
};

struct devices LIST_OF(struct device);

/* A CDI file that cannot be read, or an optional hook that failed. */
struct broken_file {
	const char *kind; /* NULL if not even that is clear */
	const char *error;
};

struct listing {
	struct devices devices;
	struct LIST_OF(struct broken_file) broken;
};

/* Asks all the hooks at once. */
int devices_list(struct hooks *hooks, json_t *request, struct listing *listing, struct error *err);

/* KIND=ID */
const char *device_name(const struct device *device);
bool device_is_from_cdi(const struct device *device);
/* Whether whole has all the nodes of part. */
bool device_covers(const struct device *whole, const struct device *part);
/* For a word of --device: KIND=ID as against PATH. */
bool device_is_named_by_kind(const char *word);
