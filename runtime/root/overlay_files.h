/*
 * The processes that serve the plan's ext3 overlays through FUSE, from outside the job. Each is a
 * berth-overlay, and ends with its mount.
 */
#pragma once

#include "runtime/base/error.h"
#include "runtime/plan/plan.h"

struct overlay_server {
	const struct overlay *overlay;
	pid_t pid;
	int socket;
};

struct overlay_servers LIST_OF(struct overlay_server);

/* Returns where an ext3 overlay is mounted, given the directory in which the packs are. */
const char *overlay_file_mount_point(const struct overlay *overlay, const char *served);

/* Call this before creating the namespaces. */
int overlay_servers_start(const struct plan *plan, struct overlay_servers *servers,
			  struct error *err);
/* Call this inside the namespaces. */
int overlay_servers_mount(const struct plan *plan, const struct overlay_servers *servers,
			  const char *served, struct error *err);
/* Call this after the job. It adds a message for each overlay that the job could not read. */
void overlay_servers_add_failures(const struct overlay_servers *servers, struct words *failures);
void overlay_servers_stop(struct overlay_servers *servers);
