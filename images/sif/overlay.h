/* Adds an ext3 overlay to a SIF, in place. The SIF is unchanged until all the data is there. */
#pragma once

#include "runtime/base/error.h"

/* Opens and locks the SIF. Fails if it has an overlay already, or is signed. */
int sif_open_for_overlay(const char *path, struct error *err);
int sif_add_overlay(int fd, int overlay, bool is_sparse, struct error *err);
