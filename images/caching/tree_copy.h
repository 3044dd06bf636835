/* Copies a listed tree from a file server, with many requests at once. */
#pragma once

#include "images/caching/tree_listing.h"
#include "images/layers/layer.h"

struct tree_copying {
	const char *from, *to;
	const struct tree_listing *listing;
	bool has_stamps;	 /* an entry that no longer has its stamp is then a failure */
	struct entry_sink *sink; /* gets the entries of the copy, from any thread; or NULL */
};

/*
 * The copy has the same names, bytes, modes, times and links. What an earlier call has copied is
 * not read from the server again.
 */
int tree_copy_listed(const struct tree_copying *copying, struct error *err);
