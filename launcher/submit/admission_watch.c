#include "launcher/submit/admission_watch.h"

#include "launcher/submit/kubectl.h"
#include "launcher/submit/kueue.h"
#include "runtime/base/clock.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

/* berth waits only this long: a job behind others in a strict queue gets no verdict at all. */
#define VERDICT_SECONDS 3
#define POLL_SECONDS 0.1
/* While Kueue goes through the flavors, it may for a moment name only those that are too small. */
#define CONFIRM_SECONDS 1

static struct admission query_once(struct submission *self)
{
	struct admission_watch *watch = &self->admission;
	struct error err;
	const json_t *listing =
		kubectl_get(self, KUEUE_WORKLOADS,
			    format("--selector=" KUEUE_JOB_LABEL "=%s", watch->job_uid), &err);

	if (!listing && err.kind == ERROR_FORBIDDEN) {
		say("berth cannot tell whether Kueue will admit job %s: %s; ask an administrator "
		    "for Kueue's batch-user role",
		    self->job_id, err.text);
		watch->job_uid = NULL;
	} else if (!listing && err.kind == ERROR_UNSUPPORTED) {
		watch->job_uid = NULL;
	}
	return kueue_admission(json_array_get(json_object_get(listing, "items"), 0));
}

static struct admission query(struct submission *self)
{
	struct admission admission = query_once(self);

	if (admission.state != ADMISSION_IMPOSSIBLE)
		return admission;
	clock_sleep(CONFIRM_SECONDS);
	return query_once(self);
}

static void print_changes(struct submission *self, const struct admission *admission)
{
	struct admission_watch *watch = &self->admission;

	if (admission->evictions > watch->printed_evictions) {
		say_error(
			"job %s was stopped, and starts again from its beginning once Kueue admits "
			"it anew; Kueue says: %s",
			self->job_id, admission->eviction);
		watch->printed_evictions = admission->evictions;
	}
	if (admission->state == ADMISSION_HELD &&
	    !(watch->printed_reason && equal(watch->printed_reason, admission->reason))) {
		say("job %s waits; Kueue says: %s", self->job_id, admission->reason);
		watch->printed_reason = admission->reason;
	}
	if (admission->state == ADMISSION_GRANTED && watch->printed_reason) {
		say("job %s is admitted", self->job_id);
		watch->printed_reason = NULL;
	}
}

int admission_watch_start(struct submission *self, const json_t *job, struct error *err)
{
	struct admission admission = { .state = ADMISSION_UNDECIDED };
	double deadline = clock_now() + VERDICT_SECONDS;

	/* Kueue's webhook suspends each Job that it manages. */
	if (json_is_true(json_object_get(json_object_get(job, "spec"), "suspend")))
		self->admission.job_uid = json_text_at(json_object_get(job, "metadata"), "uid");
	while (self->admission.job_uid && (admission = query(self)).state == ADMISSION_UNDECIDED &&
	       clock_now() < deadline)
		clock_sleep(POLL_SECONDS);
	if (admission.state != ADMISSION_IMPOSSIBLE) {
		print_changes(self, &admission);
		return 0;
	}
	kubectl_delete_job(self);
	return fail(err, "Kueue can never admit the job: %s; %s", admission.reason,
		    admission.remedy);
}

int admission_watch_poll(struct submission *self, struct error *err)
{
	struct admission admission = self->admission.job_uid ? query(self) : kueue_admission(NULL);
	const char *clean_up = "the Job stays suspended until kubectl delete job removes it";

	switch (admission.state) {
	case ADMISSION_IMPOSSIBLE:
		return fail(err, "Kueue can never admit it: %s; %s; %s", admission.reason,
			    admission.remedy, clean_up);
	case ADMISSION_DEACTIVATED:
		return fail(err, "Kueue will not run it: %s; submit it again; %s", admission.reason,
			    clean_up);
	case ADMISSION_OUT_OF_TIME:
		self->status = STATUS_TIME_LIMIT;
		self->ending = format("Kueue says: %s; %s", admission.reason, clean_up);
		return 1;
	default:
		print_changes(self, &admission);
		return 0;
	}
}
