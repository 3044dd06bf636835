/* Plans the job's environment variables. */
#pragma once

#include "launcher/request/config.h"
#include "launcher/request/job_options.h"
#include "launcher/schedulers/allocation.h"

/* Sets the variables of the config, of --env-file and of --env. This needs no image. */
int plan_user_environment(const struct environment_options *asked,
			  const struct settings *configured, struct environment *environment,
			  struct error *err);
/* Adds the variables of the host, of the image and of berth. The plan must have its mounts. */
void plan_inherited_environment(const struct environment_options *asked,
				const struct words *image_env, const struct allocation *allocation,
				const char *workdir, struct plan *plan);
