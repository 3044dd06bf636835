#include "launcher/planning/scheduler_commands.h"

#include <sched.h>

#include "launcher/schedulers/clients.h"
#include "launcher/view/view.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"
#include "runtime/state/scratch_layout.h"

#define TOP "/.berth/scheduler"
#define COMMANDS TOP "/bin"
#define PROXY TOP "/berth-proxy"
#define SOCKETS TOP "/sockets"
#define ORIGIN origin_of(ORIGIN_FEATURE, "the scheduler's commands")

/* A login shell's /etc/profile replaces PATH. */
static const char profile[] = "PATH=$PATH:" COMMANDS "\n";

/* A job that can queue another can leave any namespace, and one that makes an image has no need. */
static bool is_isolated(const struct request *request)
{
	return (request->options.namespaces & (CLONE_NEWNET | CLONE_NEWPID)) ||
	       words_contain(&request->options.mounts.no_mounts, TOP) ||
	       request->policy.workspace || request->policy.keeps_nothing;
}

void plan_scheduler_commands(const struct request *request, const struct allocation *allocation,
			     struct plan *plan)
{
	if (!allocation->scheduler || is_isolated(request) || view_holder(&plan->mounts, TOP))
		return;

	struct words names = scheduler_clients(allocation->scheduler);
	struct error err;

	if (!names.count)
		return;
	if (view_add_host(&plan->mounts,
			  (struct mount){ MOUNT_BIND, path_installed("libexec/berth/berth-proxy"),
					  PROXY, ORIGIN, .read_only = true },
			  &err) < 0) {
		say("the job goes without the scheduler's commands: %s; install berth again",
		    err.text);
		return;
	}
	list_add(&plan->mounts, { MOUNT_SCRATCH, SCRATCH_SOCKETS, SOCKETS, .origin = ORIGIN });
	list_each (name, &names)
		list_add(&plan->mounts,
			 { MOUNT_LINK, PROXY, path_join(COMMANDS, *name), .origin = ORIGIN });
	list_add(&plan->mounts, { MOUNT_FILE, profile, "/etc/profile.d/zz-berth-scheduler.sh",
				  ORIGIN, .size = strlen(profile), .needs_parent = true });
	list_add(&plan->more_path, COMMANDS);
}

bool plan_has_scheduler_commands(const struct plan *plan)
{
	return words_contain(&plan->more_path, COMMANDS);
}

bool plan_has_scheduler_command(const struct plan *plan, const char *name)
{
	const struct mount *link = view_holder(&plan->mounts, path_join(COMMANDS, name));

	return link && link->kind == MOUNT_LINK && equal(path_name(link->target), name);
}
