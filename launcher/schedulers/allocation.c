#include "launcher/schedulers/allocation.h"

#include "runtime/base/path.h"
#include "runtime/base/text.h"

#define AGE_AT_DEADLINE_SECONDS 5

double allocation_ask_deadline(void *context)
{
	struct allocation *allocation = context;

	if (allocation->ask_times)
		allocation->ask_times(allocation, AGE_AT_DEADLINE_SECONDS);
	return allocation->deadline.value;
}

const char *allocation_task_path(const struct allocation *allocation, const char *pattern)
{
	return text_replace(
		text_replace(pattern, "{rank}", allocation->rank ? allocation->rank : "0"),
		"{index}", allocation->array_index ? allocation->array_index : "0");
}

const char *allocation_common_path(const char *pattern)
{
	while (strstr(pattern, "{rank}") || strstr(pattern, "{index}"))
		pattern = path_parent(pattern);
	return pattern;
}
