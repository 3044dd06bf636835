#include "launcher/submission/queued_command.h"

#include <stdlib.h>

#include "launcher/options.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

/* The scheduler gets these, or they have had their effect. */
static const char not_passed_on[] = "memory cpus time gpus fpgas chdir workdir pull dry-run json";
static const char *const places[] = { "HOME", "BERTH_CONFIG", "BERTH_DATASETS", "BERTH_CACHE",
				      "BERTH_SCRATCH" };

/* --env NAME means the value that it has here, which not every scheduler carries to the node. */
static void pass_on(struct submission *self, const struct typed_option *typed)
{
	const char *name = typed->option->name, *value = typed->value;

	if (equal(name, "env") && !strchr(value, '=') && getenv(value)) {
		if (text_matches(value, "*[!A-Za-z0-9_]* [0-9]*"))
			value = format("%s=%s", value, getenv(value));
		else
			list_add(&self->variables, format("%s=%s", value, getenv(value)));
	}
	list_add(&self->command, value ? format("--%s=%s", name, value) : format("--%s", name));
}

/* By count alone, as the model's name is the scheduler's. A job without them then fails at once. */
static void insist_on(struct words *command, const char *option, const struct device_wish *wish)
{
	if (wish->text)
		list_add(command, format("%s=%u", option, wish->count));
}

void queued_command_build(struct submission *self)
{
	const struct request *request = self->request;

	self->command = self->variables = (struct words){ 0 };
	list_add(&self->variables,
		 format("BERTH_LIBRARY=%s", text_join(&self->planner->config.library, ":")));
	array_each (name, places)
		if (getenv_filled(*name))
			list_add(&self->variables, format("%s=%s", *name, getenv_filled(*name)));
	words_add(&self->command, path_installed("bin/berth"), "run");
	if (!equal(self->planner->workdir, self->directory))
		list_add(&self->command, format("--workdir=%s", self->planner->workdir));
	list_each (typed, &request->typed)
		if ((typed->option->commands & FOR_RUN) &&
		    !text_matches(typed->option->name, not_passed_on))
			pass_on(self, typed);
	insist_on(&self->command, "--gpus", &request->gpus);
	insist_on(&self->command, "--fpgas", &request->fpgas);
	if (self->needs_own_timer)
		list_add(&self->command, format("--time=%.10gs", request->seconds));
	list_add(&self->command, self->image);
	/* berth run drops one "--" here. */
	if (request->command.count && equal(request->command.items[0], "--"))
		list_add(&self->command, "--");
	words_append(&self->command, &request->command);
}

const char *queued_device_key(const char *group, const struct device_wish *wish)
{
	return wish->model ? format("%s:%s", group, wish->model) : group;
}

const char *queued_device_name(const struct submission *self, const char *group,
			       const struct device_wish *wish)
{
	return config_value(&self->planner->config.device_names, queued_device_key(group, wish));
}
