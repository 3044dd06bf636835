/* What a person at a terminal or a desktop expects: a shell, its history, the display and the SSH
 * agent. */
#include "launcher/planning/planner.h"

#include <stdlib.h>

#include "launcher/planning/shell.h"
#include "launcher/view/view.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"
#include "runtime/plan/environment.h"

#define STATE ".local/state/berth"

static bool show(struct plan *plan, const char *path, bool read_only, const char *purpose)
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

static const char *in_home(const struct planner *planner, const char *relative)
{
	return planner->user.host_home ? path_join(planner->user.host_home, relative) : NULL;
}

/* A shell has them, and any job can ask by --env NAME. */
static const char *wanted(struct planner *planner, const char *name)
{
	const char *value = environment_get(&planner->plan.environment, name);

	return value || !planner->request.is_shell ? value : getenv_filled(name);
}

static void pass_on(struct plan *plan, const char *name, const char *value)
{
	environment_set(&plan->environment,
			(struct variable){ name, value, FROM_BERTH, origin_of(ORIGIN_HOST) });
}

static void plan_display(struct planner *planner)
{
	const char *display = wanted(planner, "DISPLAY"), *cookies = getenv_filled("XAUTHORITY");

	display = display || planner->request.clean_env ? display : getenv_filled("DISPLAY");
	if (!display)
		return;
	pass_on(&planner->plan, "DISPLAY", display);
	if (text_matches(display, ":* unix:*"))
		show(&planner->plan, "/tmp/.X11-unix", true, "the display");
	cookies = cookies ? cookies : in_home(planner, ".Xauthority");
	if (show(&planner->plan, cookies, true, "the display"))
		pass_on(&planner->plan, "XAUTHORITY", cookies);
}

/* The agent, and what ssh and git need beside it; but no key. */
static void plan_agent(struct planner *planner)
{
	static const char *const settings[] = { ".ssh/known_hosts", ".ssh/config", ".gitconfig" };
	const char *socket = wanted(planner, "SSH_AUTH_SOCK");

	if (show(&planner->plan, socket, false, "the SSH agent"))
		pass_on(&planner->plan, "SSH_AUTH_SOCK", socket);
	array_each (setting, settings)
		if (socket || planner->request.is_shell)
			show(&planner->plan, in_home(planner, *setting), setting != settings,
			     "for ssh and git");
}

/* A directory, as a shell replaces the file when it trims it. */
static const char *plan_history(struct planner *planner)
{
	const char *state = in_home(planner, STATE);

	if (state && !planner->request.dry_run)
		make_directories(AT_FDCWD, state, 0700);
	return show(&planner->plan, state, false, "the shell's history")
		       ? path_join(state, "history")
		       : "/dev/null";
}

void plan_interactive(struct planner *planner)
{
	plan_display(planner);
	plan_agent(planner);
	if (!planner->request.is_shell)
		return;
	planner->plan.is_shell = true;
	planner->plan.choices = shell_choices();
	shell_set_variables(&planner->plan.environment, planner->request.images.items[0],
			    plan_history(planner));
}
