#include "launcher/submit/kueue.h"

#include <fnmatch.h>

#include "runtime/base/text.h"

static bool matches(const char *text, const char *pattern)
{
	return fnmatch(pattern, text, 0) == 0;
}

static const char *flavor_in(const char *reason)
{
	const char *label = strstr(reason, "flavor ");

	return label ? text_before(label + strlen("flavor "), " ") : "";
}

/* Kueue gives reasons for each flavor. A job too large for one may be waiting for another. */
static bool fits_no_flavor(const char *message)
{
	const char *list = text_replace(message, ", previously ", " previously ");
	struct words reasons = text_split(list, ','), ruled_out = { 0 };

	list_each (reason, &reasons)
		if (matches(*reason, "*> maximum capacity*") ||
		    matches(*reason, "*untolerated taint*") ||
		    matches(*reason, "*doesn't match node affinity*"))
			list_add(&ruled_out, flavor_in(*reason));
	list_each (reason, &reasons)
		if (!matches(*reason, "* more needed") &&
		    !words_contain(&ruled_out, flavor_in(*reason)))
			return false;
	return ruled_out.count;
}

/* By default Kueue 0.19 gives all these the reason Pending or Inadmissible, so the text decides. */
static const char *remedy_if_impossible(const char *message)
{
	static const struct {
		const char *pattern, *remedy;
	} rows[] = {
		{ "LocalQueue * doesn't exist",
		  "give a --queue that kubectl get localqueues lists" },
		{ "ClusterQueue * doesn't exist",
		  "give another --queue, or tell an administrator" },
		{ "*namespace doesn't match ClusterQueue selector*",
		  "give another --queue or --account" },
		{ "*resource * unavailable in ClusterQueue*",
		  "give a --queue that has that resource, or do without it" },
		{ "resources validation failed*", "correct the job's resources" },
		{ "resources didn't satisfy LimitRange*",
		  "ask for what kubectl describe limitranges allows" },
	};

	array_each (row, rows)
		if (matches(message, row->pattern))
			return row->remedy;
	return fits_no_flavor(message) ? "ask for less, run fewer of an array at once, as with "
					 "--array 0-99%4, or give another --queue"
				       : NULL;
}

static bool has(const json_t *object, const char *key, const char *pattern)
{
	return json_text_at(object, key) && matches(json_text_at(object, key), pattern);
}

static const json_t *condition_of(const json_t *status, const char *type)
{
	const json_t *condition;
	size_t index;

	json_array_foreach (json_object_get(status, "conditions"), index, condition)
		if (has(condition, "type", type))
			return condition;
	return NULL;
}

static const char *message_of(const json_t *condition, const char *otherwise)
{
	const char *message = json_text_at(condition, "message");

	if (!message)
		return otherwise;
	return after(message, "Previously: ") ? after(message, "Previously: ") : message;
}

/* Older releases of Kueue keep no count. */
static unsigned count_evictions(const json_t *status, const json_t *evicted)
{
	const json_t *counts = json_object_get(json_object_get(status, "schedulingStats"),
					       "evictions"),
		     *entry;
	unsigned count = 0;
	size_t index;

	json_array_foreach (counts, index, entry)
		if (!has(entry, "reason", "Deactivated*"))
			count += (unsigned)json_count_at(entry, "count");
	return counts ? count : evicted && !has(evicted, "reason", "Deactivated*");
}

static const char *pending_checks(const json_t *status)
{
	struct words checks = { 0 };
	const json_t *check;
	size_t index;

	json_array_foreach (json_object_get(status, "admissionChecks"), index, check)
		if (!has(check, "state", "Ready") && json_text_at(check, "name"))
			list_add(&checks, format("the admission check %s has not passed: %s",
						 json_text_at(check, "name"),
						 message_of(check, "it is pending")));
	return checks.count ? text_join(&checks, ", and ") : NULL;
}

struct admission kueue_admission(const json_t *workload)
{
	const json_t *status = json_object_get(workload, "status");
	const json_t *quota = condition_of(status, "QuotaReserved"),
		     *evicted = condition_of(status, "Evicted");
	struct admission admission = { .evictions = count_evictions(status, evicted),
				       .eviction = message_of(evicted, "it gives no reason") };

	if (json_is_false(json_object_get(json_object_get(workload, "spec"), "active"))) {
		const json_t *target = condition_of(status, "DeactivationTarget");
		const json_t *cause = has(evicted, "reason", "Deactivated*") ? evicted : target;

		admission.state = has(cause, "reason", "*MaximumExecutionTimeExceeded")
					  ? ADMISSION_OUT_OF_TIME
					  : ADMISSION_DEACTIVATED;
		admission.reason = message_of(cause, "The workload is deactivated");
	} else if (has(condition_of(status, "Admitted"), "status", "True")) {
		admission.state = ADMISSION_GRANTED;
	} else if (has(quota, "status", "True")) {
		admission.reason = pending_checks(status);
		admission.state = admission.reason ? ADMISSION_HELD : ADMISSION_UNDECIDED;
	} else if (quota) {
		admission.reason = message_of(quota, "it gives no reason");
		admission.remedy = remedy_if_impossible(admission.reason);
		admission.state = admission.remedy ? ADMISSION_IMPOSSIBLE : ADMISSION_HELD;
	}
	return admission;
}
