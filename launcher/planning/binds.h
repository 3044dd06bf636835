/* Plans the binds from --bind and the config, and the link to the working directory. */
#pragma once

#include "launcher/request/config.h"
#include "launcher/storage/servers.h"

/* The source stays as it was typed, unless a pod has the node's path in another place. */
int parse_bind(const char *spec, struct origin origin, struct mount *mount, struct error *err);
int plan_bind_options(const struct words *specs, struct mounts *mounts, struct error *err);
/* One config serves nodes that differ, so a source that does not exist is skipped. */
int plan_configured_binds(const struct settings *binds, const struct words *left_out,
			  struct servers *servers, struct mounts *mounts, struct error *err);
int parse_configured_bind(const struct setting *bind, struct mount *mount, struct error *err);
/* Warns that the bind's server is down, and mounts an unreadable directory in its place. */
void plan_dead_bind(const struct mount *bind, const char *outage, struct mounts *mounts);
/* Scripts may name the working directory through a symlink, such as ~/scratch. This gives the job
 * that symlink. */
void plan_workdir_alias(const char *typed, const char *workdir, struct plan *plan);
/* Fails if --no-mount names a mount that is still there, because it cannot be left out. */
int check_left_out(const struct words *left_out, const struct mounts *mounts, struct error *err);
