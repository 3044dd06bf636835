#include "launcher/planning/planner.h"

#include <sched.h>

#include "launcher/image/image.h"
#include "launcher/planning/device_choice.h"
#include "launcher/planning/injection.h"
#include "launcher/planning/limits.h"
#include "launcher/planning/overlays.h"
#include "launcher/planning/scratch_directory.h"
#include "launcher/planning/system_mounts.h"
#include "launcher/view/view.h"
#include "runtime/base/path.h"
#include "runtime/base/sandbox_owners.h"
#include "runtime/base/server_status.h"
#include "runtime/base/text.h"
#include "runtime/plan/environment.h"

static bool uses_fuse(const struct plan_inputs *inputs)
{
	return !inputs->refused.fuse && fuse_is_available();
}

static struct personality_inputs for_personality(const struct plan_inputs *inputs,
						 struct planned_job *job)
{
	return (struct personality_inputs){
		.request = inputs->request,
		.context = inputs->context,
		.use_fuse = uses_fuse(inputs),
		.project = &job->project,
		.servers = &job->servers,
		.settings = inputs->personality->settings,
	};
}

static struct device_request for_devices(const struct plan_inputs *inputs, const char *workdir)
{
	const struct request *request = inputs->request;

	return (struct device_request){
		.options = &request->options.devices,
		.policy = &request->policy.devices,
		.context = inputs->context,
		.workdir = workdir,
		.job_id = inputs->job_id,
		.dry_run = request->options.dry_run,
	};
}

static struct dataset_request for_datasets(const struct plan_inputs *inputs)
{
	const struct request *request = inputs->request;

	return (struct dataset_request){
		.names = request->options.datasets,
		.pinned = request->pins.datasets,
		.left_out = &request->options.mounts.no_mounts,
		.only_named = request->policy.view.only_named_datasets,
		.stage = request->options.stage,
		.dry_run = request->options.dry_run,
		.use_fuse = uses_fuse(inputs),
		.use_cache = !request->policy.avoids_node_cache,
	};
}

static struct identity identity_for(const struct request *request, const struct user *user)
{
	struct identity identity = user->identity;

	identity.home = request->policy.view.home ? request->policy.view.home : identity.home;
	identity.as_root = request->options.root.as_root;
	if (identity.as_root) {
		identity.user = identity.group = "root";
		identity.image_user = request->policy.image_user;
	}
	return identity;
}

static enum keeping keeping_for(const struct request *request, const struct config *config)
{
	const struct result_options *asked = &request->options.results;

	if (asked->no_keep || request->policy.keeps_nothing)
		return KEEP_NOTHING;
	return asked->keep ? KEEP_ALL : config->keep_results ? KEEP_RESULTS : KEEP_NOTHING;
}

/* Returns the parts of a plan that follow directly from the inputs. */
static struct plan first_plan(const struct plan_inputs *inputs, const char *workdir)
{
	const struct request *request = inputs->request;
	const struct job_options *options = &request->options;
	const char *directory = request->policy.view.directory;

	return (struct plan){
		.root.read_only = options->root.read_only,
		.root.moves_used_directories = request->policy.moves_used_directories,
		.keeping = keeping_for(request, &inputs->context->config),
		.directory = directory ? directory : view_workdir_target(workdir),
		.init_name = "berth-init",
		.identity = identity_for(request, &inputs->context->user),
		.namespaces = options->namespaces & ~(inputs->refused.new_proc ? CLONE_NEWPID : 0),
		.step = inputs->context->allocation.step,
		.job_state = inputs->job_id ? inputs->job_state : -1,
		.measure_memory = options->results.report,
		.preflight = request->policy.stops_before_exec,
	};
}

static int plan_root(const struct plan_inputs *inputs, struct plan *plan, struct error *err)
{
	const struct request *request = inputs->request;

	if (!request->policy.view.no_system_mounts)
		plan_system_mounts(!request->detach.is_detached, plan);
	if (plan_overlays(request, &inputs->context->config, uses_fuse(inputs), plan, err) < 0)
		return -1;
	if (request->policy.workspace)
		plan_workspace(request->policy.workspace, plan);
	return 0;
}

