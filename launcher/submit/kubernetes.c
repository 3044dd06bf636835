/* Submits jobs to Kubernetes, and follows them. */
#include "launcher/request/verb_options.h"
#include "launcher/submit/admission_watch.h"
#include "launcher/submit/client.h"
#include "launcher/submit/kubectl.h"
#include "launcher/submit/manifest.h"
#include "launcher/submit/pod_volumes.h"
#include "launcher/submit/submission.h"
#include "runtime/base/json.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

static json_t *at(const json_t *object, const char *first, const char *second)
{
	return json_object_get(json_object_get(object, first), second);
}

static int apply_native(struct submission *self, json_t *job, const char *native, struct error *err)
{
	if (*native != '{')
		return client_add_native(&self->options, native, err);

	json_t *patch = kubectl_parse(native, err);

	return patch ? json_object_update_recursive(job, patch) : fail_within(err, "--native");
}

static int describe(struct submission *self, struct error *err)
{
	const struct queue_options *queue_options = self->queue;

	if (self->tasks > 1 || queue_options->mpi)
		return fail(err, "a Kubernetes Job is one pod, with no launcher of ranks; give "
				 "--cpus, and call mpirun in the script");

	json_t *job = manifest_describe(self, err);

	if (!job)
		return -1;
	list_each (native, &queue_options->native)
		if (apply_native(self, job, *native, err) < 0)
			return -1;
	self->document = json_format(job);
	return 0;
}

/* A Job is accepted even where its pods will not be, and then waits for ever. */
static int check_pod_security(const struct submission *self, struct error *err)
{
	json_t *job = kubectl_parse(self->document, err), *template = at(job, "spec", "template");
	json_t *pod = json_permanent(json_pack("{ss ss s{ss sO*} sO}", "apiVersion", "v1", "kind",
					       "Pod", "metadata", "generateName", "berth-",
					       "namespace", at(job, "metadata", "namespace"),
					       "spec", json_object_get(template, "spec")));
	struct words argv = kubectl_command(self);
	struct reply reply;

	words_add(&argv, "create", "--dry-run=server", "--filename=-");
	if (client_run(&argv, json_format(pod), &reply, err) < 0)
		return -1;
	if (!reply.status || !strstr(reply.error_text, "violates PodSecurity"))
		return 0;
	client_fail("Kubernetes would refuse the job's pod", &reply, err);
	return fail_advice(err, "%sname claims in pod_volumes of berth.json",
			   self->queue->direct ? "" : "give --direct, and ");
}

/* The Secret is created after the Job, which owns it, so that Kubernetes deletes both together. The
 * pod waits for the Secret. */
static int create_secret(const struct submission *self, const json_t *job, struct error *err)
{
	json_t *values = json_permanent(json_object());
	struct words argv = kubectl_command(self);
	struct reply reply;

	list_each (secret, &self->secrets)
		json_object_set_new(values, text_before(*secret, "="),
				    json_string(strchr(*secret, '=') + 1));
	if (self->queue->direct && self->pins.script.text)
		json_object_set_new(values, POD_SCRIPT_KEY, json_string(self->pins.script.text));

	const json_t *secret = json_permanent(
		json_pack("{ss ss s{ss s[{ss ss ss sO*}]} sO}", "apiVersion", "v1", "kind",
			  "Secret", "metadata", "name", self->secret_name, "ownerReferences",
			  "apiVersion", "batch/v1", "kind", "Job", "name", self->job_id, "uid",
			  at(job, "metadata", "uid"), "stringData", values));

	words_add(&argv, "create", "--filename=-");
	if (client_submit(&argv, json_format(secret), &reply, err) == 0)
		return 0;
	kubectl_delete_job(self);
	error_prepend(err, "make a Secret of the job's variables");
	return fail_advice(err, "--show-secrets puts them in the Job, for all who may read that");
}

