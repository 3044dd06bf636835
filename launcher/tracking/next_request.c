#include "launcher/tracking/next_request.h"

#include <sys/param.h>

#include "launcher/history/job_description.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

/* A request is lowered only if the job used less than half of it, and then keeps a margin. */
#define MARGIN 1.25
#define TIME_MARGIN 1.5
/* A job that was shorter says little about its CPUs and GPUs. */
#define TELLING_SECONDS 60

enum { TASKS_READ_MAX = 1000 };

/* The most that any task had and used. */
struct demand {
	double memory, memory_limit, seconds, seconds_limit, cpus, cpus_limit;
	double gpu_load; /* negative if it is not known */
	bool hit_memory_limit, hit_time_limit, all_completed;
};

static double number_at(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

static double limit_in(const json_t *report, const char *key)
{
	return number_at(json_object_get(json_object_get(report, "limits"), key), "value");
}

static void add_report(struct demand *demand, const json_t *report)
{
	/* The record is one rank's, and the scheduler's memory is for all on the node. */
	double ranks = MAX(number_at(json_object_get(report, "allocation"), "ranks_on_node"), 1);
	const json_t *device;
	size_t index;

	demand->memory = MAX(demand->memory, ranks * number_at(report, "peak_memory_bytes"));
	demand->seconds = MAX(demand->seconds, number_at(report, "wall_seconds"));
	demand->cpus = MAX(demand->cpus, number_at(report, "cpus_used"));
	demand->memory_limit = MAX(demand->memory_limit, limit_in(report, "memory_bytes"));
	demand->seconds_limit = MAX(demand->seconds_limit, limit_in(report, "time_seconds"));
	demand->cpus_limit = MAX(demand->cpus_limit, limit_in(report, "cpus"));
	json_array_foreach (json_object_get(report, "devices"), index, device)
		if (json_is_number(json_object_get(device, "peak_load_percent")))
			demand->gpu_load =
				MAX(demand->gpu_load, number_at(device, "peak_load_percent"));
}

static struct demand demand_of(const struct chosen_job *chosen)
{
	struct demand demand = { .gpu_load = -1,
				 .all_completed = chosen_phase(chosen) == JOB_COMPLETED };
	struct error ignored;
	size_t read = 0;

	list_each (task, &chosen->job.tasks) {
		if (chosen->index && !equal(task->index, chosen->index))
			continue;
		demand.hit_memory_limit |= task->phase == JOB_MEMORY_LIMIT;
		demand.hit_time_limit |= task->phase == JOB_TIME_LIMIT;
		/* A resumed task's last attempt shows only a part of what it needs. */
		demand.all_completed &= task->entry && task->entry->attempt <= 1;
		if (task->entry && read++ < TASKS_READ_MAX)
			add_report(&demand,
				   json_object_get(history_read(chosen->history, task->entry->file,
								&ignored),
						   "report"));
	}
	demand.all_completed &= read <= TASKS_READ_MAX;

	/* In a pod an OOM kill leaves no report, so the limit is taken from what was asked. */
	const struct words asked = job_description_of(chosen_job_request(chosen, &ignored)).options;
	const char *memory = words_value(&asked, "--memory");
	uint64_t bytes;

	if (demand.memory_limit == 0 && memory && parse_size(memory, &bytes, &ignored) == 0)
		demand.memory_limit = (double)bytes;
	return demand;
}

static const char *memory_option(double bytes)
{
	uint64_t hundreds = howmany((uint64_t)MIN(bytes, 1e18), 100 * MIB);

	return hundreds > 40 ? format("--memory %juG", (uintmax_t)howmany(hundreds * 100, KIB))
			     : format("--memory %juM", (uintmax_t)MAX(hundreds, 1) * 100);
}

static const char *time_option(double seconds)
{
	uint64_t minutes = MAX(howmany((uint64_t)MIN(seconds, 1e12), 60), 1);

	return minutes > 180 ? format("--time %juh", (uintmax_t)howmany(minutes, 60))
			     : format("--time %jum", (uintmax_t)minutes);
}

static void suggest(struct next_request *next, const char *option, const char *reason)
{
	list_add(&next->options, option);
	list_add(&next->reasons, reason);
}

struct next_request next_request_for(const struct chosen_job *chosen)
{
	const struct demand used = demand_of(chosen);
	struct next_request next = { 0 };

	if (used.hit_memory_limit && used.memory_limit > 0)
		suggest(&next, memory_option(2 * used.memory_limit),
			"it needs more memory than it had");
	if (used.hit_time_limit && used.seconds_limit > 0)
		suggest(&next, time_option(2 * used.seconds_limit),
			"it needs more time, or --resume if it saves checkpoints");
	if (!used.all_completed)
		return next;
	if (used.memory > 0 && MAX(used.memory, 100.0 * MIB) < used.memory_limit / 2)
		suggest(&next, memory_option(MARGIN * used.memory),
			format("it used %s of %s", human_size((uint64_t)used.memory).text,
			       human_size((uint64_t)used.memory_limit).text));
	if (MAX(used.seconds, 5 * 60) < used.seconds_limit / 2)
		suggest(&next, time_option(MAX(TIME_MARGIN * used.seconds, 5 * 60)),
			format("it took %s of %s", human_duration((int)used.seconds).text,
			       human_duration(used.seconds_limit).text));
	if (used.seconds < TELLING_SECONDS)
		return next;
	if (MAX(used.cpus, 0.9) < used.cpus_limit / 2)
		suggest(&next, format("--cpus %u", (unsigned)(used.cpus + 0.8) + (used.cpus < 0.2)),
			format("it used %.1f of %.0f CPUs", used.cpus, used.cpus_limit));
	if (used.gpu_load == 0)
		suggest(&next, "--gpus none", "it never used its GPUs");
	return next;
}
