#include "launcher/submit/manifest.h"

#include <ctype.h>
#include <sys/param.h>
#include <unistd.h>

#include "launcher/submit/pod_container.h"
#include "launcher/submit/pod_volumes.h"
#include "launcher/submit/queued_command.h"
#include "runtime/base/text.h"

#define QUEUE_LABEL "kueue.x-k8s.io/queue-name"
/* berth counts from its own start, but Kubernetes from the pod's, before the image is pulled. */
#define POD_START_SECONDS 300
/* Kubernetes must send KILL later than berth does, or no report is written. */
#define CLEAN_UP_SECONDS 10

/* A label holds 63 characters, and a pod's name adds an index and two random parts to the name. */
enum { NAME_LENGTH_MAX = 40 };

static const char *label_from(const char *name)
{
	char *label = text_span(name, MIN(strlen(name), NAME_LENGTH_MAX));

	for (char *c = label; *c; c++)
		*c = isalnum((unsigned char)*c) ? (char)tolower((unsigned char)*c) : '-';
	label += strspn(label, "-");
	return *label ? label : "job";
}

static int add_devices(const struct submission *submission, json_t *limits,
		       const char *device_class, const struct device_spec *spec, struct error *err)
{
	const char *name = queued_device_name(submission, device_class, spec);

	if (spec->count && !name)
		return fail(err,
			    "--%ss %s: berth does not know this cluster's name for that; give it "
			    "in berth.json, as device_names {\"%s\": \"VENDOR/RESOURCE\"}",
			    device_class, spec->text, queued_device_key(device_class, spec));
	return spec->count ? json_object_set_new(limits, name, json_sprintf("%u", spec->count)) : 0;
}

/* Requests equal limits, since Kueue charges the requests and the kernel enforces the limits. */
static int describe_resources(const struct submission *submission, json_t *container,
			      struct error *err)
{
	const struct request *request = submission->request;
	json_t *limits = json_permanent(json_pack("{ss}", "cpu", "1"));

	list_each (pair, &submission->context->config.pod_resources)
		json_object_set_new(limits, text_before(*pair, "="),
				    json_string(strchr(*pair, '=') + 1));
	if (request->options.limits.cpus)
		json_object_set_new(limits, "cpu",
				    json_sprintf("%u", request->options.limits.cpus));
	if (request->options.limits.memory_bytes)
		json_object_set_new(
			limits, "memory",
			json_sprintf("%juMi", (uintmax_t)howmany(
						      request->options.limits.memory_bytes, MIB)));
	if (add_devices(submission, limits, "gpu", &request->options.devices.gpus, err) < 0 ||
	    add_devices(submission, limits, "fpga", &submission->fpgas.asked, err) < 0)
		return -1;
	return json_object_set_new(
		container, "resources",
		json_pack("{sO so}", "requests", limits, "limits", json_copy(limits)));
}

static json_t *identity_of(const struct identity *identity)
{
	int count = getgroups(0, NULL);
	gid_t *groups = allocate_permanent((size_t)(count + 1) * sizeof *groups);
	json_t *supplementary = json_array();

	count = getgroups(count, groups);
	for (int i = 0; i < count; i++)
		json_array_append_new(supplementary, json_integer(groups[i]));
	return json_pack("{sI sI sb so}", "runAsUser", (json_int_t)identity->uid, "runAsGroup",
			 (json_int_t)identity->gid, "runAsNonRoot", identity->uid != 0,
			 "supplementalGroups", supplementary);
}

/* The runtime's default profiles forbid user namespaces and mounts, which berth needs. */
static json_t *confinement_of(const struct submission *submission)
{
	bool direct = submission->queue->direct;

	return json_pack("{sb s{s[s]} sb s{ss} so*}", "allowPrivilegeEscalation", false,
			 "capabilities", "drop", "ALL", "readOnlyRootFilesystem",
			 direct && submission->request->options.root.read_only, "seccompProfile",
			 "type", direct ? "RuntimeDefault" : "Unconfined", "appArmorProfile",
			 direct ? NULL : json_pack("{ss}", "type", "Unconfined"));
}

