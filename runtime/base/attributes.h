/* The extended attributes of files. Failures are reported in errno. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* owner.h describes these two. */
#define OWNER_ATTRIBUTE "user.berth.owner"
#define OWNER_EXCEPTIONS_ATTRIBUTE "user.berth.owner-exceptions"
/* This holds a time of writing for which an overlay file's inode has no room. */
#define TIME_ATTRIBUTE "user.berth.time"

struct attribute_path {
	char text[PATH_MAX + 32];
};

/*
 * The calls for attributes take no directory, and refuse a descriptor that was opened with O_PATH,
 * so they need a path. The name "" means the descriptor itself.
 */
struct attribute_path attribute_path(int directory, const char *name);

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
bool attributes_exist(int fd, attribute_filter *is_wanted);
/* Returns a text that changes with the user's attributes, and is empty if there are none. */
const char *attributes_describe(int fd);
