/* The process that serves a squashfs root and the packs through FUSE, from outside the job. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/plan/plan.h"

/* The mount has a directory for each pack, named by its number. This one is the root's. */
#define SERVED_ROOT "0"

struct image_server {
	pid_t pid;
	int socket; /* carries the status file and the FUSE descriptor to it */
};

static inline bool image_server_is_needed(const struct plan *plan)
{
	return plan->root.is_file || plan->packs.count;
}

/* Before the namespaces are made, so that it loads meanwhile. */
int image_server_start(const struct plan *plan, struct image_server *server, struct error *err);
/*
 * From inside them. Keeps no FUSE descriptor: with one, the job would hang if the server died.
 * scratch is the job's directory, or -1 if there is no job.
 */
int image_server_mount(const struct plan *plan, struct image_server *server, int scratch,
		       const char *target, struct error *err);
/* The mount alone. Returns its descriptor; failure is in errno. */
int image_server_attach(const struct identity *identity, const char *target);
/*
 * After the job and before image_server_stop: why a read by the job has failed, or NULL. It works
 * for any rank. was_reaped says that the server was this process's child, and is known to be dead.
 */
const char *image_server_failure(int scratch, bool was_reaped);
void image_server_stop(struct image_server *server);
