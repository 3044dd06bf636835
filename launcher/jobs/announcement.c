#include "launcher/jobs/announcement.h"

#include "launcher/reporting/documents.h"
#include "runtime/base/clock.h"
#include "runtime/base/quoting.h"
#include "runtime/base/scope.h"
#include "runtime/base/socket_name.h"
#include "runtime/base/text.h"
#include "runtime/posting.h"

enum { NAME_LENGTH_MAX = 64 };

/* The ranks of one step have one name. */
static int check_name(const char *name, const char *step, struct error *err)
{
	struct postings jobs;

	if (postings_find(&jobs, err) < 0)
		return -1;
	list_each (job, &jobs) {
		const char *theirs = posting_fact(job, "name"),
			   *their_step = posting_fact(job, "step");

		if (theirs && equal(theirs, name) &&
		    !(step && their_step && equal(step, their_step)))
			return fail(err,
				    "the name %s is in use by job %s, in %s; choose another, or "
				    "end that with berth stop %s",
				    name, posting_fact(job, "id"), posting_fact(job, "image"),
				    name);
	}
	return 0;
}

int announcement_begin(struct planner *planner, struct error *err)
{
	const struct request *request = &planner->request;
	const char *name = request->name, *started = format("%.6f", clock_unix()),
		   *pid = format("%d", getpid());

	if (name && (strlen(name) > NAME_LENGTH_MAX ||
		     text_matches(name, "[!A-Za-z0-9]* *[!A-Za-z0-9._-]*")))
		return fail(err,
			    "--name %s: use up to %d letters, digits and . _ -, starting with a "
			    "letter or digit",
			    name, NAME_LENGTH_MAX);
	if (request->dry_run)
		return 0;

	auto_close int lock =
		name ? socket_name_lock(format("berth/job-name/%u/%s", geteuid(), name)) : -1;

	if (name && check_name(name, planner->allocation.step.name, err) < 0)
		return -1;

	int posting = planner->posting = posting_create();

	/* Not its pid, which another job could get later. */
	planner->job_id = format("%08x", (unsigned)(text_hash(pid, text_hash(started, 0)) >> 16));
	posting_add(posting, "id", planner->job_id);
	posting_add(posting, "name", name);
	posting_add(posting, "started", started);
	posting_add(posting, "image", document_image_reference(planner));
	posting_add(posting, "step", planner->allocation.step.name);
	posting_add(posting, "scheduler_job", planner->allocation.job_id);
	posting_add(posting, "pid", pid);
	return 0;
}

void announcement_complete(const struct planner *planner)
{
	const struct words command = plan_whole_command(&planner->plan);

	posting_add(planner->posting, "command",
		    planner->request.is_shell ? "(a shell)" : text_shell_line(&command));
	posting_add(planner->posting, "image_path", planner->image.record.reference);
	posting_add(planner->posting, "home", planner->plan.identity.home);
	list_each (word, &planner->image.record.entrypoint)
		posting_add(planner->posting, "entrypoint", *word);
	list_each (word, &planner->image.record.cmd)
		posting_add(planner->posting, "cmd", *word);
	list_each (device, &planner->devices)
		posting_add(planner->posting, "device",
			    device->hook ? device_name(device) : device->id);
}
