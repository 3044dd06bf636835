#include "launcher/schedulers/requeue.h"

#include <signal.h>
#include <stdlib.h>

#include "runtime/base/clock.h"
#include "runtime/base/spawn.h"
#include "runtime/base/text.h"

#define TIMEOUT_SECONDS 60
/* The clocks of a scheduler's server and of its node differ a little. */
#define CLOCK_SKEW_SECONDS 2

/* Returns NULL on failure. */
static const char *ask(const char *const *argv, const char *input, struct error *err)
{
	struct spawned child;

	if (spawn_run((struct spawn){ argv, .input = input, .seconds = TIMEOUT_SECONDS,
				      .with_errors = true },
		      &child, err) < 0)
		error_prepend(err, "%s", argv[0]);
	else if (child.status)
		error_set(err, "%s: %s", argv[0], spawn_last_line(&child));
	else
		return text_trimmed(child.answer.data);
	return NULL;
}

unsigned slurm_restart_count(void)
{
	const char *count = getenv_filled("SLURM_RESTART_COUNT");

	return count ? (unsigned)strtoul(count, NULL, 10) : 0;
}

/* One task of an array has the array's id as its own, and by that id all would be meant. */
static const char *slurm_task_id(const struct allocation *allocation)
{
	return allocation->array_id && allocation->array_index
		       ? format("%s_%s", allocation->array_id, allocation->array_index)
		       : allocation->job_id;
}

bool slurm_should_requeue(const struct allocation *allocation, const struct outcome *outcome)
{
	const char *argv[] = { "scontrol", "--oneliner", "show", "job", slurm_task_id(allocation),
			       NULL };
	bool timed_out = outcome->ended_by == ENDED_BY_TIME;
	struct error ignored;

	if (!timed_out && !outcome->was_terminated)
		return false;

	const char *answer = ask(argv, NULL, &ignored);
	/* The job's name comes first, and may hold anything. */
	const char *fields = answer ? strstr(answer, " UserId=") : NULL;

	if (!fields)
		return timed_out && !outcome->was_terminated;
	/* Slurm has queued it again already, as after a preemption or the job's own request. */
	if (text_number_after(fields, " Restarts=") > slurm_restart_count())
		return false;
	return (timed_out && strstr(fields, " JobState=RUNNING ")) ||
	       strstr(fields, " Reason=TimeLimit ") ||
	       (strstr(fields, " PreemptTime=") && !strstr(fields, " PreemptTime=None "));
}

const char *slurm_requeue(const struct allocation *allocation, struct error *err)
{
	const char *argv[] = { "scontrol", "requeue", slurm_task_id(allocation), NULL };

	/* Slurm may signal all the job's processes before scontrol has its answer. */
	signal(SIGTERM, SIG_IGN);
	return ask(argv, NULL, err) ? allocation->job_id : NULL;
}

/* A SIGTERM before the deadline is the user's qdel. PBS itself requeues a job that it preempts. */
bool pbs_should_requeue(const struct allocation *allocation, const struct outcome *outcome)
{
	sigset_t pending;

	sigpending(&pending);
	return outcome->ended_by == ENDED_BY_TIME &&
	       (!(outcome->was_terminated || sigismember(&pending, SIGTERM)) ||
		clock_unix() + CLOCK_SKEW_SECONDS >= allocation->deadline.value);
}

const char *pbs_requeue(const struct allocation *allocation, const char *batch_script,
			struct error *err)
{
	/* The script's -V passes on all other variables, and with them an array's index. */
	static const char *const of_this_node[] = { "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
						    "PBS_GPUFILE", "TMPDIR" };
	/* The next attempt waits for this one's end. OpenPBS has no such option for one task. */
	const char *argv[] = { "qsub", strchr(allocation->job_id, '[') ? NULL : "-W",
			       format("depend=afterany:%s", allocation->job_id), NULL };
	struct words kept = { 0 };
	struct bytes script;

	if (file_read(AT_FDCWD, batch_script, 16 * MIB, &script) < 0) {
		error_set_errno(err, "read the batch script %s", batch_script);
		return NULL;
	}

	struct words lines = text_split(script.data, '\n');

	list_each (line, &lines)
		if (!text_matches(*line, "#PBS[[:blank:]]*-[Jt][[:blank:]][0-9]*"))
			list_add(&kept, *line);
	array_each (name, of_this_node)
		unsetenv(*name);
	if (getenv_filled("PBS_O_PATH"))
		setenv("PATH", getenv("PBS_O_PATH"), true);

	const char *answer = ask(argv, text_join(&kept, "\n"), err);

	return answer && strrchr(answer, '\n') ? strrchr(answer, '\n') + 1 : answer;
}
