/* The process that serves a squashfs root and the packs through FUSE, from outside the job. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/plan/plan.h"

/* The mount has a numbered directory for each pack. This directory holds the root. */
#define SERVED_ROOT "0"

struct image_server {
	pid_t pid;
	int socket; /* carries the status file and the FUSE descriptor to the server */
};

static inline bool image_server_is_needed(const struct plan *plan)
{
	return plan->root.is_file || plan->packs.count;
}

/* Call this before creating the namespaces, so that the server loads in the meantime. */
int image_server_start(const struct plan *plan, struct image_server *server, struct error *err);
/*
 * Call this inside the namespaces. It keeps no FUSE descriptor, because the job would then hang if
 * the server died. scratch is the job's directory, or -1 if there is no job.
 */
int image_server_mount(const struct plan *plan, struct image_server *server, int scratch,
		       const char *target, struct error *err);
/* Only makes the FUSE mount, and returns its descriptor. Failures are reported in errno. */
int image_server_attach(const struct identity *identity, const char *target);
/*
 * Returns why a read by the job failed, or NULL. Any rank may call this, after the job and before
 * image_server_stop. was_reaped means that the server was this process's child and is known to be
 * dead.
 */
const char *image_server_failure(int scratch, bool was_reaped);
/* Tells the server that the root is not an overlay. */
void image_server_note_no_overlay(int scratch);
/* Call this once the mount has ended. It waits briefly if the server has a profile to save. */
void image_server_await_profile(const struct image_server *server, int scratch);
/* Kills the server, and its helpers too. */
void image_server_stop(struct image_server *server);