int planner_start(const struct plan_inputs *inputs, struct planned_job *job, struct error *err)
{
	const struct request *request = inputs->request;
	const struct job_options *options = &request->options;
	const struct context *context = inputs->context;
	const struct personality *personality = inputs->personality;
	const char *workdir;

	*job = (struct planned_job){ request, context, inputs->job_id, .image.fd = -1 };
	if (options->results.keep && options->results.no_keep)
		return fail(err, "--keep and --no-keep contradict each other; leave one out");
	if (!(workdir = project_find_workdir(options->mounts.workdir, err)))
		return -1;
	job->project = (struct project){ workdir, !request->policy.view.no_workdir,
					 .command = request->command };
	job->plan = first_plan(inputs, workdir);

	const struct personality_inputs in = for_personality(inputs, job);
	const struct dataset_request datasets = for_datasets(inputs);
	const struct device_request devices = for_devices(inputs, workdir);
	struct plan *plan = &job->plan;

	if (plan_device_hooks(&devices, &job->devices, err) < 0 ||
	    plan_limits(&options->limits, &context->allocation, &context->config, &plan->limits,
			err) < 0 ||
	    plan_root(inputs, plan, err) < 0 || personality->plan_view(&in, plan, err) < 0 ||
	    plan_datasets(&datasets, &context->config, plan, &job->datasets, err) < 0 ||
	    plan_device_choice(&devices, &job->project, plan, &job->devices, err) < 0 ||
	    (personality->check_view && personality->check_view(&in, plan, err) < 0))
		return -1;
	plan_mpi_directories(&context->allocation.mpi_directories, &plan->mounts);
	if (!request->policy.view.no_placeholders)
		plan_placeholders(&plan->mounts);
	return 0;
}

static void plan_image(const struct image *image, struct plan *plan)
{
	plan->root.path = image->path;
	plan->root.is_file = image->is_file;
	plan->root.file = image->fd;
	plan->root.offset = image->record.squashfs_offset;
	plan->root.user = json_text_at(image->record.config, "User");
	plan->root.home = record_variable(&image->record, "HOME");
	plan->server = path_installed(MOUNT_HELPER);
	list_each (mount, &plan->mounts)
		plan->root.adds_scripts |= text_matches(
			mount->target,
			"/.singularity.d /.singularity.d/env* /.singularity.d/runscript");
	plan->root.run_env_scripts = image->record.env_needs_shell || plan->root.adds_scripts;
}

/* A job that changes a sandbox gets its owners from the sandbox's table instead. */
static int plan_owners(const struct image *image, struct plan *plan, struct error *err)
{
	if (!plan->identity.as_root || image->is_file || plan->root.is_sandbox)
		return 0;
	if (image->place == PLACE_CACHE
		    ? owner_list_read(image->fd, TREE_OWNERS, &plan->root.owners, err)
		    : sandbox_owners_read(image->fd, &plan->root.owners, err))
		return fail_within(err, "image %s", image->path);
	return 0;
}

int planner_finish(const struct plan_inputs *inputs, const struct image *image,
		   struct planned_job *job, enum refusal *refusal, struct error *err)
{
	const struct request *request = inputs->request;
	const struct personality *personality = inputs->personality;
	const struct personality_inputs in = for_personality(inputs, job);
	const struct device_request devices = for_devices(inputs, job->project.workdir);
	/* A detached job is started by another process. */
	bool starts_here = !request->detach.is_detached && !request->options.dry_run;
	struct plan *plan = &job->plan;

	job->image = *image;
	if (plan_changes_to_image(request, &inputs->context->config, image, plan, err) < 0)
		return -1;
	plan_image(image, plan);
	if (!request->policy.avoids_node_cache)
		plan_caching(image, &inputs->context->config, plan, &job->hot_files);
	if (plan_owners(image, plan, err) < 0 ||
	    !(plan->scratch = scratch_directory_choose(inputs->context, err)) ||
	    personality->plan_process(&in, image, plan, err) < 0 ||
	    plan_injection(&devices, starts_here, plan, &job->devices, refusal, err) < 0 ||
	    plan_oci_hooks(&devices, &job->devices.oci_files, request->options.mounts.binds.count,
			   plan, err) < 0)
		return -1;
	if (personality->find_hints)
		plan->hints = personality->find_hints(&in, plan);
	plan->unset_variables = request->options.environment.unset_env;
	environment_unset_matching(&plan->environment, &plan->unset_variables);
	return 0;
}
