#include "launcher/tracking/job_status.h"

#include "runtime/base/clock.h"
#include "runtime/state/job_state.h"

/* A job whose records say that it is over may have been requeued, or have further steps. */
#define RECENT_SECONDS (7 * 86400.0)

enum { IDS_MAX = 2000 };

const struct queue *queue_of(const struct past_job *job)
{
	static const struct queue *const queues[] = { &slurm_queue, &pbs_queue, &kubernetes_queue };

	array_each (queue, queues)
		if (equal((*queue)->scheduler, job->first->scheduler))
			return *queue != &kubernetes_queue || job->submission ? *queue : NULL;
	return NULL;
}

bool task_has_moved(const struct past_job *job, const struct past_task *task)
{
	return task->entry && queue_of(job) == &pbs_queue &&
	       !equal(queue_short_id(task->entry->id), queue_short_id(job->first->id));
}

struct words scheduler_ids_of(const struct past_job *job)
{
	const char *id = job->first->id, *bracket = strchr(id, '[');
	/* Without a submission, the first record has the id of one task. */
	struct words ids =
		words_of(bracket && strchr(bracket, ']')
				 ? format("%s[%s", queue_short_id(id), strchr(bracket, ']'))
				 : id);

	list_each (task, &job->tasks)
		if (task_has_moved(job, task))
			list_add(&ids, task->entry->id);
	return ids;
}

static struct queue_answer *answer_for(const struct queue_answers *answers,
				       const struct past_job *job)
{
	list_each (answer, answers)
		if (answer->queue == queue_of(job) && equal(answer->place, job->first->place))
			return answer;
	return NULL;
}

static int by_id(const void *a, const void *b)
{
	return strcmp(((const struct queue_row *)a)->id, ((const struct queue_row *)b)->id);
}

static bool is_about_whole_job(const struct queue_row *row)
{
	return !*row->task || equal(row->task, OTHER_TASKS);
}

static void ask(struct queue_answer *answer, const struct past_job *explained)
{
	struct error err;

	if (answer->queue->list(answer->place, &answer->ids, &answer->rows, &err) < 0)
		answer->failure = format("%s does not answer: %s", answer->queue->title, err.text);
	if (answer->rows.count)
		qsort(answer->rows.items, answer->rows.count, sizeof *answer->rows.items, by_id);
	list_each (row, &answer->rows)
		if (explained && answer->queue->explain && is_about_whole_job(row) &&
		    equal(row->id, explained->first->id))
			answer->queue->explain(answer->place, row);
}

static struct words ids_running_here(void)
{
	struct job_states states = { 0 };
	struct words ids = { 0 };
	struct error ignored;

	job_states_find(&states, &ignored);
	list_each (state, &states)
		words_add(&ids, job_state_get(state, "id"));
	return ids;
}

struct queue_answers job_status_ask(const struct past_jobs *jobs, bool explains)
{
	struct queue_answers answers = { 0 };
	double now = clock_unix();

	for (size_t i = jobs->count; i--;) {
		const struct past_job *job = &jobs->items[i];

		if (!queue_of(job) || (!past_job_may_be_alive(job) &&
				       (double)job->newest->time / 1000 < now - RECENT_SECONDS))
			continue;
		if (!answer_for(&answers, job))
			list_add(&answers, { queue_of(job), .place = job->first->place });

		struct words *ids = &answer_for(&answers, job)->ids;

		if (past_job_may_be_alive(job) || ids->count < IDS_MAX) {
			const struct words own = scheduler_ids_of(job);

			words_append(ids, &own);
		}
	}
	list_each (job, jobs)
		if (!*job->first->scheduler && past_job_may_be_alive(job)) {
			answers.running_here = ids_running_here();
			break;
		}
	list_each (answer, &answers)
		ask(answer, explains ? jobs->items : NULL);
	return answers;
}

static bool is_open(enum job_phase phase)
{
	return phase == JOB_STARTED || phase == JOB_RESUMED;
}

static struct queue_rows rows_with(const struct queue_answer *answer, const char *id)
{
	const struct queue_row key = { .id = queue_short_id(id) };
	struct queue_row *all = answer->rows.items,
			 *first = all ? bsearch(&key, all, answer->rows.count, sizeof key, by_id)
				      : NULL;
	size_t count = 0;

	while (first && first > all && !by_id(first - 1, &key))
		first--;
	while (first && first + count < all + answer->rows.count && !by_id(first + count, &key))
		count++;
	return (struct queue_rows){ first, count };
}

/* A job's own record of its end says more than the scheduler, which is slower to learn of it. */
static void update_task(const struct past_job *job, struct past_task *task,
			const struct queue_row *row)
{
	bool may_be_requeued = task->phase == JOB_STOPPED || task->phase == JOB_TIME_LIMIT;
	bool takes_over = is_open(task->phase) || !task->entry || row->phase == JOB_QUEUED ||
			  (row->phase == JOB_RUNNING && (!job->submission || may_be_requeued)) ||
			  (task->phase == JOB_STOPPED && row->phase == JOB_CANCELLED) ||
			  (task->phase == JOB_COMPLETED && job_phase_is_failure(row->phase));

	if (!takes_over)
		return;
	task->phase = row->phase;
	task->status = row->status;
	task->remark = row->remark;
}

