/* berth run and berth shell: the one road from a request to a report. */
#include "launcher/commands/commands.h"

#include <signal.h>
#include <termios.h>

#include "launcher/reporting/documents.h"
#include "launcher/reporting/ending.h"
#include "launcher/reporting/interruption.h"
#include "launcher/reporting/lost_files.h"
#include "launcher/reporting/report_file.h"
#include "launcher/run/detach.h"
#include "launcher/run/launch.h"
#include "launcher/run/needed_paths.h"
#include "launcher/run/registration.h"
#include "launcher/run/save_option.h"
#include "launcher/storage/stall_watch.h"
#include "runtime/base/clock.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/spawn.h"
#include "runtime/base/text.h"
#include "runtime/host/terminal.h"

/* In units of stall_time. A server that fails over is silent for minutes. */
enum { STALL_PATIENCE = 10 };

struct run {
	struct planner planner;
	struct scratch scratch;
	struct workspace workspace;
	struct outcome outcome;
	struct lost_files lost;
	struct report_file report;
	struct interruption interruption;
	struct stall_watch stall;
	double started_at; /* berth, and later the job */
};

/* For the thread that reports an interruption, as planning goes on meanwhile. */
struct early_report {
	struct planner planner;
	struct report_file file;
};

static void report_interruption(int signal, const void *context)
{
	const struct early_report *early = context;
	const struct outcome outcome = { .ended_by = ENDED_BY_SIGNAL,
					 .exit_status = STATUS_SIGNAL + signal,
					 .signal = signal };
	struct error reason;

	error_set(&reason, "berth was ended by signal %d (%s) before the job had started", signal,
		  strsignal(signal));
	report_file_write(
		&early->file, NULL,
		document_report(&early->planner, &outcome, &(struct lost_files){ 0 }, &reason));
}

static int open_report(struct run *run, struct error *err)
{
	const struct request *request = &run->planner.request;

	if (!request->report || request->dry_run)
		return 0;
	if (report_file_open(request->report, &run->planner.allocation, &run->report, err) < 0)
		return -1;

	struct early_report *early = allocate_permanent(sizeof *early);

	*early = (struct early_report){ run->planner, run->report };
	run->interruption =
		(struct interruption){ .last_words = report_interruption, .context = early };
	interruption_watch(&run->interruption);
	return 0;
}

static void write_report(struct run *run, const struct error *failure)
{
	const char *text = document_report(&run->planner, &run->outcome, &run->lost, failure);

	if (report_file_write(&run->report, run->planner.job_id, text) == 0)
		return;
	say_error("--report %s: %s", run->report.path, strerror(errno));
	if (!run->outcome.exit_status)
		run->outcome.exit_status = STATUS_FAILED;
}

static void report_stall(int status, const struct error *reason, void *context)
{
	struct run *run = context;

	if (run->scratch.locked_dir.fd >= 0 && run->planner.plan.keeping != KEEP_NOTHING) {
		run->lost.preserved_in = scratch_preserve(&run->scratch);
		say_error("what the job wrote outside its directory is still in %s on this node: "
			  "take it from there within %d days",
			  run->lost.preserved_in, SCRATCH_PRESERVED_DAYS);
	}
	run->outcome.ended_by = status == STATUS_TIME_LIMIT ? ENDED_BY_TIME : ENDED_BY_ERROR;
	run->outcome.exit_status = status;
	if (run->report.path)
		write_report(run, reason);
}

static void watch_for_stall(struct run *run)
{
	const struct config *config = &run->planner.config;
	double asked = run->planner.request.seconds;
	double seconds = asked > 0 ? asked : config->default_time;
	double stall_seconds =
		config->stall_seconds > 0 ? config->stall_seconds : DEFAULT_STALL_SECONDS;
	const struct stall_policy policy = {
		.paths = needed_paths(&run->planner),
		.deadline = seconds > 0 ? run->started_at + seconds : 0,
		.patience_seconds = STALL_PATIENCE * stall_seconds,
		.was_told_to_end = run->outcome.was_told_to_end,
		.last_words = report_stall,
		.context = run,
	};

	stall_watch_start(&run->stall, &policy);
}

