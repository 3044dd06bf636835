/* Adds to the plan's mounts, and answers questions about what a job will see of the host. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/plan/plan.h"

/* Replaces any mount that has the same target. */
void view_add(struct mounts *mounts, struct mount mount);
/* Also removes the mounts below target. */
void view_remove(struct mounts *mounts, const char *target);
/* Adds a host path. This resolves its links, triggers any automount, and sets is_file. */
int view_add_host(struct mounts *mounts, struct mount mount, struct error *err);

/* Only mount's target, origin and source are used. The source is a directory in the squashfs. */
void view_add_pack(struct plan *plan, struct pack pack, struct mount mount);

/* Returns the innermost mount or link that contains a path in the job, or NULL if there is none. */
const struct mount *view_holder(const struct mounts *mounts, const char *path);
/* Whether anything is mounted on path or below it. */
bool view_holds_mounts(const struct mounts *mounts, const char *path);
/* Translates a path in the job to the host. Returns NULL unless a bind provides the path. */
const char *view_on_host(const struct mounts *mounts, const char *path);
/* Resolves path as the job would. Returns the path at which that leaves the host's directories, or
 * NULL if it never does. */
const char *view_unseen(const struct mounts *mounts, const char *path);

/* Returns the --bind option for source and target, quoted for a shell. target may be NULL. */
const char *view_bind_option(const char *source, const char *target);

/* Whether path is, or is inside, a directory of the image's software or of the kernel. */
bool is_system_path(const char *path);
bool would_hide_image(const char *directory);
/* Where a pod has the node's path, if that would hide the files of the pod's own image. */
const char *view_node_path_in_pod(const char *path);
/* Returns the working directory in the job: the host's path, unless that would hide the image. */
const char *view_workdir_target(const char *workdir);
