/* Checks the SHA-256 of a whole file. Signatures that were added since then are left out of it. */
#pragma once

#include "runtime/base/error.h"

int sif_check_digest(int fd, const char *digest, struct error *err);
