/* Plans the job's home: the real one, or a throw-away one with the config's home_paths in it. */
#pragma once

#include "launcher/request/job_options.h"
#include "launcher/request/user.h"
#include "runtime/base/error.h"

/* The plan must have its other binds, as one of them may contain the home. */
int plan_home(const struct mount_options *asked, const struct user *user,
	      const struct words *home_paths, bool may_create_directories, struct plan *plan,
	      struct error *err);
