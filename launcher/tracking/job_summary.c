#include "launcher/tracking/job_summary.h"

#include <sys/param.h>

#include "runtime/base/clock.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

const char *task_summary_state(enum job_phase phase, unsigned status)
{
	return phase == JOB_FAILED && status ? format("failed (%u)", status)
					     : job_phase_name(phase);
}

const char *job_summary_state(const struct past_job *job)
{
	static const enum job_phase order[] = { JOB_RUNNING, JOB_QUEUED,     JOB_COMPLETED,
						JOB_FAILED,  JOB_TIME_LIMIT, JOB_MEMORY_LIMIT,
						JOB_STOPPED, JOB_CANCELLED,  JOB_LOST,
						JOB_UNKNOWN };
	uint64_t counts[JOB_PHASES];
	struct words parts = { 0 };

	if (!job->is_array)
		return task_summary_state(past_job_phase(job),
					  job->tasks.count ? job->tasks.items[0].status : 0);
	past_job_count(job, counts);
	array_each (phase, order)
		if (counts[*phase])
			list_add(&parts, format("%ju %s", (uintmax_t)counts[*phase],
						job_phase_name(*phase)));
	return text_join(&parts, ", ");
}

const char *job_summary_remark(const struct past_job *job)
{
	const struct past_task *worst = past_job_worst_task(job);

	if (job->tasks.count < job->task_count && job->remark)
		return job->tasks.count && job_phase_is_over(job->unstarted_phase)
			       ? format("for %s, %s",
					human_count(job->task_count - job->tasks.count, "task")
						.text,
					job->remark)
			       : job->remark;
	list_each (task, &job->tasks)
		if (task->phase == JOB_QUEUED && task->remark)
			return task->remark;
	return worst && worst->phase != JOB_RUNNING ? worst->remark : NULL;
}

uint64_t job_summary_seconds(const struct past_job *job)
{
	uint64_t longest = 0, sum = 0, now = (uint64_t)(1000 * clock_unix());

	list_each (entry, &job->entries) {
		const struct past_task *task =
			entry->phase == JOB_STARTED ? past_job_find_task(job, entry->task) : NULL;

		sum = entry > job->entries.items && equal(entry->task, entry[-1].task) ? sum : 0;
		sum += task && task->entry == entry && task->phase == JOB_RUNNING
			       ? (now - MIN(now, entry->time)) / 1000
			       : entry->seconds;
		longest = MAX(longest, sum);
	}
	return longest;
}

bool job_has_failure(const struct past_job *job)
{
	uint64_t counts[JOB_PHASES];

	past_job_count(job, counts);
	for (enum job_phase phase = 0; phase < JOB_PHASES; phase++)
		if (counts[phase] && job_phase_is_failure(phase))
			return true;
	return false;
}

json_t *job_summary_to_json(const struct past_job *job)
{
	const struct past_task *worst = past_job_worst_task(job);
	json_t *tasks = json_object();
	uint64_t counts[JOB_PHASES];

	past_job_count(job, counts);
	for (enum job_phase phase = 0; phase < JOB_PHASES; phase++)
		if (counts[phase])
			json_object_set_new(tasks, job_phase_name(phase),
					    json_integer((json_int_t)counts[phase]));

	bool has_status = worst && job_phase_is_over(worst->phase) &&
			  (worst->status || worst->phase == JOB_COMPLETED ||
			   (worst->entry && job_phase_is_over(worst->entry->phase)));

	return json_pack("{so so so ss so ss sI so so}", "id", json_from_text(past_job_id(job)),
			 "name", json_from_text(job->first->name), "scheduler",
			 json_from_text(*job->first->scheduler ? job->first->scheduler : NULL),
			 "state", job_phase_name(past_job_phase(job)), "exit_status",
			 has_status ? json_integer(worst->status) : json_null(), "since",
			 human_moment((time_t)(job->first->time / 1000), false).text, "seconds",
			 (json_int_t)job_summary_seconds(job), "tasks", tasks, "remark",
			 json_from_text(job_summary_remark(job)));
}
