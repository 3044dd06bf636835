/* Looks up the user of a Dockerfile's USER in the /etc/passwd and /etc/group of the job's root. */
#pragma once

#include <stdint.h>

#include "runtime/base/error.h"
#include "runtime/base/memory.h"

struct group_ids LIST_OF(uint32_t);

struct image_user {
	uint32_t uid, gid;
	struct group_ids groups; /* the first is gid */
	const char *home;
};

/*
 * The text is USER[:GROUP], with names or numbers. A number needs no entry in the files, and then
 * has the group 0 and the home "/". Naming a group leaves out the user's other groups.
 */
int image_user_find(int root, const char *text, struct image_user *user, struct error *err);
