#include "launcher/request/context.h"

#include <unistd.h>

#include "launcher/schedulers/detect.h"

int context_load(const char *start_directory, struct context *context, struct error *err)
{
	*context = (struct context){ .user = user_find() };
	if (start_directory && chdir(start_directory) < 0)
		return fail_errno(err, "--chdir %s", start_directory);
	return config_load(&context->user, &context->config, err);
}

int context_read_allocation(const struct request *request, struct context *context,
			    struct error *err)
{
	struct allocation *allocation = &context->allocation;
	bool ignores_limits = request && request->policy.ignores_allocation_limits;
	bool limits_memory =
		context->config.default_memory || (request && request->options.limits.memory_bytes);

	if (allocation_read(ignores_limits ? NULL : context->config.cache, limits_memory,
			    allocation, err) < 0)
		return -1;
	if (ignores_limits) {
		allocation->memory_bytes = allocation->cpus = allocation->seconds =
			allocation->deadline = (struct limit){ 0 };
		allocation->ask_times = NULL;
	}
	return 0;
}
