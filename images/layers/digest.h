/* SHA-256, as "sha256:HEX". Results are lasting. */
#pragma once

#include <openssl/evp.h>

#include "images/layers/stream.h"

DEFINE_CLEANUP(release_hasher, EVP_MD_CTX, EVP_MD_CTX_free)
#define auto_hasher scoped(release_hasher)

EVP_MD_CTX *digest_start(void);
const char *digest_finish(EVP_MD_CTX *hasher);
int digest_add_stream(EVP_MD_CTX *hasher, struct stream *stream, struct error *err);

const char *digest_of_bytes(const struct bytes *bytes);
int digest_of_file(int fd, const char **digest, struct error *err);
int digest_check_file(int fd, const char *digest, struct error *err);

/* The same bytes, but in place of their end comes an error unless they have this digest. */
struct stream *stream_verified(struct stream *inner, const char *digest);
