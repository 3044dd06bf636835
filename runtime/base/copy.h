/* cp -r, with modes, times and hard links. Devices and sockets are left out. */
#pragma once

#include "runtime/base/error.h"

enum {
	COPY_TARGETS = 1, /* what the source's links lead to, and not the links */
	COPY_THROUGH_LINKS =
		2, /* a link to a directory at the destination is entered, and not replaced */
};

/* to becomes the copy. A directory that is there is added to, and anything else is replaced. */
int tree_copy(int from_directory, const char *from, int to_directory, const char *to, int flags,
	      struct error *err);
