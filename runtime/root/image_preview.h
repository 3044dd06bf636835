/* Gives the planner's hooks access to the image's files before the job starts. */
#pragma once

#include "runtime/root/image_server.h"

struct image_preview {
	const char *path; /* the image's root, valid in any of the user's processes on this node */
	int root;
	struct image_server server;
};

/* Fails only if the image is a file and the host refuses FUSE. */
int image_preview_open(const struct plan *plan, struct image_preview *preview, struct error *err);
void image_preview_close(struct image_preview *preview);
