/* Finds the copy that this node has of a SIF or a pack. */
#pragma once

#include "images/index/request.h"
#include "images/io/local_copy.h"
#include "images/squashfs/parts.h"

/* Returns whether only an administrator can have put files in the directory. */
bool shared_cache_is_trusted(int directory);
/* Opens an administrator's copy, if nobody else can have written it. Otherwise returns -1. */
int shared_copy_open(const char *shared_cache, const char *identity);
/* Opens the user's own copy, which stays locked against eviction until the process ends. */
int own_copy_open(const char *cache, const char *identity);

struct file_copy {
	struct local_copy *pages; /* NULL if there is no copy */
	bool is_own;		  /* so it can be filled */
};

struct file_copy file_copy_find(const struct image_request *request, int fd, const char *identity);
/* Returns a finder of the copies of an image's lower parts. */
struct copy_finder file_copy_finder(const struct image_request *request);
