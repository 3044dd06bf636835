/* Asks Kubernetes and Kueue about the user's Jobs. */
#include <unistd.h>

#include "launcher/submit/client.h"
#include "launcher/submit/kubectl.h"
#include "launcher/submit/kueue.h"
#include "launcher/tracking/queue.h"

#define INDEX_LABEL "batch.kubernetes.io/job-completion-index"

static struct submission asking_in(const char *place)
{
	return (struct submission){ .client = "kubectl", .place = *place ? place : NULL };
}

static void add_indices(const char *id, const char *indices, enum job_phase phase,
			struct queue_rows *rows)
{
	struct error ignored;
	struct array array;

	if (!indices || array_parse(indices, &array, &ignored) < 0)
		return;
	list_each (range, &array.ranges)
		for (unsigned index = range->first; index <= range->last; index++)
			list_add(rows, { id, format("%u", index), phase, .is_by_position = true });
}

static void add_job(const json_t *job, struct queue_rows *rows)
{
	const json_t *spec = json_object_get(job, "spec"), *status = json_object_get(job, "status");
	const json_t *ending = kubectl_job_ending(job);
	struct queue_row row = { json_text_at(json_object_get(job, "metadata"), "name"),
				 json_object_get(spec, "backoffLimitPerIndex") ? OTHER_TASKS : "",
				 JOB_QUEUED, .remark = "its pod has not started" };

	if (!row.id)
		return;
	if (ending) {
		row.phase = equal(json_text_at(ending, "type"), "Complete") ? JOB_COMPLETED
									    : JOB_FAILED;
		row.remark = json_text_at(ending, "message");
	} else if (json_is_true(json_object_get(spec, "suspend"))) {
		row.remark = "Kueue has not admitted it";
	} else if (json_count_at(status, "ready")) {
		row = (struct queue_row){ row.id, row.task, .phase = JOB_RUNNING };
	}
	list_add(rows, row);
	add_indices(row.id, json_text_at(status, "completedIndexes"), JOB_COMPLETED, rows);
	add_indices(row.id, json_text_at(status, "failedIndexes"), JOB_FAILED, rows);
}

static int list(const char *place, const struct words *ids, struct queue_rows *rows,
		struct error *err)
{
	const struct submission asking = asking_in(place);
	const json_t *job,
		*listing = kubectl_get(&asking, "jobs",
				       "--selector=app.kubernetes.io/managed-by=berth", err);
	size_t index;

	(void)ids;
	json_array_foreach (json_object_get(listing, "items"), index, job)
		add_job(job, rows);
	return listing ? 0 : -1;
}

static void ask_kueue(const struct submission *asking, struct queue_row *row)
{
	struct error ignored;
	const char *uid = json_text_at(
		json_object_get(kubectl_get(asking, "job", row->id, &ignored), "metadata"), "uid");
	const json_t *listing =
		uid ? kubectl_get(asking, KUEUE_WORKLOADS,
				  format("--selector=" KUEUE_JOB_LABEL "=%s", uid), &ignored)
		    : NULL;
	const struct admission admission =
		kueue_admission(json_array_get(json_object_get(listing, "items"), 0));

	if (admission.reason)
		row->remark =
			format("Kueue says: %s%s%s", admission.reason, admission.remedy ? "; " : "",
			       admission.remedy ? admission.remedy : "");
}

/* In a pod an OOM kill ends berth too, so only the pod's status tells of it. */
static void read_pod(const json_t *pod, struct queue_row *row)
{
	const json_t *status = json_object_get(pod, "status");
	const json_t *waiting = kubectl_container_state(status, "waiting"),
		     *ended = kubectl_container_state(status, "terminated");
	const char *reason = json_text_at(ended, "reason");

	if (row->phase == JOB_QUEUED && json_text_at(waiting, "message"))
		row->remark = format("its pod is held up: %s", json_text_at(waiting, "message"));
	if (job_phase_is_failure(row->phase) && reason && json_count_at(ended, "exitCode")) {
		row->phase = equal(reason, "OOMKilled") ? JOB_MEMORY_LIMIT : row->phase;
		row->status = (unsigned)json_count_at(ended, "exitCode");
		row->remark = format("Kubernetes calls it %s", reason);
	}
}

static void explain(const char *place, struct queue_row *row)
{
	const struct submission asking = asking_in(place);
	struct error ignored;
	const json_t *pod;
	size_t index;

	if (row->phase == JOB_QUEUED)
		ask_kueue(&asking, row);
	if (row->phase == JOB_RUNNING || row->phase == JOB_COMPLETED)
		return;

	const json_t *pods =
		kubectl_get(&asking, "pods", format("--selector=job-name=%s", row->id), &ignored);

	json_array_foreach (json_object_get(pods, "items"), index, pod)
		read_pod(pod, row);
}

static int cancel(const char *place, const char *id, const char *task, struct error *err)
{
	const struct submission asking = asking_in(place);
	struct words argv = kubectl_plain_command(&asking), lines;

	if (task)
		return fail(err, "Kubernetes cannot cancel one task of an array; cancel all of %s",
			    id);
	words_add(&argv, "delete", "job", id, "--ignore-not-found", "--wait=false");
	return client_list(&argv, &lines, err);
}

int kubernetes_print_logs(const char *place, const char *id, const char *position, bool follow,
			  struct error *err)
{
	const struct submission asking = asking_in(place);
	struct words argv = kubectl_plain_command(&asking);

	/* With a selector, kubectl would print only the last ten lines. */
	words_add(&argv, "logs", "--tail=-1", follow ? "--follow" : NULL,
		  format("--selector=job-name=%s%s%s", id, position ? "," INDEX_LABEL "=" : "",
			 position ? position : ""));
	execvp(argv.items[0], (char *const *)argv.items);
	return fail_errno(err, "start kubectl, for the log of job %s", id);
}

const struct queue kubernetes_queue = { "kubernetes", "Kubernetes", list, explain, cancel };
