/*
 * The parts below a library's derived images. Each is stored once, and is a hard link if it is also
 * an image, so that removing that image breaks nothing.
 */
#pragma once

#include "runtime/base/error.h"

/*
 * Returns a descriptor that holds the lock, or -1 with errno. Whoever adds parts holds LOCK_SH
 * until a record names them, and whoever removes parts holds LOCK_EX.
 */
int library_parts_lock(const char *library, int kind);
/* Returns the same descriptor without the lock. */
int library_parts_open_lock(const char *library);

/* Gives the library the part that is at source, which is a file or a link to another library's. */
int library_parts_add(const char *library, const char *name, const char *source, struct error *err);
/* If source, an intact image of the library, is also a part that is damaged, it replaces that. */
int library_parts_mend(const char *library, const char *source, const char *file_digest,
		       struct error *err);

/* Adds a library's file as a hard link, or else as a symbolic link or a copy. */
int library_link_file(const char *library, const char *source, const char *path, struct error *err);
/* Copies a file into the library, where it appears whole or not at all. */
int library_copy_file(const char *library, const char *source, const char *path, struct error *err);
