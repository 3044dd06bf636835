#include "launcher/run/registration.h"

#include "runtime/base/clock.h"
#include "runtime/base/quoting.h"
#include "runtime/base/scope.h"
#include "runtime/base/socket_name.h"
#include "runtime/base/text.h"
#include "runtime/state/job_state.h"

enum { NAME_LENGTH_MAX = 64 };

/* The ranks of one step may share a name, and so may the tasks of one array. */
static int check_name(const char *name, const struct allocation *allocation, struct error *err)
{
	struct job_states jobs;

	if (job_states_find(&jobs, err) < 0)
		return -1;
	list_each (job, &jobs) {
		bool is_sibling = job_state_has(job, "array", allocation->array_id) &&
				  !job_state_has(job, "scheduler_job", allocation->job_id);

		if (job_state_has(job, "name", name) && !job_state_is_finishing(job) &&
		    !job_state_has(job, "step", allocation->step.name) && !is_sibling)
			return fail(err,
				    "the name %s is in use by job %s, in %s; choose another, or "
				    "end that with berth stop %s",
				    name, job_state_get(job, "id"), job_state_get(job, "image"),
				    name);
	}
	return 0;
}

int registration_begin(const struct request *request, const struct allocation *allocation,
		       const char **job_id, int *job_state, struct error *err)
{
	const char *name = request->options.name, *started = format("%.6f", clock_unix()),
		   *pid = format("%d", getpid());

	if (name && (strlen(name) > NAME_LENGTH_MAX ||
		     text_matches(name, "[!A-Za-z0-9]* *[!A-Za-z0-9._-]*")))
		return fail(err,
			    "--name %s: use up to %d letters, digits and . _ -, starting with a "
			    "letter or digit",
			    name, NAME_LENGTH_MAX);
	if (request->options.dry_run)
		return 0;

	auto_close int lock =
		name ? socket_name_lock(format("berth/job-name/%u/%s", geteuid(), name)) : -1;

	if (name && check_name(name, allocation, err) < 0)
		return -1;

	*job_state = job_state_create();

	/* The id is not simply the pid, which another job could get later. */
	*job_id = format("%08x", (unsigned)(text_hash(pid, text_hash(started, 0)) >> 16));
	job_state_add(*job_state, "id", *job_id);
	job_state_add(*job_state, "name", name);
	job_state_add(*job_state, "started", started);
	job_state_add(*job_state, "image", request_image_for_display(request));
	job_state_add(*job_state, "step", allocation->step.name);
	job_state_add(*job_state, "scheduler_job", allocation->job_id);
	job_state_add(*job_state, "array", allocation->array_id);
	job_state_add(*job_state, "pid", pid);
	return 0;
}

void registration_complete(const struct planned_job *job)
{
	const struct words command = plan_whole_command(&job->plan);

	job_state_add(job->plan.job_state, "command",
		      job->request->is_shell ? "(a shell)" : text_shell_line(&command));
	job_state_add(job->plan.job_state, "image_path", job->image.record.reference);
	job_state_add(job->plan.job_state, "memory_limit",
		      format("%ju", (uintmax_t)job->request->options.limits.memory_bytes));
	job_state_add(job->plan.job_state, "home", job->plan.identity.home);
	list_each (word, &job->image.record.entrypoint)
		job_state_add(job->plan.job_state, "entrypoint", *word);
	list_each (word, &job->image.record.cmd)
		job_state_add(job->plan.job_state, "cmd", *word);
	list_each (device, &job->devices.chosen)
		job_state_add(job->plan.job_state, "device",
			      device->hook ? device_name(device) : device->id);
}