static int prepare(struct run *run, const struct words *operands, struct error *err)
{
	struct planner *planner = &run->planner;

	watch_for_stall(run);

	int result = launch_begin(planner, operands, err);

	/* Again, now that the config is known. */
	watch_for_stall(run);
	if (result == 0)
		result = planner_read_allocation(planner, err);
	/* A failure so far is reported too. */
	if (open_report(run, err) < 0 || result < 0)
		return -1;
	if (!planner->request.dry_run)
		ending_foretell(&planner->allocation);
	if (registration_begin(planner, err) < 0 ||
	    save_option_prepare(planner, &run->workspace, err) < 0 ||
	    launch_plan(planner, err) < 0 ||
	    save_option_describe(planner, &run->workspace, err) < 0)
		return -1;
	if (!planner->request.dry_run) {
		registration_complete(planner);
		return lost_files_prepare(&planner->request, &planner->allocation, &run->lost, err);
	}

	const char *text = document_plan(planner);

	return write_all(STDOUT_FILENO, text, strlen(text)) < 0 ? fail_errno(err, "print the plan")
								: 0;
}

/* A killed shell or editor leaves the terminal raw, and a shell does not hand it back. */
static void take_terminal_back(const struct run *run, const struct termios *modes)
{
	if (run->planner.request.is_shell)
		tcsetpgrp(STDIN_FILENO, getpgrp());
	if (run->outcome.ended_by != ENDED_BY_EXIT && terminal_is_ours())
		tcsetattr(STDIN_FILENO, TCSANOW, modes);
}

/* failure is NULL unless the job could not be started. */
static int conclude(struct run *run, const struct error *failure)
{
	const struct rules *rules = run->planner.request.rules;

	if (!failure)
		ending_settle(&run->planner, &run->outcome);
	if (rules) {
		if (!failure)
			scratch_release(&run->scratch);
		return rules->conclude(&run->planner, &run->outcome, failure);
	}
	ending_explain(&run->planner, &run->outcome, failure);
	save_option_finish(&run->planner, &run->workspace, &run->scratch, &run->outcome);
	if (!failure) {
		lost_files_settle(&run->planner, &run->scratch, &run->lost, &run->outcome);
		scratch_release(&run->scratch);
	}
	if (run->report.path)
		write_report(run, failure);
	if (run->outcome.ended_by == ENDED_BY_SIGNAL && run->outcome.signal == SIGINT)
		die_of_signal(SIGINT);
	return run->outcome.exit_status;
}

int command_run(const struct request *request, const struct words *operands, struct error *err)
{
	/* Lasting, as the scratch's sweeper may still be at work when we return. */
	struct run *run = allocate_permanent(sizeof *run);

	struct termios modes;
	bool had_terminal = terminal_is_ours() && tcgetattr(STDIN_FILENO, &modes) == 0;

	if (request->log && !request->detach)
		return fail(err, "--log is for --detach; redirect the output with > instead");
	if (request->detach)
		detach_prepare();
	run->planner.request = *request;
	run->outcome.exit_status = STATUS_FAILED;
	run->scratch = SCRATCH_NONE;
	run->started_at = clock_now();

	int result = prepare(run, operands, err);

	if (result == 0 && request->dry_run) {
		save_option_finish(&run->planner, &run->workspace, &run->scratch, &run->outcome);
		return 0;
	}
	interruption_unwatch(&run->interruption);
	stall_watch_stop(&run->stall);
	if (result == 0 && request->detach)
		result = detach_fork(&run->planner, err);
	if (result == 0) {
		report_file_remove_old(&run->report);
		run->started_at = clock_now();
		result = launch_job(&run->planner, &run->scratch, &run->outcome, err);
	}
	watch_for_stall(run);
	if (result == 0 && had_terminal && !run->outcome.berth_was_killed)
		take_terminal_back(run, &modes);
	return conclude(run, result < 0 ? err : NULL);
}

int command_shell(const struct request *request, const struct words *operands, struct error *err)
{
	struct request shell = *request;

	shell.is_shell = true;
	return command_run(&shell, operands, err);
}
