#include "launcher/planning/native.h"

#include "launcher/planning/binds.h"
#include "launcher/planning/command.h"
#include "launcher/planning/home.h"
#include "launcher/planning/home_packages.h"
#include "launcher/planning/inner_mpirun.h"
#include "launcher/planning/interactive.h"
#include "launcher/planning/named_paths.h"
#include "launcher/planning/pinned_code.h"
#include "launcher/planning/scheduler_commands.h"
#include "launcher/planning/threads.h"
#include "launcher/planning/time_zone.h"
#include "launcher/planning/uploaded_project.h"
#include "launcher/planning/variables.h"
#include "launcher/view/unseen_paths.h"
#include "launcher/view/view.h"
#include "runtime/base/text.h"
#include "runtime/plan/environment.h"
#include "runtime/state/scratch_layout.h"

static int plan_mounts(const struct personality_inputs *in, struct plan *plan, struct error *err)
{
	const struct mount_options *asked = &in->request->options.mounts;
	const struct view_policy *policy = &in->request->policy.view;
	const struct config *config = &in->context->config;
	const char *workdir = in->project->workdir;
	struct mounts *mounts = &plan->mounts;

	if (!policy->no_tmp)
		view_add(mounts, (struct mount){ MOUNT_SCRATCH, SCRATCH_TMP, "/tmp",
						 origin_of(ORIGIN_FEATURE, "berth, thrown away"),
						 .keeps_image = true });
	if (!policy->no_site_binds &&
	    plan_configured_binds(&config->binds, &asked->no_mounts, in->servers, mounts, err) < 0)
		return -1;
	if (!policy->no_workdir)
		view_add(mounts, (struct mount){ MOUNT_BIND, workdir, plan->directory,
						 .origin = origin_of(ORIGIN_WORKDIR) });
	if (in->request->pins.snapshot)
		plan_snapshot(&in->request->pins, workdir, plan);
	list_each (bind, &policy->binds)
		if (view_add_host(mounts, *bind, err) < 0)
			return fail_within(err, "%s", origin_text(bind->origin));
	if (plan_bind_options(&asked->binds, mounts, err) < 0)
		return -1;
	if (!policy->no_home &&
	    plan_home(asked, &in->context->user, &config->home_paths,
		      request_may_create_directories(in->request), plan, err) < 0)
		return -1;
	if (!policy->no_workdir)
		plan_workdir_alias(asked->workdir, workdir, plan);
	return 0;
}

static int plan_view(const struct personality_inputs *in, struct plan *plan, struct error *err)
{
	const struct request *request = in->request;
	const struct environment_options *variables = &request->options.environment;
	const struct context *context = in->context;

	if (plan_mounts(in, plan, err) < 0 ||
	    plan_user_environment(variables, &context->config.env, &plan->environment, err) < 0)
		return -1;
	plan_display_and_agent(&context->user, request->is_shell, variables->clean_env, plan);
	plan->choices = request->choices;
	if (request->is_shell)
		plan_shell(&context->user, request->image, request->options.dry_run, plan);
	return 0;
}

static int check_view(const struct personality_inputs *in, const struct plan *plan,
		      struct error *err)
{
	return check_left_out(&in->request->options.mounts.no_mounts, &plan->mounts, err);
}

static void plan_environment(const struct personality_inputs *in, const struct image_record *image,
			     struct plan *plan)
{
	const struct job_options *options = &in->request->options;
	const struct allocation *allocation = &in->context->allocation;
	const struct limit *cpus = &plan->limits.cpus;
	const struct mount *home = view_holder(&plan->mounts, plan->identity.home);

	plan_inherited_environment(&options->environment, &image->env, allocation,
				   in->project->workdir, plan);
	if (home && home->kind == MOUNT_BIND && !options->mounts.real_home)
		plan_without_home_packages(plan);
	if (cpus->value > 0)
		plan_thread_counts(threads_per_rank(cpus, allocation), cpus->origin, in->project,
				   in->servers, &plan->environment);
	plan_inner_mpirun(allocation, plan);
	if (in->request->submitted.key || in->request->submitted.resumes)
		environment_put(&plan->environment,
				format("BERTH_ATTEMPT=%u", in->request->submitted.attempt),
				FROM_SCHEDULER, origin_of(ORIGIN_BERTH));
	environment_unset_matching(&plan->environment, &options->environment.unset_env);
	plan_named_paths(&in->context->config.path_variables, &options->mounts.no_mounts,
			 request_may_create_directories(in->request), in->servers, plan);
	plan_time_zone(plan);
	plan->adapts_locale = true;
}

static int plan_process(const struct personality_inputs *in, const struct image *image,
			struct plan *plan, struct error *err)
{
	const struct request *request = in->request;

	plan_environment(in, &image->record, plan);
	plan_scheduler_commands(request, &in->context->allocation, plan);
	plan->copy_ops = request->copy_ops;
	if (plan->copy_ops.count)
		return 0;
	if (plan_command(&request->options.command, in->project, &image->record, in->servers, plan,
			 err) < 0)
		return -1;
	plan_frozen_script(&request->pins.script, plan);
	plan_uploaded_project(project_read_scripts(in->project, plan), in->project->workdir,
			      request->options.dry_run, plan);
	return 0;
}

static struct path_hints find_hints(const struct personality_inputs *in, const struct plan *plan)
{
	return in->project->is_mounted
		       ? unseen_paths_in_command(&in->project->command, plan, in->servers)
		       : (struct path_hints){ 0 };
}

const struct personality native_personality = {
	.plan_view = plan_view,
	.plan_process = plan_process,
	.check_view = check_view,
	.find_hints = find_hints,
};
