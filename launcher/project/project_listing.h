/* The top of the working directory's tree, which may be a home with millions of files, on NFS. */
#pragma once

#include "runtime/base/memory.h"

/* Paths below the working directory, nearest first. */
struct project_listing {
	struct words files, links;
};

/* A few thousand entries at most, and nothing in a dot directory. */
struct project_listing project_listing_read(const char *workdir);
