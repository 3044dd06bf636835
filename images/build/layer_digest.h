/* Computes a SHA-256 of a layer's names, modes, owners and contents, but not of its times. */
#pragma once

#include "images/layers/layer.h"

struct digested_layer {
	struct layer inner;
	const char *digest; /* set by a read that succeeds */
};

/* Returns a layer that passes the inner layer's entries on, so the digest is of what was taken. */
struct layer layer_with_digest(struct digested_layer *digested);
/* Reads the layer only for its digest. */
int layer_digest(const struct layer *layer, const char **digest, struct error *err);
