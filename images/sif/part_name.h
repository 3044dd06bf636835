/* A part of a derived image is named after its contents. berth-images(7) says how. */
#pragma once

#include "runtime/base/error.h"

/* file_digest is what the file's SHA-256 should be, or NULL. It is used if the file is hashed. */
int part_name(int fd, const char *file_digest, const char **name, struct error *err);
/* Reads the whole file, and fails unless it is the part with this name. */
int part_check(int fd, const char *name, struct error *err);
int part_check_file(const char *path, const char *name, struct error *err);
