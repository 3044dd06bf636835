/* Parses Apptainer's --bind and --mount. */
#pragma once

#include "launcher/apptainer/flags.h"

struct bind {
	const char *source, *target;
	bool read_only;
	const char *inside_image; /* for image-src: the directory inside source to mount */
};

struct binds LIST_OF(struct bind);

/* The binds from the command line come first, and then those from variables. */
int binds_parse(const struct invocation *invocation, struct binds *binds, struct error *err);
