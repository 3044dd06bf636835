#include "launcher/tracking/job_logs.h"

#include <glob.h>
#include <sys/param.h>

#include "launcher/history/job_description.h"
#include "launcher/tracking/job_status.h"
#include "launcher/tracking/job_summary.h"
#include "runtime/base/clock.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"

#define POLL_SECONDS 0.25
#define ASK_SECONDS_MAX 30.0
/* PBS copies a job's output into place only after the job has ended. */
#define LATE_FILE_SECONDS 10
/* A scheduler that is restarted does not answer for some minutes, while its jobs go on. */
#define SILENCE_SECONDS_MAX 600

struct log {
	const char *place; /* or NULL */
	int to;
	uint64_t printed;
	bool was_found;
};

struct log_places {
	const char *output, *errors;
};

/* Returns NULL if the pattern needs a task's own id, and the task has not started. */
static const char *filled_in(const char *pattern, const char *index, const char *job_id)
{
	if (!pattern || (strstr(pattern, "{job}") && !job_id))
		return NULL;
	return text_replace(text_replace(pattern, "{index}", index), "{job}", job_id ? job_id : "");
}

/* The user's own batch script started the job, so this is only the usual name. */
static const char *usual_pattern(const struct past_job *job, const char *directory)
{
	if (!directory || !text_matches(job->first->scheduler, "slurm pbs"))
		return NULL;
	return equal(job->first->scheduler, "pbs")
		       ? format("%s/*.o%s%s", directory, queue_short_id(job->first->id),
				job->is_array ? "?{index}" : "")
		       : format("%s/slurm-%s%s.out", directory, job->first->id,
				job->is_array ? "_{index}" : "");
}

static struct log_places places_of(const struct chosen_job *chosen, const json_t *request,
				   const struct history_entry *run, const char *index)
{
	const struct job_description asked = job_description_of(request);
	struct error ignored;
	const json_t *record = run ? history_read(chosen->history, run->file, &ignored) : NULL;
	const char *job_id = json_text_at(record, "job_id");
	/* Under PBS the job writes to a file in the node's spool. */
	const char *seen =
		run && !equal(run->scheduler, "pbs") ? job_description_of(record).output : NULL;
	const char *pattern = chosen->job.submission ? asked.output
						     : usual_pattern(&chosen->job, asked.directory);

	return (struct log_places){ seen ? seen : filled_in(pattern, index, job_id),
				    filled_in(asked.errors, index, job_id) };
}

static struct log_places places_of_chosen(const struct chosen_job *chosen, const json_t *request)
{
	const struct history_entry *run = chosen_run(chosen);

	return places_of(chosen, request, run,
			 chosen->index ? chosen->index
			 : run	       ? run->task
				       : "");
}

const char *job_log_place(const struct chosen_job *chosen, const json_t *request)
{
	const char *place = chosen->job.is_array && !chosen->index && !chosen_run(chosen)
				    ? NULL
				    : places_of_chosen(chosen, request).output;

	return place || !chosen->job.submission ? place : job_description_of(request).output;
}

/* The file is opened anew each time, which makes NFS look for what another node has added. */
static int print_more(struct log *log, const char *path, struct error *err)
{
	auto_close int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char buffer[64 * KIB];
	struct stat status;
	ssize_t got;

	if (fd < 0 || fstat(fd, &status) < 0)
		return errno == ENOENT ? 0 : fail_errno(err, "open the log %s", path);
	log->was_found = true;
	log->printed = (uint64_t)status.st_size < log->printed ? 0 : log->printed;
	while (S_ISREG(status.st_mode) &&
	       (got = pread(fd, buffer, sizeof buffer, (off_t)log->printed)) != 0) {
		if (got < 0 || write_all(log->to, buffer, (size_t)got) < 0)
			return fail_errno(err, "print the log %s", path);
		log->printed += (uint64_t)got;
	}
	return 0;
}

static int print_log(struct log *log, struct error *err)
{
	scoped(globfree) glob_t found = { 0 };

	if (!log->place)
		return 0;
	/* A wildcard stands for what only the node knew, such as its name. */
	if (strpbrk(log->place, "*?") && !file_exists(AT_FDCWD, log->place) &&
	    glob(log->place, 0, NULL, &found) == 0)
		log->place = text_copy(found.gl_pathv[0]);
	return print_more(log, log->place, err);
}

static void set_places(struct log *logs, struct log_places places)
{
	bool is_one = places.output && places.errors && equal(places.output, places.errors);

	logs[0] = (struct log){ places.output, .to = STDOUT_FILENO };
	logs[1] = (struct log){ is_one ? NULL : places.errors, .to = STDERR_FILENO };
}

