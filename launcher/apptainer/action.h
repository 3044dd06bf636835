/* Reads the flags of an action: Apptainer's exec, run, shell, test or instance start. */
#pragma once

#include "launcher/apptainer/binds.h"
#include "launcher/apptainer/flags.h"
#include "launcher/request/request.h"

struct action {
	const struct invocation *invocation;
	bool contain, clean_env, no_eval;
	const char *home_source; /* on the host */
	bool home_is_given;
	struct binds binds;
};

/* Fills in the action, and all of the request except its image and its command. */
int action_from_flags(const struct invocation *invocation, struct action *action,
		      struct request *request, struct error *err);
/* Returns the directory of --cwd or --pwd, or NULL. */
const char *action_chosen_directory(const struct action *action);
/* Returns the device kinds that --nv and --rocm ask for, or NULL. A build takes these flags too. */
const char *apptainer_device_kinds(const struct invocation *invocation);
