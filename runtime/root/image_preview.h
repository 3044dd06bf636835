/* A look into the image before the job starts, for the planner's hooks. */
#pragma once

#include "runtime/root/image_server.h"

struct image_preview {
	const char *path; /* the image's root, for any process of the user's on this node */
	int root;
	struct image_server server;
};

/* Fails only for an image that is a file, where FUSE is refused. */
int image_preview_open(const struct plan *plan, struct image_preview *preview, struct error *err);
void image_preview_close(struct image_preview *preview);
