/* Checks the signature of an image as it comes from a registry or a server. */
#pragma once

#include "images/index/request.h"
#include "images/signing/keys.h"
#include "images/sources/source.h"

/* Returns a key with which cosign signed a registry's image, or its index. */
const struct key *source_cosigner(const struct source *source, const struct keys *keys,
				  struct error *err);
/* Returns a key whose signature is inside the SIF. This shows its progress. */
const struct key *file_signer(int fd, const char *label, const struct keys *keys,
			      struct error *err);

/*
 * These two apply the policy's rule for signatures, and set source->signer. A SIF on a server
 * passes the first in any case, because its signature may be inside it.
 */
int source_admit_opened(const struct image_request *request, struct source *source,
			struct error *err);
int source_admit_downloaded(const struct image_request *request, struct source *source,
			    struct error *err);