static int print_both(struct log *logs, struct error *err)
{
	return print_log(&logs[0], err) < 0 ? -1 : print_log(&logs[1], err);
}

static bool is_unfinished(const struct chosen_job *chosen)
{
	return chosen_phase(chosen) == JOB_QUEUED || chosen_phase(chosen) == JOB_RUNNING;
}

/* The scheduler is asked ever more rarely, as many users may follow their jobs for days. */
static int follow_logs(struct chosen_job *chosen, const json_t *request, struct log *logs,
		       struct error *err)
{
	for (double pause = 2 * POLL_SECONDS, give_up_at = 0;
	     is_unfinished(chosen) ||
	     (chosen_phase(chosen) == JOB_UNKNOWN && clock_now() < give_up_at);
	     pause = MIN(1.2 * pause, ASK_SECONDS_MAX)) {
		if (is_unfinished(chosen))
			give_up_at = clock_now() + SILENCE_SECONDS_MAX;
		for (double ask_at = clock_now() + pause; clock_now() < ask_at;
		     clock_sleep(POLL_SECONDS))
			if (print_both(logs, err) < 0)
				return -1;
		if (chosen_job_refresh(chosen, false, err) < 0)
			return -1;
		if (!logs[0].was_found)
			set_places(logs, places_of_chosen(chosen, request));
	}
	for (double end = clock_now() + LATE_FILE_SECONDS;; clock_sleep(POLL_SECONDS)) {
		if (print_both(logs, err) < 0)
			return -1;
		if (logs[0].was_found || queue_of(&chosen->job) != &pbs_queue || clock_now() > end)
			break;
	}
	if (chosen_phase(chosen) == JOB_UNKNOWN)
		return fail(err, "job %s cannot be followed: %s; follow %s with tail -F",
			    past_job_id(&chosen->job), job_summary_remark(&chosen->job),
			    job_log_place(chosen, request));
	return 0;
}

static int print_from_pod(struct chosen_job *chosen, const json_t *request, bool follow,
			  struct error *err)
{
	const struct array array = submitted_indices(request);
	const struct history_entry *first = chosen->job.first;

	while (follow && chosen_phase(chosen) == JOB_QUEUED) {
		clock_sleep(2);
		if (chosen_job_refresh(chosen, false, err) < 0)
			return -1;
	}
	return kubernetes_print_logs(
		first->place, first->id,
		chosen->index
			? format("%u", array_position_of(
					       &array, (unsigned)strtoul(chosen->index, NULL, 10)))
			: NULL,
		follow, err);
}

/* Tasks may share a file. Sets *shown to the last log that was found. */
static int print_each_task(const struct chosen_job *chosen, const json_t *request,
			   struct log *shown, struct error *err)
{
	list_each (task, &chosen->job.tasks) {
		struct log logs[2];

		set_places(logs, places_of(chosen, request, task->entry, task->index));
		if (!logs[0].place || (shown->place && equal(shown->place, logs[0].place)))
			continue;
		dprintf(STDOUT_FILENO, "==> task %s <==\n", text_printable(task->index));
		if (print_both(logs, err) < 0)
			return -1;
		*shown = logs[0].was_found || !shown->was_found ? logs[0] : *shown;
	}
	return 0;
}

int job_logs_print(struct chosen_job *chosen, bool follow, struct error *err)
{
	const json_t *request = chosen_job_request(chosen, err);
	const char *id = past_job_id(&chosen->job);
	bool is_whole_array = chosen->job.is_array && !chosen->index && !chosen->run;
	struct log logs[2] = { 0 };

	if (!request)
		return -1;
	if (follow && is_whole_array)
		return fail(err, "job %s is an array, and -f follows one task; name it as %s_INDEX",
			    id, queue_short_id(id));

	const char *place = job_log_place(chosen, request);

	if (!place && queue_of(&chosen->job) == &kubernetes_queue)
		return print_from_pod(chosen, request, follow, err);
	if (!place)
		return fail(err,
			    "the output of job %s went to a terminal or a pipe, and berth keeps no "
			    "copy; redirect it to a file, or use --detach",
			    id);
	if (!is_whole_array)
		set_places(logs, places_of_chosen(chosen, request));
	if ((is_whole_array ? print_each_task(chosen, request, logs, err)
	     : follow	    ? follow_logs(chosen, request, logs, err)
			    : print_both(logs, err)) < 0)
		return -1;
	if (logs[0].was_found)
		return 0;
	if (!is_unfinished(chosen))
		return fail(err,
			    "the log of job %s, %s, does not exist; it was moved, or the job never "
			    "started",
			    id, place);
	say("job %s is %s, and its log %s does not exist yet; -f waits for it", id,
	    job_phase_name(chosen_phase(chosen)), place);
	return 0;
}
