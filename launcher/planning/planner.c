#include "launcher/planning/planner.h"

#include "launcher/datasets/datasets.h"
#include "runtime/base/path.h"

int planner_locate(struct planner *planner, struct error *err)
{
	planner->allocation = (struct allocation){ .local_rank = -1 };
	return slurm_read_allocation(&planner->allocation, err) < 0 ? -1
								    : plan_workdir(planner, err);
}

int planner_start(struct planner *planner, struct error *err)
{
	const struct request *request = &planner->request;
	struct plan *plan = &planner->plan;

	*plan = (struct plan){ .root.read_only = request->read_only,
			       .identity = planner->user.identity,
			       .namespaces = request->namespaces,
			       .measure_memory = request->report };
	plan_system_mounts(plan);
	if (planner_locate(planner, err) < 0 || plan_limits(planner, err) < 0 ||
	    plan_user_mounts(planner, err) < 0 || plan_user_environment(planner, err) < 0 ||
	    datasets_plan(planner->config.datasets, &request->datasets, plan, &planner->datasets,
			  err) < 0 ||
	    plan_device_choice(planner, err) < 0)
		return -1;
	plan_stand_ins(plan);
	return 0;
}

int planner_finish(struct planner *planner, struct error *err)
{
	const struct image *image = &planner->image;
	struct plan *plan = &planner->plan;

	plan->root.path = image->path;
	plan->root.server = image->is_file ? path_installed("libexec/berth/berth-mount") : NULL;
	plan->root.file = image->fd;
	plan->root.offset = image->record.squashfs_offset;
	plan->root.run_env_scripts = image->record.env_needs_shell;
	plan_inherited_environment(planner);
	if (plan_scratch(planner, err) < 0 || plan_command(planner, err) < 0)
		return -1;
	return plan_devices(planner, err);
}
