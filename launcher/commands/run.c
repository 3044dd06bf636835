/* berth run: the one road from a request to a report. */
#include "launcher/commands/commands.h"

#include <sched.h>
#include <signal.h>

#include "launcher/image.h"
#include "launcher/reporting/documents.h"
#include "launcher/reporting/ending.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

struct run {
	struct planner planner;
	struct scratch scratch;
	struct outcome outcome;
	struct lost_files lost;
	int report;
};

static int take_operands(struct request *request, const struct words *operands, struct error *err)
{
	const char *image = operands->items[0];
	size_t first = operands->count > 1 && equal(operands->items[1], "--") ? 2 : 1;

	list_add(&request->images, image);
	for (size_t i = first; i < operands->count; i++)
		list_add(&request->command, operands->items[i]);
	if (request->verbose && text_matches(image, "*:/*") &&
	    !text_matches(image, "*://* oci*:* docker-archive:*"))
		return fail(err, "-v means verbose; berth's form is --bind %s", image);
	if (request->command.count && *request->command.items[0] == '-' && !request->use_entrypoint)
		return fail(err,
			    "%s follows the image, where the command is expected; put berth's "
			    "options before "
			    "the image, or hand it to the image's entrypoint with --use-entrypoint",
			    request->command.items[0]);
	return 0;
}

/* Before the job, so that hours of work do not end in a path that cannot be written. */
static int open_report(struct run *run, struct error *err)
{
	const struct request *request = &run->planner.request;

	if (!request->report || request->dry_run)
		return 0;
	/* Truncating /dev/stdout would wipe the job's log. */
	run->report = open(request->report,
			   O_WRONLY | O_CREAT | O_CLOEXEC |
				   (after(request->report, "/dev/std") ? O_APPEND : O_TRUNC),
			   0666);
	return run->report < 0 ? fail_errno(err, "--report %s", request->report) : 0;
}

static int make_keep_directory(const char *keep, struct error *err)
{
	if (keep && (make_directories(AT_FDCWD, keep, 0777) < 0 || access(keep, W_OK | X_OK) < 0))
		return fail_errno(err, "--keep %s", keep);
	return 0;
}

/* Returns whether the request was changed to do without what the host refused. */
static bool give_way(struct request *request, enum refusal refusal, const struct error *err)
{
	if (refusal == REFUSED_FUSE) {
		say_detail("%s; unpacking it instead", err->text);
		request->unpack = true;
	} else if (refusal == REFUSED_PROC) {
		say("%s; this host refuses a new /proc, so the job stays in its PID namespace",
		    err->text);
		request->namespaces &= ~CLONE_NEWPID;
	}
	return refusal != REFUSED_NOTHING;
}

static int make_plan(struct planner *planner, struct error *err)
{
	do {
		planner->refusal = REFUSED_NOTHING;
		if (planner_start(planner, err) == 0 &&
		    image_obtain(&planner->request, &planner->config, &planner->image, err) == 0 &&
		    planner_finish(planner, err) == 0)
			return 0;
	} while (give_way(&planner->request, planner->refusal, err));
	return -1;
}

static int start_job(struct run *run, struct error *err)
{
	struct planner *planner = &run->planner;

	for (;;) {
		if (scratch_create(&planner->plan, &run->scratch, err) < 0)
			return -1;
		if (job_run(&planner->plan, &run->scratch, &run->outcome, err) == 0)
			return 0;
		if (run->outcome.refusal)
			scratch_finish_sweep(&run->scratch);
		scratch_release(&run->scratch);
		if (!give_way(&planner->request, run->outcome.refusal, err) ||
		    make_plan(planner, err) < 0)
			return -1;
	}
}

static void collect_lost_files(struct run *run)
{
	const char *keep = run->planner.request.keep;
	struct error err;

	if (lost_files_collect(&run->planner.plan, &run->scratch, keep, &run->lost, &err) == 0) {
		ending_name_lost(&run->lost, keep);
		return;
	}

	const char *place = scratch_preserve(&run->scratch);

	say_error("%s; the job's files are still in %s on this node: take them from there, and "
		  "remove it",
		  err.text, place ? place : run->scratch.path);
	if (!run->outcome.exit_status)
		run->outcome.exit_status = STATUS_FAILED;
}

static void write_report(struct run *run, const struct error *failure)
{
	const char *text = document_report(&run->planner, &run->outcome, &run->lost, failure);

	if (write_all(run->report, text, strlen(text)) == 0 && close(run->report) == 0)
		return;
	say_error("--report %s: %s", run->planner.request.report, strerror(errno));
	if (!run->outcome.exit_status)
		run->outcome.exit_status = STATUS_FAILED;
}

static int prepare(struct run *run, const struct words *operands, struct error *err)
{
	struct planner *planner = &run->planner;

	planner->user = user_find();
	if (take_operands(&planner->request, operands, err) < 0 || open_report(run, err) < 0 ||
	    config_load(&planner->user, &planner->config, err) < 0 || make_plan(planner, err) < 0)
		return -1;
	if (!planner->request.dry_run)
		return make_keep_directory(planner->request.keep, err);

	const char *text = document_plan(planner);

	return write_all(STDOUT_FILENO, text, strlen(text)) < 0 ? fail_errno(err, "print the plan")
								: 0;
}

/* A shell goes on with its loop after Ctrl-C, unless its child dies of the signal too. */
static void die_of_interrupt(void)
{
	sigset_t interrupt;

	sigemptyset(&interrupt);
	sigaddset(&interrupt, SIGINT);
	signal(SIGINT, SIG_DFL);
	raise(SIGINT);
	sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
}

int command_run(const struct request *request, const struct words *operands, struct error *err)
{
	/* Lasting, as the scratch's sweeper may still be at work when we return. */
	struct run *run = lasting(sizeof *run);

	run->planner.request = *request;
	run->outcome.exit_status = STATUS_FAILED;
	run->report = -1;

	int result = prepare(run, operands, err);

	if (result == 0 && request->dry_run)
		return 0;
	if (result == 0)
		result = start_job(run, err);
	if (result < 0)
		say_error("%s", err->text);
	ending_explain(&run->planner, &run->outcome);
	if (result == 0) {
		collect_lost_files(run);
		scratch_release(&run->scratch);
	}
	if (run->report >= 0)
		write_report(run, result < 0 ? err : NULL);
	if (run->outcome.ended_by == ENDED_BY_SIGNAL && run->outcome.signal == SIGINT)
		die_of_interrupt();
	return run->outcome.exit_status;
}
