/* Lists the entries of a directory. Failures are reported in errno. */
#pragma once

#include <dirent.h>
#include <fcntl.h>

#include "runtime/base/memory.h"

#define O_LIST (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

DIR *directory_open(int directory, const char *path);
/* Fails if the last component of path is a symbolic link. */
DIR *directory_open_nofollow(int directory, const char *path);
/* Skips "." and "..", and fills in d_type where the file system does not. */
struct dirent *directory_next(DIR *listing);
/* Returns the names of the entries in sorted order. */
int directory_names(int directory, const char *path, struct words *names);
