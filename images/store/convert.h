/* Converts any source to a SIF. */
#pragma once

#include "images/sources/source.h"
#include "images/store/store.h"

/* Writes to fd, which is an empty file. Afterwards the source's record describes that file. */
int convert_to_sif(struct source *source, const struct store *store, int fd, struct error *err);
