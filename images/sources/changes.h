/* What jobs have done to a root, from their workspace, less all that berth had put there. */
#pragma once

#include "images/sources/source.h"

/* The layer to put on base. If the workspace holds a whole root, base's layers are cut down to what
 * that lacks. */
int changes_open(const char *workspace, struct source *base, struct layer *layer,
		 struct error *err);
