/*
 * The signatures that cosign sign --key keeps beside an image in its repository. cosign 3 writes a
 * Sigstore bundle that refers to the image, and cosign 2 writes a manifest under a tag.
 */
#pragma once

#include "images/registry/repository.h"
#include "images/signing/keys.h"

/* Returns a key that has signed one of the digests, or NULL. No transparency log is consulted. */
const struct key *cosign_verify(struct repository *repository, const struct words *digests,
				const struct keys *keys, struct error *err);
