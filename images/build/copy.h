/* The entries that a Dockerfile's COPY, ADD or WORKDIR adds to an image. */
#pragma once

#include "images/build/file_tree.h"
#include "images/layers/layer.h"
#include "runtime/base/owner.h"

struct copy_source {
	struct file_tree *tree;
	const char *path; /* as it was named or matched; it may pass through links */
	bool may_unpack;
	/* With --parents, the end of path that is recreated in the destination. Otherwise NULL. */
	const char *kept_path;
};

struct copy {
	struct LIST_OF(struct copy_source) sources; /* with none, only the destination is made */
	struct file_tree *image;	/* what is copied into, or NULL if that is empty */
	const char *destination;	/* it ends in a slash if it must be a directory */
	const struct owner *owner;	/* NULL keeps the sources' owners */
	int mode;			/* -1 keeps the sources' modes */
	struct ignore_rules exclusions; /* of --exclude; they start at each source */
	bool keeps_parents;
};

/* Adds the files that a pattern names. Only a pattern with wildcards may name none. */
int copy_add_sources(struct copy *copy, struct file_tree *tree, const char *pattern,
		     bool may_unpack, struct error *err);
/* The layer borrows copy, and can be read more than once. */
struct layer copy_layer(const struct copy *copy);
