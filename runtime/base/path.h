/* Paths as text. Nothing here follows a link, unless it says so. Results are lasting. */
#pragma once

#include <stdbool.h>

/* Absolute, without "//", "." or "..". A relative path starts at base. */
const char *path_normal(const char *base, const char *path);
/* The same from the current directory. */
const char *path_absolute(const char *path);
const char *path_join(const char *directory, const char *name);
const char *path_parent(const char *path);
const char *path_name(const char *path);

/* For normal paths: the rest of path below directory ("" for itself), or NULL if outside. */
const char *path_below(const char *path, const char *directory);

/* realpath(3); NULL with errno. */
const char *path_real(const char *path);
/* readlinkat(2); NULL with errno. */
const char *path_link(int directory, const char *path);
/* A name for an open descriptor, for calls that take none. */
const char *path_of_fd(int fd);
/* A file of this installation of berth, wherever it has been moved: "libexec/berth/..." */
const char *path_installed(const char *relative);
