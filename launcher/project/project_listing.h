/* Lists the top of the working directory's tree, which may hold millions of files on NFS. */
#pragma once

#include "runtime/base/memory.h"

/* The paths are relative to the working directory, in breadth-first order. */
struct project_listing {
	struct words files, links;
};

/* Reads a few thousand entries at most, and skips hidden directories. */
struct project_listing project_listing_read(const char *workdir);
