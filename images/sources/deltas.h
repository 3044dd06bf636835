/* The parts of an image as layers. A delta's layer is found by comparing it with the part below. */
#pragma once

#include "images/layers/layer.h"
#include "images/squashfs/reader.h"

/*
 * Returns what the top part of delta changes, with a whiteout for each deletion. A directory comes
 * before the changes in it, and the entries are sorted by name.
 */
struct layer delta_changes(struct squashfs *delta, const char *id);

/* Returns the slices of the lowest part, and then each delta's changes. id names the top part. */
struct layers parts_as_layers(struct squashfs *image, const char *id);
