/* A scheduler's variables, the answer of its client, and the files of its cgroup. */
#include "launcher/schedulers/detect.h"
#include "launcher/schedulers/query.h"
#include "runtime/base/units.h"
#include "runtime/limits/oom.h"
#include "tests/fuzz/harness.h"
#include <stdlib.h>

__typeof__(scheduler_query) __wrap_scheduler_query;

const char *__wrap_scheduler_query(const char *cache, const char *key, const struct words *command,
				   double age_seconds)
{
	(void)cache, (void)key, (void)command, (void)age_seconds;
	return pretended("/answer");
}

void fuzz(struct bytes input)
{
	struct words words = input_words(input);
	struct cgroup v1 = { "/v1/job", "/v1", false }, v2 = { "/v2/job", "/v2", true };
	struct allocation allocation;
	struct error err;

	input_pretend(&words);
	/* These variables could name any file on this host. */
	unsetenv("PBS_GPUFILE");
	unsetenv("PBS_NODEFILE");
	if (allocation_read(".", false, &allocation, &err) == 0) {
		assert(allocation.step.rank < allocation.step.ranks || !allocation.step.name);
		human_size((uint64_t)allocation.memory_bytes.value);
		human_duration(allocation.seconds.value);
		human_moment((time_t)allocation_ask_deadline(&allocation), true);
	}
	cgroup_memory_bytes(&v1), cgroup_memory_bytes(&v2);
	cgroup_cpu_quota(&v1), cgroup_cpu_quota(&v2);
	oom_counter_kills(&(struct oom_counter){ .cgroup = v2.path });
}
