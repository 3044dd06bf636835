/* Mounts the licences, tickets and model caches that well-known environment variables name. */
#pragma once

#include "launcher/storage/servers.h"
#include "runtime/plan/plan.h"

/* configured is the config's path_variables. The plan must have its whole environment. */
void plan_named_paths(const struct words *configured, const struct words *left_out,
		      bool may_create_directories, struct servers *servers, struct plan *plan);
