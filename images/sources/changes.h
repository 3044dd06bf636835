/* Reads jobs' changes to a root from their workspace, leaving out the files that berth injected. */
#pragma once

#include "images/sources/source.h"

/*
 * Makes the layer that goes on top of base. If the workspace holds a whole copy of the root, base's
 * layers are reduced to the entries that the copy lacks.
 */
int changes_open(const char *workspace, struct source *base, struct layer *layer,
		 struct error *err);
