/* Apptainer's --bind and --mount. */
#pragma once

#include "launcher/apptainer/flags.h"

struct bind {
	const char *source, *target;
	bool read_only;
	const char *inside_image; /* for image-src: the directory of source that is meant */
};

struct binds LIST_OF(struct bind);

/* In the order of the command line, and then of the variables. */
int binds_parse(const struct invocation *invocation, struct binds *binds, struct error *err);