static json_t *describe_pod(struct submission *submission, struct error *err)
{
	const struct request *request = submission->request;
	double grace = submission->job->plan.limits.grace_seconds.value;
	bool direct = submission->queue->direct;
	json_t *container = json_permanent(json_pack("{ss}", "name", "job"));
	json_t *volumes = json_permanent(json_array()), *mounts = json_permanent(json_array());

	if (pod_container_describe(submission, container, err) < 0 ||
	    describe_resources(submission, container, err) < 0 ||
	    pod_volumes_describe(submission, volumes, mounts, err) < 0)
		return NULL;
	json_object_update_new(container,
			       json_pack("{sO so ss}", "volumeMounts", mounts, "securityContext",
					 confinement_of(submission), "terminationMessagePolicy",
					 "FallbackToLogsOnError"));
	return json_pack(
		"{ss sI so* sb sb so s[O] sO}", "restartPolicy", "Never",
		"terminationGracePeriodSeconds",
		(json_int_t)(grace + 0.999) + (direct ? 0 : CLEAN_UP_SECONDS),
		"activeDeadlineSeconds",
		request->options.limits.time.seconds > 0
			? json_integer((json_int_t)(request->options.limits.time.seconds + 0.999) +
				       (direct ? 0 : POD_START_SECONDS))
			: NULL,
		"automountServiceAccountToken", false, "enableServiceLinks", false,
		"securityContext", identity_of(&submission->context->user.identity), "containers",
		container, "volumes", volumes);
}

/* A pod is retried after an eviction or the status of a time limit, and after nothing else. */
static json_t *resuming_policy(bool is_array)
{
	return json_pack("{s[{ss s[{ss}]} {ss s{ss s[i]}}]}", "rules", "action", "Count",
			 "onPodConditions", "type", "DisruptionTarget", "action",
			 is_array ? "FailIndex" : "FailJob", "onExitCodes", "operator", "NotIn",
			 "values", STATUS_TIME_LIMIT);
}

/* As under Slurm, a failed pod is not retried, and does not end the array's other elements. */
static json_t *describe_runs(const struct array *array, unsigned resumes)
{
	if (!array->text)
		return json_pack("{si}", "backoffLimit", (int)resumes);
	return json_pack("{ss si si si}", "completionMode", "Indexed", "completions",
			 (int)array->count, "parallelism",
			 (int)(array->at_once ? MIN(array->at_once, array->count) : array->count),
			 "backoffLimitPerIndex", (int)resumes);
}

json_t *manifest_describe(struct submission *submission, struct error *err)
{
	const struct queue_options *queue_options = submission->queue;
	const struct config *config = &submission->context->config;
	const char *queue = queue_options->queue ? queue_options->queue : config->queue;
	const char *account = queue_options->account ? queue_options->account : config->account;
	json_t *pod = describe_pod(submission, err);

	if (!pod)
		return NULL;

	json_t *spec = describe_runs(&queue_options->array, queue_options->resumes);
	json_t *metadata =
		json_pack("{ss so* s{ss so*}}", "generateName",
			  format("%s-", label_from(submission->request->options.name
							   ? submission->request->options.name
							   : submission->default_name)),
			  "namespace", account ? json_from_text(account) : NULL, "labels",
			  "app.kubernetes.io/managed-by", "berth", QUEUE_LABEL,
			  queue ? json_from_text(queue) : NULL);

	if (queue_options->resumes)
		json_object_set_new(spec, "podFailurePolicy",
				    resuming_policy(queue_options->array.text));
	json_object_set_new(spec, "template", json_pack("{so}", "spec", pod));
	return json_permanent(json_pack("{ss ss so so}", "apiVersion", "batch/v1", "kind", "Job",
					"metadata", metadata, "spec", spec));
}
