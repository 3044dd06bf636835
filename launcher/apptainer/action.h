/* A job by Apptainer's rules: what its flags come to, and the stations that apply that. */
#pragma once

#include "launcher/apptainer/binds.h"
#include "launcher/planning/planner.h"

struct action {
	const struct invocation *invocation;
	bool contain, clean_env, no_eval;
	const char *home_source; /* on the host */
	bool home_is_given;
	struct binds binds;
};

static inline const struct action *action_of(const struct planner *planner)
{
	return planner->request.rules->context;
}

/* By --cwd or --pwd; or NULL. */
static inline const char *action_chosen_directory(const struct action *action)
{
	return flag_value(action->invocation,
			  flag_value(action->invocation, "cwd") ? "cwd" : "pwd");
}

/* For struct rules. */
int action_plan_view(struct planner *planner, struct error *err);
int action_plan_process(struct planner *planner, struct error *err);
int action_conclude(const struct planner *planner, const struct outcome *outcome,
		    const struct error *failure);
int action_announce(const struct planner *planner, pid_t pid);

/* A job's variables as they are made, and the script for those that only a shell in the job can
 * work out. */
struct variables {
	struct environment *environment;
	bool needs_shell; /* the image's are not known yet */
	struct words late_lines;
	const char *late_script;
};

/* The host's; and, once the image's are in, Apptainer's own and the user's. */
void variables_from_host(const struct action *action, struct environment *environment);
void variables_from_image(const struct image_record *image, struct environment *environment);
void variables_of_apptainer(const struct action *action, const char *image,
			    struct environment *environment);
int variables_from_user(const struct action *action, struct variables *variables,
			struct error *err);

/* NAME=VALUE for each of the host's APPTAINERENV_NAME and SINGULARITYENV_NAME; the later wins. */
struct words variables_with_prefixes(void);

/* Fills in command, and choices where the image decides. */
void action_choose_command(const struct action *action, const struct image_record *image,
			   const struct words *arguments, struct words *command,
			   struct commands *choices);
