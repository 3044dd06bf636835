/* Reads a dataset's entries from a directory. */
#pragma once

#include "images/datasets/batch.h"

/*
 * Passes the entries to handlers, sorted by name. A file is opened when it is first read, and the
 * read fails if the file has changed.
 */
int scan_directory(int directory, const struct item_handlers *handlers, struct error *err);