static int submit(struct submission *self, struct error *err)
{
	struct words argv = kubectl_command(self);
	struct reply reply;

	words_add(&argv, "create", "--filename=-");
	if (check_pod_security(self, err) < 0 ||
	    client_submit(&argv, self->document, &reply, err) < 0)
		return -1;

	const json_t *job = kubectl_parse(reply.output, err);

	self->job_id = json_string_value(at(job, "metadata", "name"));
	self->place = json_string_value(at(job, "metadata", "namespace"));
	if (!self->job_id)
		return fail(err, "kubectl took the job and did not name it; look for it with "
				 "kubectl get jobs");
	if (self->secret_name && create_secret(self, job, err) < 0)
		return -1;
	return admission_watch_start(self, job, err);
}

static json_t *pods_of(const struct submission *self, struct error *err)
{
	return json_object_get(
		kubectl_get(self, "pods", format("--selector=job-name=%s", self->job_id), err),
		"items");
}

/* Kubernetes retries for ever if a pod's image cannot be pulled, and does not tell the user. */
static void print_why_pending(struct submission *self)
{
	struct error ignored;
	const json_t *pods = pods_of(self, &ignored), *pod;
	size_t index;

	json_array_foreach (pods, index, pod) {
		const json_t *waiting =
			kubectl_container_state(json_object_get(pod, "status"), "waiting");
		const char *reason = json_text_at(waiting, "reason"),
			   *message = json_text_at(waiting, "message");

		if (reason && message && !self->printed_why_pending) {
			say("job %s is held up by %s: %s; kubectl delete job ends it", self->job_id,
			    reason, message);
			self->printed_why_pending = true;
		}
	}
}

static void read_pod_status(struct submission *self, const json_t *status)
{
	const json_t *ending = kubectl_container_state(status, "terminated");
	const char *reason = json_text_at(status, "reason"),
		   *message = json_text_at(ending, "message");
	int code = (int)json_count_at(ending, "exitCode");

	reason = reason ? reason : json_text_at(ending, "reason");
	if (reason && equal(reason, "DeadlineExceeded"))
		code = STATUS_TIME_LIMIT;

	/* The time limits of a resumed job's earlier pods say nothing about its end. */
	bool replaces = self->queue->resumes && self->status == STATUS_TIME_LIMIT ? code != 0
			: self->queue->resumes && code == STATUS_TIME_LIMIT	  ? !self->status
									    : code > self->status;

	if (replaces) {
		self->status = code;
		self->ending = format("Kubernetes calls it %s%s%s", reason ? reason : "failed",
				      message ? ": " : "", message ? text_trimmed(message) : "");
	}
}

static int read_failure(struct submission *self, const json_t *condition, struct error *err)
{
	const json_t *pods = pods_of(self, err), *pod;
	size_t index;

	if (!pods)
		return -1;
	json_array_foreach (pods, index, pod)
		read_pod_status(self, json_object_get(pod, "status"));
	if (!self->status) {
		self->status = STATUS_FAILED;
		self->ending = json_text_at(condition, "message");
	}
	return 1;
}

static int poll_job(struct submission *self, struct error *err)
{
	const json_t *job = kubectl_get(self, "job", self->job_id, err),
		     *ending = kubectl_job_ending(job);

	if (!job)
		return -1;
	if (ending)
		return equal(json_text_at(ending, "type"), "Complete")
			       ? 1
			       : read_failure(self, ending, err);
	if (!self->printed_why_pending &&
	    json_count_at(json_object_get(job, "status"), "active") >
		    json_count_at(json_object_get(job, "status"), "ready"))
		print_why_pending(self);
	return admission_watch_poll(self, err);
}

static int list_unfinished(const char *place, struct words *jobs, struct error *err)
{
	const struct submission asking = { .client = "kubectl", .place = place };
	const json_t *listing = kubectl_get(&asking, "jobs", NULL, err), *job;
	size_t index;

	json_array_foreach (json_object_get(listing, "items"), index, job)
		if (!kubectl_job_ending(job))
			words_add(jobs, json_string_value(at(job, "metadata", "name")));
	return listing ? 0 : -1;
}

const struct backend kubernetes_backend = { "kubernetes", "kubectl",	  "", describe, submit,
					    poll_job,	  list_unfinished };
