#include "launcher/build/step_personality.h"

#include "launcher/planning/binds.h"
#include "launcher/planning/variables.h"
#include "launcher/view/view.h"
#include "runtime/plan/environment.h"

static int plan_view(const struct personality_inputs *in, struct plan *plan, struct error *err)
{
	const struct step_settings *settings = in->settings;
	const struct job_options *options = &in->request->options;

	list_each (mount, &settings->mounts) {
		if (mount->kind != MOUNT_BIND)
			view_add(&plan->mounts, *mount);
		else if (view_add_host(&plan->mounts, *mount, err) < 0)
			return -1;
	}
	if (plan_bind_options(&options->mounts.binds, &plan->mounts, err) < 0)
		return -1;
	list_each (assignment, &settings->variables)
		environment_put(&plan->environment, *assignment, FROM_IMAGE,
				origin_of(ORIGIN_IMAGE));
	return settings->runs_env_scripts
		       ? 0
		       : plan_user_environment(&options->environment, &in->context->config.env,
					       &plan->environment, err);
}

static int plan_process(const struct personality_inputs *in, const struct image *image,
			struct plan *plan, struct error *err)
{
	const struct step_settings *settings = in->settings;

	(void)image, (void)err;
	plan->root.run_env_scripts = settings->runs_env_scripts;
	plan->command = in->request->command;
	plan->command_origin = origin_of(ORIGIN_FEATURE, "the build");
	return 0;
}

struct personality step_personality(const struct step_settings *settings)
{
	return (struct personality){ plan_view, plan_process, .settings = settings };
}
