/* The process that serves a squashfs root through FUSE, from outside the job's namespaces. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/plan.h"

struct image_server {
	pid_t pid;
	int socket; /* carries the FUSE descriptor to it */
};

/* Before the namespaces are made, so that it loads meanwhile. */
int image_server_start(const struct plan *plan, struct image_server *server, struct error *err);
/* From inside them. Keeps no FUSE descriptor: with one, the job would hang if the server died. */
int image_server_mount(const struct plan *plan, struct image_server *server, const char *target,
		       struct error *err);
void image_server_stop(struct image_server *server);
