#include "runtime/command/launch.h"

#include "runtime/base/file.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/command/app.h"
#include "runtime/command/command.h"
#include "runtime/command/entrypoint.h"
#include "runtime/command/env_scripts.h"
#include "runtime/command/locale.h"
#include "runtime/command/script.h"
#include "runtime/command/start_directory.h"
#include "runtime/emulation/emulator.h"
#include "runtime/host/privileges.h"
#include "runtime/plan/environment.h"
#include "runtime/state/job_state.h"

static int find_user(struct launch *launch, struct image_user *user, struct error *err)
{
	const char *name = launch->plan->identity.image_user;

	*user = (struct image_user){ 0 };
	if (!name)
		return 0;

	auto_close int root = open("/", O_PATH | O_CLOEXEC);

	if (image_user_find(root, name, user, err) < 0)
		return -1;
	if (!environment_get(&launch->environment, "HOME"))
		environment_set(&launch->environment,
				(struct variable){ "HOME", user->home, FROM_FLAG,
						   origin_of(ORIGIN_IMAGE) });
	return 0;
}

static void extend_path(const struct plan *plan, struct environment *environment)
{
	list_each (directory, &plan->more_path) {
		const char *path = environment_get(environment, "PATH");

		environment_put(
			environment,
			format("PATH=%s%s%s", path ? path : "", path ? ":" : "", *directory),
			FROM_FLAG, origin_of(ORIGIN_DEVICE_HOOK));
	}
}

static int finish_environment(const struct plan *plan, struct environment *environment,
			      struct error *err)
{
	if (env_scripts_run(plan, environment, err) < 0)
		return -1;
	environment_unset_matching(environment, &plan->unset_variables);
	extend_path(plan, environment);
	if (plan->adapts_locale)
		locale_adapt(environment);
	return 0;
}

/* A script that cannot be repaired causes only a warning, because the job may never run it. */
static void repair_scripts(const struct words *paths)
{
	struct error err;

	list_each (path, paths)
		if (script_repair(*path, &err) < 0)
			say_error("%s", err.text);
}

static void print_hints(const struct path_hints *hints)
{
	list_each (hint, hints)
		if (!file_exists(AT_FDCWD, hint->path))
			say("%s", hint->text);
}

/* This needs our capabilities, because repairing a script takes a mount. Returns an exit status. */
static int prepare(struct launch *launch, struct command *command, struct error *err)
{
	const struct plan *plan = launch->plan;
	struct environment *environment = &launch->environment;
	const struct words *chosen = plan->choices.count
					     ? command_choose(&plan->choices, environment, err)
					     : &plan->command;

	if (!chosen)
		return STATUS_NOT_FOUND;

	struct words words = *chosen;

	if (script_mount_frozen(&plan->frozen_script, err) < 0)
		return STATUS_FAILED;
	repair_scripts(&plan->scripts_to_repair);
	if (!launch->omits_hints)
		print_hints(&plan->hints);
	if (start_directory_enter(plan, environment, &words, err) < 0 ||
	    entrypoint_prepend(&plan->entrypoint, environment, &words, err) < 0)
		return STATUS_FAILED;
	return command_prepare(&words, environment, command, err) < 0 ? command->failure_status : 0;
}

static int drop_privileges(const struct launch *launch, const struct image_user *user,
			   struct error *err)
{
	const struct emulated_root root = { launch->own_mounts,
					    launch->plan->root.moves_used_directories };

	if (launch->plan->identity.as_root)
		return emulator_start(user, &root, err);
	return launch->emulates_for_overlay ? emulator_start_for_overlay(err)
					    : privileges_drop(false, err);
}

int launch_command(struct launch *launch, struct error *err)
{
	const struct plan *plan = launch->plan;
	struct image_user user;
	struct command command;

	/* From a preflight, STATUS_FAILED would only say that this host cannot check the job. */
	if (app_check(plan, err) < 0)
		return plan->preflight ? STATUS_CANNOT_RUN : STATUS_FAILED;
	if (find_user(launch, &user, err) < 0 ||
	    finish_environment(plan, &launch->environment, err) < 0)
		return STATUS_FAILED;

	int status = prepare(launch, &command, err);

	if (status != 0 || plan->preflight)
		return status;
	if (drop_privileges(launch, &user, err) < 0 || launch->before_exec(launch, err) < 0)
		return STATUS_FAILED;
	sigprocmask(SIG_SETMASK, &launch->signal_mask, NULL);
	job_state_add_ready(plan->job_state, environment_export(&launch->environment));
	command_execute(&command, &launch->environment, err);
	job_state_add(plan->job_state, "ready", "");
	return command.failure_status;
}
