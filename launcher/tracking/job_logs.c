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

struct log {
	const char *place; /* or NULL */
	int to;
	uint64_t printed;
	bool was_found;
};

static const char *with_index(const char *pattern, const char *index)
{
	return pattern ? text_replace(pattern, "{index}", index ? index : "*") : NULL;
}

const char *job_log_place(const struct chosen_job *chosen, const json_t *request)
{
	const struct past_job *job = &chosen->job;
	const struct history_entry *run = chosen_run(chosen);
	struct error ignored;
	const struct job_description asked = job_description_of(request);
	/* Under PBS the job writes to a file in the node's spool. */
	const char *seen =
		run && (chosen->index || !job->is_array) && !equal(run->scheduler, "pbs")
			? job_description_of(history_read(chosen->history, run->file, &ignored))
				  .output
			: NULL;

	if (seen || job->submission)
		return seen ? seen : with_index(asked.output, chosen->index);
	if (!asked.directory || !*job->first->scheduler ||
	    equal(job->first->scheduler, "kubernetes"))
		return NULL;
	/* The user's own batch script started it, so these are only the usual names. */
	return equal(job->first->scheduler, "pbs")
		       ? format("%s/*.o%s%s", asked.directory, queue_short_id(job->first->id),
				job->is_array ? with_index("?{index}", chosen->index) : "")
		       : format("%s/slurm-%s%s.out", asked.directory, job->first->id,
				job->is_array ? with_index("_{index}", chosen->index) : "");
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

static int by_number(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

/* Several files are printed one after the other, each under its name, unless they are followed. */
static int print_log(struct log *log, bool follow, struct error *err)
{
	scoped(globfree) glob_t found = { 0 };

	if (!log->place)
		return 0;
	if (!strpbrk(log->place, "*?") || file_exists(AT_FDCWD, log->place))
		return print_more(log, log->place, err);
	if (glob(log->place, GLOB_NOSORT, NULL, &found) != 0)
		return 0;
	qsort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, by_number);
	if (follow)
		log->place = text_copy(found.gl_pathv[0]);
	for (size_t i = 0; i < (follow ? 1 : found.gl_pathc); i++) {
		if (found.gl_pathc > 1 && !follow)
			dprintf(log->to, "==> %s <==\n", text_printable(found.gl_pathv[i]));
		log->printed = 0;
		if (print_more(log, found.gl_pathv[i], err) < 0)
			return -1;
	}
	return 0;
}

static int print_both(struct log *logs, bool follow, struct error *err)
{
	return print_log(&logs[0], follow, err) < 0 ? -1 : print_log(&logs[1], follow, err);
}

static bool is_unfinished(const struct chosen_job *chosen)
{
	return chosen_phase(chosen) == JOB_QUEUED || chosen_phase(chosen) == JOB_RUNNING;
}

/* The scheduler is asked ever more rarely, as many users may follow their jobs for days. */
static int follow_logs(struct chosen_job *chosen, struct log *logs, struct error *err)
{
	for (double pause = 2 * POLL_SECONDS; is_unfinished(chosen);
	     pause = MIN(1.2 * pause, ASK_SECONDS_MAX)) {
		for (double ask_at = clock_now() + pause; clock_now() < ask_at;
		     clock_sleep(POLL_SECONDS))
			if (print_both(logs, true, err) < 0)
				return -1;
		if (chosen_job_refresh(chosen, false, err) < 0)
			return -1;
	}
	for (double end = clock_now() + LATE_FILE_SECONDS;; clock_sleep(POLL_SECONDS)) {
		if (print_both(logs, true, err) < 0)
			return -1;
		if (logs[0].was_found || queue_of(&chosen->job) != &pbs_queue || clock_now() > end)
			break;
	}
	if (chosen_phase(chosen) == JOB_UNKNOWN)
		return fail(err, "job %s cannot be followed: %s; follow %s with tail -F",
			    past_job_id(&chosen->job), job_summary_remark(&chosen->job),
			    logs[0].place);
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

int job_logs_print(struct chosen_job *chosen, bool follow, struct error *err)
{
	const json_t *request = chosen_job_request(chosen, err);
	const char *id = past_job_id(&chosen->job);

	if (!request)
		return -1;
	if (follow && chosen->job.is_array && !chosen->index)
		return fail(err, "job %s is an array, and -f follows one task; name it as %s_INDEX",
			    id, queue_short_id(id));

	struct log logs[] = {
		{ job_log_place(chosen, request), .to = STDOUT_FILENO },
		{ with_index(job_description_of(request).errors, chosen->index),
		  .to = STDERR_FILENO },
	};

	if (!logs[0].place && queue_of(&chosen->job) == &kubernetes_queue)
		return print_from_pod(chosen, request, follow, err);
	if (!logs[0].place)
		return fail(err,
			    "the output of job %s went to a terminal or a pipe, and berth keeps no "
			    "copy; redirect it to a file, or use --detach",
			    id);
	if (logs[1].place && equal(logs[0].place, logs[1].place))
		logs[1].place = NULL;
	if ((follow ? follow_logs(chosen, logs, err) : print_both(logs, false, err)) < 0)
		return -1;
	if (logs[0].was_found)
		return 0;
	if (!is_unfinished(chosen))
		return fail(err,
			    "the log of job %s, %s, does not exist; it was moved, or the job never "
			    "started",
			    id, logs[0].place);
	say("job %s is %s, and its log %s does not exist yet; -f waits for it", id,
	    job_phase_name(chosen_phase(chosen)), logs[0].place);
	return 0;
}
