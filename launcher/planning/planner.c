#include "launcher/planning/planner.h"

#include <sys/param.h>

#include "runtime/base/path.h"
#include "runtime/base/text.h"
#include "runtime/plan/environment.h"

/* Apptainer leaves the limits to the scheduler. */
int planner_read_allocation(struct planner *planner, struct error *err)
{
	struct allocation *allocation = &planner->allocation;
	bool heeds_limits = !planner->request.rules;

	if (allocation_read(heeds_limits ? planner->config.cache : NULL,
			    planner->request.memory_bytes || planner->config.default_memory,
			    allocation, err) < 0)
		return -1;
	if (!heeds_limits) {
		allocation->memory_bytes = allocation->cpus = allocation->seconds =
			allocation->deadline = (struct limit){ 0 };
		allocation->ask_times = NULL;
	}
	return 0;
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

static int plan_view(struct planner *planner, struct error *err)
{
	if (planner->request.rules)
		return planner->request.rules->plan_view(planner, err);
	if (plan_user_mounts(planner, err) < 0 || plan_user_environment(planner, err) < 0)
		return -1;
	plan_interactive(planner);
	return 0;
}

/* Under the Apptainer names a throw-away root is what the user has asked for. */
static enum keeping keeping_for(const struct request *request, const struct config *config)
{
	if (request->no_keep || request->rules || request->preflight)
		return KEEP_NOTHING;
	return request->keep ? KEEP_ALL : config->keep_results ? KEEP_RESULTS : KEEP_NOTHING;
}

int planner_start(struct planner *planner, struct error *err)
{
	const struct request *request = &planner->request;
	struct plan *plan = &planner->plan;

	*plan = (struct plan){ .root.read_only = request->read_only,
			       .namespaces = request->namespaces,
			       .job_state = planner->job_state ? planner->job_state : -1,
			       .keeping = keeping_for(request, &planner->config),
			       .init_name = "berth-init",
			       .measure_memory = request->report,
			       .step = planner->allocation.step,
			       .preflight = request->preflight };
	planner->scripts = (struct job_scripts){ 0 };
	if (request->keep && request->no_keep)
		return fail(err, "--keep and --no-keep contradict each other; leave one out");
	/* First, so that the hooks load meanwhile. */
	if (plan_hooks(planner, err) < 0)
		return -1;
	plan_identity(planner);
	if (!request->outlook.no_system_mounts)
		plan_system_mounts(plan, !request->detach);
	if (plan_workdir(planner, err) < 0 || plan_limits(planner, err) < 0 ||
	    plan_layers(planner, err) < 0 || plan_view(planner, err) < 0 ||
	    plan_datasets(planner, err) < 0 || plan_device_choice(planner, err) < 0)
		return -1;
	if (!request->rules && plan_check_left_out(planner, err) < 0)
		return -1;
	plan_mpi_directories(planner);
	/* Directories such as /data may be just what the new image is to have. */
	if (!request->outlook.no_placeholders && !request->workspace)
		plan_placeholders(plan);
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

static int plan_process(struct planner *planner, struct error *err)
{
	const struct limit *cpus = &planner->plan.limits.cpus;

	if (planner->request.rules)
		return planner->request.rules->plan_process(planner, err);
	plan_inherited_environment(planner);
	if (cpus->value > 0)
		plan_thread_counts(planner, threads_for(planner), cpus->origin);
	plan_inner_mpirun(&planner->allocation, &planner->plan);
	environment_unset_matching(&planner->plan.environment, &planner->request.unset_env);
	plan_named_paths(planner);
	plan_time_zone(&planner->plan);
	planner->plan.adapts_locale = true;
	if (plan_command(planner, err) < 0)
		return -1;
	plan_uploaded_project(planner);
	return 0;
}

int planner_finish(struct planner *planner, struct error *err)
{
	const struct image *image = &planner->image;
	struct plan *plan = &planner->plan;

	plan->root.path = image->path;
	plan->root.is_file = image->is_file;
	plan->server = path_installed(MOUNT_HELPER);
	plan->root.file = image->fd;
	plan->root.offset = image->record.squashfs_offset;
	plan->root.user = json_text_at(image->record.config, "User");
	plan->root.home = record_variable(&image->record, "HOME");
	list_each (mount, &plan->mounts)
		planner->has_new_scripts |= text_matches(
			mount->target,
			"/.singularity.d /.singularity.d/env* /.singularity.d/runscript");
	plan->root.run_env_scripts = image->record.env_needs_shell || planner->has_new_scripts;
	if (plan_scratch(planner, err) < 0 || plan_process(planner, err) < 0)
		return -1;
	if (plan_devices(planner, err) < 0)
		return -1;
	if (!planner->request.rules)
		plan_unseen_arguments(planner);
	plan->unset_variables = planner->request.unset_env;
	environment_unset_matching(&plan->environment, &plan->unset_variables);
	return 0;
}
