/* Handles paths as text, without following links unless stated. Results are permanent. */
#pragma once

#include <stdbool.h>

/* Returns an absolute path without "//", "." or "..". A relative path starts at base. */
const char *path_normal(const char *base, const char *path);
/* Works like path_normal, with the current directory as the base. */
const char *path_absolute(const char *path);
const char *path_join(const char *directory, const char *name);
const char *path_parent(const char *path);
const char *path_name(const char *path);

/*
 * Returns the part of path below directory: "" if they are equal, and NULL if path is outside. Both
 * paths must be normalised.
 */
const char *path_below(const char *path, const char *directory);

/* Calls realpath(3). On failure returns NULL and sets errno. */
const char *path_real(const char *path);
/* Calls readlinkat(2). On failure returns NULL and sets errno. */
const char *path_link(int directory, const char *path);
/* Returns a path for an open descriptor, for system calls that accept only paths. */
const char *path_of_fd(int fd);
/* Returns the path of a file such as "libexec/berth/..." in this installation, even if it moved. */
const char *path_installed(const char *relative);