static void apply_row(struct past_job *job, const struct queue_row *row, const char *index)
{
	struct past_task *task = past_job_find_task(job, index);

	if (task)
		update_task(job, task, row);
	else if (row->phase != JOB_QUEUED)
		past_job_add_task(job, (struct past_task){ index, NULL, row->phase, row->status,
							   row->remark });
}

/* Returns the row about the tasks that have none of their own, or NULL. */
static const struct queue_row *apply_rows(struct past_job *job, const struct queue_answer *answer)
{
	const struct queue_rows rows = rows_with(answer, job->first->id);
	const struct queue_row *others = NULL;

	list_each (task, &job->tasks) {
		if (task_has_moved(job, task) && rows_with(answer, task->entry->id).count)
			update_task(job, task, rows_with(answer, task->entry->id).items);
	}
	list_each (row, &rows) {
		const struct past_task *task = past_job_find_task(job, row->task);

		if (equal(row->task, OTHER_TASKS) || (row->phase == JOB_QUEUED && !task)) {
			others = others && !job_phase_is_over(others->phase) ? others : row;
			job->is_array |= *row->task;
		} else if (!(task && task_has_moved(job, task)) &&
			   (!row->is_by_position || equal(job->first->run, RUN_DIRECT))) {
			apply_row(job, row, row->task);
		}
	}
	return others;
}

/* Of the tasks that were cancelled together before their start, Slurm keeps a row for only one. */
static bool was_cancelled_in_queue(const struct past_job *job, const struct queue_answer *answer)
{
	const struct queue_rows rows = rows_with(answer, job->first->id);

	list_each (row, &rows)
		if (row->phase == JOB_CANCELLED)
			return true;
	return false;
}

static void apply_answer(struct past_job *job, const struct queue_answer *answer)
{
	const struct queue_row *others = apply_rows(job, answer);
	bool is_alive = others && !job_phase_is_over(others->phase),
	     is_one_row = answer->queue == &kubernetes_queue && others;
	const char *gone = format("%s no longer knows it", answer->queue->title);

	list_each (index, &job->cancelled)
		if (**index && !past_job_find_task(job, *index))
			past_job_add_task(job,
					  (struct past_task){ *index, .phase = JOB_CANCELLED });
	list_each (task, &job->tasks) {
		bool is_cancelled = past_job_was_cancelled(job, task->index);

		if (is_one_row && is_alive && (is_open(task->phase) || task->phase == JOB_STOPPED))
			task->phase = task->phase == JOB_STARTED ? others->phase : JOB_QUEUED;
		else if (is_cancelled && (is_open(task->phase) || task->phase == JOB_STOPPED))
			task->phase = JOB_CANCELLED;
		if (!is_open(task->phase))
			continue;
		task->phase = JOB_LOST;
		task->remark = is_one_row && others->remark
				       ? others->remark
				       : format("it left no record of its end, as when a node "
						"dies, and %s",
						gone);
	}
	job->unstarted_phase =
		is_alive ? JOB_QUEUED
		: past_job_was_cancelled(job, "") || was_cancelled_in_queue(job, answer)
			? JOB_CANCELLED
			: JOB_LOST;
	job->remark = others ? others->remark
		      : job->unstarted_phase == JOB_LOST
			      ? format("it left no record of a start, as when it is cancelled in "
				       "the queue, and %s",
				       gone)
			      : NULL;
}

static void mark_unknown(struct past_job *job, const char *remark)
{
	list_each (task, &job->tasks)
		if (is_open(task->phase))
			*task = (struct past_task){ task->index, task->entry, JOB_UNKNOWN,
						    .remark = remark };
	job->unstarted_phase = JOB_UNKNOWN;
	job->remark = remark;
}

static void apply_this_node(struct past_job *job, const struct words *running)
{
	list_each (task, &job->tasks) {
		if (!is_open(task->phase))
			continue;
		task->phase = words_contain(running, task->entry->run) ? JOB_RUNNING : JOB_LOST;
		if (task->phase == JOB_LOST)
			task->remark = "it left no record of its end, as when a node dies";
	}
}

void job_status_apply(const struct queue_answers *answers, struct past_jobs *jobs)
{
	const char *node = history_node_name();

	list_each (job, jobs) {
		const struct queue_answer *answer = answer_for(answers, job);

		if (answer && !answer->failure)
			apply_answer(job, answer);
		else if (!past_job_may_be_alive(job))
			continue;
		else if (*job->first->scheduler)
			mark_unknown(job, answer && answer->failure
						  ? answer->failure
						  : "its scheduler was not asked");
		else if (equal(job->first->place, node))
			apply_this_node(job, &answers->running_here);
		else
			mark_unknown(job, format("only berth on %s can tell whether it still runs",
						 job->first->place));
	}
}
