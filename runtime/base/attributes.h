/* The extended attributes of open files. Failures are reported in errno. */
#pragma once

#include <stdbool.h>

typedef bool attribute_filter(const char *name);

/* The attributes of overlayfs and fuse-overlayfs describe the mount that wrote them. */
bool attribute_is_the_files_own(const char *name);
/* This also leaves out those that record owners. */
bool attribute_is_the_users(const char *name);

/*
 * Without a filter, all are wanted. Only a lack of room is a failure, because a label of the host's
 * security module is not ours to set.
 */
int attributes_copy(int from, int to, attribute_filter *is_wanted);
/* Removes from the file those that pass the filter and that the model lacks. */
int attributes_remove_others(int model, int file, attribute_filter *is_wanted);
/* Returns a text that changes with the user's attributes, and is empty if there are none. */
const char *attributes_describe(int fd);
