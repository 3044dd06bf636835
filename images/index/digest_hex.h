/* Validates digests in the form "sha256:HEX". */
#pragma once

/* Returns the hex digits of a well-formed SHA-256 digest, or NULL. They are a safe file name. */
const char *digest_hex(const char *digest);
