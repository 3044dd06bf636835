/* The parts of an image as layers. A delta's layer is found by comparing it with the part below. */
#pragma once

#include "images/layers/layer.h"
#include "images/squashfs/reader.h"

struct comparison {
	struct squashfs *image;
	const struct squashfs *lower; /* any part below it, or NULL for all of the image's files */
	const char *left_out, *only;  /* each is the name of an entry in the root, or NULL */
};

/*
 * Returns what has changed since the lower part, with a whiteout for each deletion. A directory
 * comes before the changes in it, and the entries are sorted by name.
 */
struct layer comparison_layer(struct comparison comparison, const char *id);

/* Returns the slices of the lowest part, and then each delta's changes. id names the top part. */
struct layers parts_as_layers(struct squashfs *image, const char *id);
