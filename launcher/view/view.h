/* The plan's mounts: adding to them, and asking what a job will see of the host. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/plan/plan.h"

/* It replaces one with the same target. */
void view_add(struct mounts *mounts, struct mount mount);
/* With all that is below it. */
void view_remove(struct mounts *mounts, const char *target);
/* For a host path: follows its links, which also triggers an automount, and sets is_file. */
int view_add_host(struct mounts *mounts, struct mount mount, struct error *err);

/* Of mount it takes the target, the origin, and the source: a directory in the squashfs. */
void view_add_pack(struct plan *plan, struct pack pack, struct mount mount);

/* The innermost mount or link that holds a path of the job's; NULL if only the image does. */
const struct mount *view_holder(const struct mounts *mounts, const char *path);
/* Whether anything is mounted on path or below it. */
bool view_holds_mounts(const struct mounts *mounts, const char *path);
/* Where a path of the job's is on the host; NULL unless a bind shows it. */
const char *view_on_host(const struct mounts *mounts, const char *path);
/* Follows path as the job would. Returns where it leaves the host's directories, or NULL if it
 * never does. */
const char *view_unseen(const struct mounts *mounts, const char *path);

/* The option that shows source at target, as it is typed in a shell. target may be NULL. */
const char *view_bind_option(const char *source, const char *target);

/* A directory whose contents are the image's own software or the kernel's, or one inside it. */
bool is_system_path(const char *path);
bool would_hide_image(const char *directory);
/* Returns where the job has its working directory: at the host's path, unless that hides the image.
 */
const char *view_workdir_target(const char *workdir);
