#include "launcher/planning/interactive.h"

#include <stdlib.h>

#include "launcher/planning/shell.h"
#include "launcher/view/view.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"
#include "runtime/plan/environment.h"

#define STATE ".local/state/berth"

static bool mount_path(struct plan *plan, const char *path, bool read_only, const char *purpose)
{
	const char *unseen =
		path && *path == '/' ? view_unseen(&plan->mounts, path_normal("/", path)) : NULL;
	struct error ignored;

	if (!unseen)
		return path && *path == '/';
	return view_add_host(&plan->mounts,
			     (struct mount){ MOUNT_BIND, path, unseen,
					     origin_of(ORIGIN_FEATURE, purpose),
					     .read_only = read_only, .writable_parents = true },
			     &ignored) == 0;
}

static const char *in_home(const struct user *user, const char *relative)
{
	return user->host_home ? path_join(user->host_home, relative) : NULL;
}

/* Any job can ask for the variable with --env NAME. */
static const char *wanted(const struct plan *plan, const char *name, bool by_default)
{
	const char *value = environment_get(&plan->environment, name);

	return value || !by_default ? value : getenv_filled(name);
}

static void pass_on(struct plan *plan, const char *name, const char *value)
{
	environment_set(&plan->environment,
			(struct variable){ name, value, FROM_BERTH, origin_of(ORIGIN_HOST) });
}

static void plan_display(const struct user *user, bool by_default, struct plan *plan)
{
	const char *display = wanted(plan, "DISPLAY", by_default),
		   *cookies = getenv_filled("XAUTHORITY");

	if (!display)
		return;
	pass_on(plan, "DISPLAY", display);
	if (text_matches(display, ":* unix:*"))
		mount_path(plan, "/tmp/.X11-unix", true, "the display");
	cookies = cookies ? cookies : in_home(user, ".Xauthority");
	if (mount_path(plan, cookies, true, "the display"))
		pass_on(plan, "XAUTHORITY", cookies);
}

/* Mounts the agent's socket and the settings of ssh and git, but no private key. */
static void plan_agent(const struct user *user, bool is_shell, struct plan *plan)
{
	static const char *const settings[] = { ".ssh/known_hosts", ".ssh/config", ".gitconfig" };
	const char *socket = wanted(plan, "SSH_AUTH_SOCK", is_shell);

	if (mount_path(plan, socket, false, "the SSH agent"))
		pass_on(plan, "SSH_AUTH_SOCK", socket);
	array_each (setting, settings)
		if (socket || is_shell)
			mount_path(plan, in_home(user, *setting), setting != settings,
				   "for ssh and git");
}

/* The whole directory is mounted, because a shell replaces the history file when it trims it. */
static const char *plan_history(const struct user *user, bool dry_run, struct plan *plan)
{
	const char *state = in_home(user, STATE);

	if (state && !dry_run)
		make_directories(AT_FDCWD, state, 0700);
	return mount_path(plan, state, false, "the shell's history") ? path_join(state, "history")
								     : "/dev/null";
}

void plan_display_and_agent(const struct user *user, bool is_shell, bool clean_env,
			    struct plan *plan)
{
	plan_display(user, is_shell || !clean_env, plan);
	plan_agent(user, is_shell, plan);
}

void plan_shell(const struct user *user, const char *image, bool dry_run, struct plan *plan)
{
	plan->is_shell = true;
	plan->choices = shell_choices();
	shell_set_variables(&plan->environment, image, plan_history(user, dry_run, plan));
}
