/* Finds the key that signed an image, by asking the registry or the server that it came from. */
#pragma once

#include "images/index/request.h"
#include "images/signing/keys.h"
#include "images/store/store.h"

#define BUILT_UNSIGNED                                                                             \
	"it was built here, so it is not signed; write it as a SIF with berth image export, and "  \
	"sign that"

/*
 * digest is that of the stored image, or NULL for whatever the name now stands for. A SIF that
 * cosign has not signed is downloaded, because its signature may be inside it.
 */
const struct key *signer_at_origin(const struct image_request *request, const struct store *store,
				   const struct image_name *name, const char *digest,
				   const struct keys *keys, struct error *err);
/* Returns whether there is a registry or a server to ask. */
bool signer_has_origin(const struct image_request *request, const struct image_name *name,
		       const char *digest);
/*
 * Returns the key by which berth pull -o admitted the image that it made this file of. If there is
 * none, adds the cure to err, which holds the reason why the file itself has no valid signature.
 */
const struct key *signer_of_pulled_file(const struct image_request *request, int fd,
					const struct keys *keys, struct error *err);
