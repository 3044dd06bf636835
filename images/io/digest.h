/* SHA-256 digests in the form "sha256:HEX". Returned strings are permanent. */
#pragma once

#include <openssl/evp.h>

#include "images/io/stream.h"

DEFINE_CLEANUP(release_hasher, EVP_MD_CTX, EVP_MD_CTX_free)
#define auto_hasher scoped(release_hasher)

EVP_MD_CTX *digest_start(void);
const char *digest_finish(EVP_MD_CTX *hasher);
int digest_add_stream(EVP_MD_CTX *hasher, struct stream *stream, struct error *err);

const char *digest_of_bytes(const struct bytes *bytes);
int digest_of_file(int fd, const char **digest, struct error *err);
int digest_check_file(int fd, const char *digest, struct error *err);

/* Passes inner through. At its end the read fails unless the bytes had this digest. */
struct stream *stream_verified(struct stream *inner, const char *digest);
