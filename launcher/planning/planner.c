#include "launcher/planning/planner.h"

#include "runtime/base/path.h"
#include <sys/param.h>

int planner_read_allocation(struct planner *planner, struct error *err)
{
	return allocation_read(planner->config.cache,
			       planner->request.memory_bytes || planner->config.default_memory,
			       &planner->allocation, err);
}

static void plan_identity(struct planner *planner)
{
	const struct request *request = &planner->request;
	struct identity *identity = &planner->plan.identity;

	*identity = planner->user.identity;
	identity->home = request->outlook.home ? request->outlook.home : identity->home;
	identity->as_root = request->as_root;
	if (request->as_root)
		identity->user = identity->group = "root";
}

int planner_start(struct planner *planner, struct error *err)
{
	const struct request *request = &planner->request;
	struct plan *plan = &planner->plan;

	*plan = (struct plan){ .root.read_only = request->read_only,
			       .namespaces = request->namespaces,
			       .posting = planner->posting ? planner->posting : -1,
			       .measure_memory = request->report,
			       .step = planner->allocation.step,
			       .rehearsal = request->rehearsal };
	plan_identity(planner);
	plan_system_mounts(plan, !request->detach);
	if (plan_workdir(planner, err) < 0 || plan_limits(planner, err) < 0 ||
	    plan_layers(planner, err) < 0 || plan_user_mounts(planner, err) < 0 ||
	    plan_user_environment(planner, err) < 0 || plan_datasets(planner, err) < 0 ||
	    plan_device_choice(planner, err) < 0)
		return -1;
	plan_interactive(planner);
	plan_mpi_directories(planner);
	/* Directories such as /data may be just what the new image is to have. */
	if (!request->outlook.no_stand_ins && !request->workspace)
		plan_stand_ins(plan);
	return 0;
}

static unsigned threads_for(const struct planner *planner)
{
	const struct allocation *allocation = &planner->allocation;
	unsigned own = (unsigned)planner->plan.limits.cpus.value;

	if (planner->request.cpus || allocation->cpus_are_per_rank || !allocation->step.name)
		return own;
	return MIN(own, MAX((unsigned)allocation->cpus.value / allocation->step.ranks, 1));
}

int planner_finish(struct planner *planner, struct error *err)
{
	const struct image *image = &planner->image;
	struct plan *plan = &planner->plan;

	plan->root.path = image->path;
	plan->root.is_file = image->is_file;
	plan->server = path_installed("libexec/berth/berth-mount");
	plan->root.file = image->fd;
	plan->root.offset = image->record.squashfs_offset;
	plan->root.run_env_scripts |= image->record.env_needs_shell;
	plan_inherited_environment(planner);
	if (plan->limits.cpus.value > 0)
		plan_thread_counts(planner, threads_for(planner), plan->limits.cpus.origin);
	if (plan_scratch(planner, err) < 0 || plan_command(planner, err) < 0)
		return -1;
	return plan_devices(planner, err);
}
