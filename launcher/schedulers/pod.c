#include "launcher/schedulers/pod.h"

#include "launcher/schedulers/allocation.h"
#include "launcher/schedulers/array.h"
#include "launcher/schedulers/readers.h"
#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/quoting.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

#define TIME_ORIGIN origin_of(ORIGIN_ALLOCATION, "the pod's " POD_SECONDS_VARIABLE)

static bool pod_is_here(void)
{
	return getenv_filled("KUBERNETES_SERVICE_HOST");
}

void pod_set_termination_message(const char *text)
{
	auto_close int log =
		pod_is_here() ? open("/dev/termination-log", O_WRONLY | O_TRUNC | O_CLOEXEC) : -1;
	const char *printable = text_printable(text);

	if (log >= 0)
		write_all(log, printable, strlen(printable));
}

/* Kubernetes counts a Job's pods from 0, whatever indices the user asked for. */
static int read_array_index(struct allocation *allocation, struct error *err)
{
	const char *indices = getenv_filled(POD_ARRAY_VARIABLE);
	struct array array;
	unsigned position;

	allocation->array_index = getenv_filled("JOB_COMPLETION_INDEX");
	if (!allocation->array_index || !indices)
		return 0;
	if (read_number("JOB_COMPLETION_INDEX", &position, err) < 0)
		return -1;
	if (array_parse(indices, &array, err) < 0)
		return fail_within(err, POD_ARRAY_VARIABLE);
	if (position >= array.count)
		return fail(err,
			    "JOB_COMPLETION_INDEX is %u, and " POD_ARRAY_VARIABLE
			    " has only %u indices; submit the job again",
			    position, array.count);
	allocation->array_index = format("%u", array_index_at(&array, position));
	return 0;
}

int pod_read(struct allocation *allocation, struct error *err)
{
	unsigned seconds;

	if (!pod_is_here())
		return 0;
	if (read_number(POD_SECONDS_VARIABLE, &seconds, err) < 0)
		return -1;
	allocation->scheduler = "kubernetes";
	allocation->job_id = getenv_filled("HOSTNAME");
	/* The values are read from the cgroup later. */
	allocation->memory_bytes.origin = origin_of(ORIGIN_ALLOCATION, "the pod's limits.memory");
	allocation->cpus.origin = origin_of(ORIGIN_ALLOCATION, "the pod's limits.cpu");
	allocation->more_memory = "ask for more with berth submit --memory, or in the manifest";
	allocation->more_time = "ask for more with berth submit --time";
	allocation->seconds = (struct limit){ seconds, TIME_ORIGIN, BY_SCHEDULER };
	allocation->deadline =
		(struct limit){ seconds ? clock_unix() + seconds : 0, TIME_ORIGIN, BY_SCHEDULER };
	return read_array_index(allocation, err);
}
