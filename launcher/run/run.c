#include "launcher/run/run.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "launcher/code/snapshot.h"
#include "launcher/history/site_log.h"
#include "launcher/reporting/ending.h"
#include "launcher/reporting/lost_files.h"
#include "launcher/reporting/plan_document.h"
#include "launcher/reporting/report_document.h"
#include "launcher/reporting/report_file.h"
#include "launcher/reporting/signal_watch.h"
#include "launcher/request/modes.h"
#include "launcher/run/launch.h"
#include "launcher/run/needed_paths.h"
#include "launcher/run/overlay_writing.h"
#include "launcher/run/registration.h"
#include "launcher/run/resuming.h"
#include "launcher/run/save_option.h"
#include "launcher/run/workspace.h"
#include "launcher/storage/stall_watch.h"
#include "runtime/base/clock.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"
#include "runtime/host/terminal.h"
#include "runtime/state/scratch.h"
#include "runtime/state/scratch_layout.h"

/* berth waits this many times stall_time, since a server that fails over is down for minutes. */
enum { STALL_TIMEOUT_FACTOR = 10 };

struct run {
	struct request request;
	struct request changing_request; /* planned instead, if changes to the root are kept */
	struct context context;
	struct launch *launch;
	struct workspace workspace;
	struct lost_files lost;
	struct report_file report;
	struct signal_watch signal_watch;
	struct stall_watch stall;
	double started_at; /* when berth started, and later when the job did */
};

/* The thread that reports an interruption gets copies, because planning goes on meanwhile. */
struct early_report {
	struct planned_job job;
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
		report_document(&early->job, &outcome, &(struct lost_files){ 0 }, &reason));
}

static int open_report(struct run *run, struct error *err)
{
	const struct job_options *options = &run->request.options;

	if (!options->results.report || options->dry_run)
		return 0;
	if (report_file_open(options->results.report, &run->context.allocation, &run->report, err) <
	    0)
		return -1;

	struct early_report *early = allocate_permanent(sizeof *early);

	*early = (struct early_report){ run->launch->job, run->report };
	run->signal_watch =
		(struct signal_watch){ .on_abort = report_interruption, .context = early };
	signal_watch_start(&run->signal_watch);
	return 0;
}

static void write_report(struct run *run, const struct error *failure)
{
	struct launch *launch = run->launch;
	const char *text = report_document(&launch->job, &launch->outcome, &run->lost, failure);

	if (report_file_write(&run->report, launch->inputs.job_id, text) == 0)
		return;
	say_error("--report %s: %s", run->report.path, strerror(errno));
	if (!launch->outcome.exit_status)
		launch->outcome.exit_status = STATUS_FAILED;
}

static void report_stall(int status, const struct error *reason, void *context)
{
	struct run *run = context;
	struct launch *launch = run->launch;

	if (launch->scratch.locked_dir.fd >= 0 && launch->job.plan.keeping != KEEP_NOTHING) {
		run->lost.preserved_in = scratch_preserve(&launch->scratch);
		say_error("what the job wrote outside its directory is still in %s on this node: "
			  "take it from there within %d days",
			  run->lost.preserved_in, SCRATCH_PRESERVED_DAYS);
	}
	launch->outcome.ended_by = status == STATUS_TIME_LIMIT ? ENDED_BY_TIME : ENDED_BY_ERROR;
	launch->outcome.exit_status = status;
	if (run->report.path)
		write_report(run, reason);
}

static void watch_for_stall(struct run *run)
{
	const struct config *config = &run->context.config;
	double asked = run->request.options.limits.time.seconds;
	double seconds = asked > 0 ? asked : config->default_time;
	double stall_seconds =
		config->stall_seconds > 0 ? config->stall_seconds : DEFAULT_STALL_SECONDS;
	const struct stall_policy policy = {
		.paths = needed_paths(&run->request, config),
		.deadline = seconds > 0 ? run->started_at + seconds : 0,
		.timeout_seconds = STALL_TIMEOUT_FACTOR * stall_seconds,
		.was_terminated = run->launch->outcome.was_terminated,
		.on_abort = report_stall,
		.context = run,
	};

	stall_watch_start(&run->stall, &policy);
}

static int read_context(struct run *run, const struct front_end *front_end, struct error *err)
{
	const struct request *request = &run->request;

	watch_for_stall(run);
	if ((front_end->check && front_end->check(request, err) < 0) ||
	    context_load(request->options.start_directory, &run->context, err) < 0)
		return -1;
	/* The config names more paths to watch. */
	watch_for_stall(run);
	return context_read_allocation(request, &run->context, err) < 0
		       ? -1
		       : resuming_begin(&run->request.submitted, &run->context.allocation, err);
}

static int plan_to_save(struct run *run, struct error *err)
{
	if (save_option_prepare(run->request.options.root.save, &run->context, &run->workspace,
				err) < 0)
		return -1;
	run->changing_request = request_for_saving(run->request, run->workspace.path);
	run->launch->inputs.request = &run->changing_request;
	return launch_plan(run->launch, err) < 0
		       ? -1
		       : save_option_describe(&run->launch->job, &run->workspace, err);
}

static int plan(struct run *run, struct error *err)
{
	if (run->request.options.root.save)
		return plan_to_save(run, err);
	if (overlay_writing_is_asked(&run->request, &run->context.config)) {
		if (workspace_create(&run->context, &run->workspace, err) < 0)
			return -1;
		run->changing_request = request_for_overlay_file(run->request, run->workspace.path);
		run->launch->inputs.request = &run->changing_request;
	} else if (run->request.options.root.writable) {
		run->changing_request = request_for_sandbox(run->request);
		run->launch->inputs.request = &run->changing_request;
	}
	return launch_plan(run->launch, err);
}

static int prepare(struct run *run, const struct front_end *front_end, struct error *err)
{
	const struct job_options *options = &run->request.options;
	const struct allocation *allocation = &run->context.allocation;
	struct launch *launch = run->launch;
	int result = read_context(run, front_end, err);

	/* The report is opened even after a failure, so that it records the failure. */
	if (open_report(run, err) < 0 || result < 0)
		return -1;
	if (!options->dry_run)
		ending_prepare_pod_message(allocation);
	if (run->request.pins.snapshot && !options->dry_run &&
	    snapshot_refresh(run->request.pins.snapshot, &run->request.pins.untracked, err) < 0)
		return -1;
	if (registration_begin(&run->request, allocation, &launch->inputs.job_id,
			       &launch->inputs.job_state, err) < 0 ||
	    plan(run, err) < 0)
		return -1;
	if (options->dry_run) {
		const char *text = plan_document(&launch->job);

		return write_all(STDOUT_FILENO, text, strlen(text)) < 0
			       ? fail_errno(err, "print the plan")
			       : 0;
	}
	registration_complete(&launch->job);
	return lost_files_prepare(options->results.keep, allocation, &run->lost, err);
}

static int start(struct run *run, const struct front_end *front_end, struct error *err)
{
	struct detached_job detached = { 0 };

	if (run->request.detach.is_detached && detach_fork(&run->launch->job, &detached, err) < 0)
		return -1;
	if (detached.pid)
		_exit(front_end->announce(&detached, front_end->personality->settings));
	report_file_remove_old(&run->report);
	run->started_at = clock_now();
	recording_prepare(&run->launch->recording, &run->launch->job);
	return launch_run(run->launch, err);
}

/* A killed shell or editor leaves the terminal raw, and a shell does not hand the terminal back. */
static void take_terminal_back(const struct run *run, const struct termios *modes)
{
	if (run->request.is_shell)
		tcsetpgrp(STDIN_FILENO, getpgrp());
	if (run->launch->outcome.ended_by != ENDED_BY_EXIT && terminal_is_ours())
		tcsetattr(STDIN_FILENO, TCSANOW, modes);
}

/* A task that was told to end may be queued again, and then needs the snapshot. */
static void leave_snapshot(const struct run *run, struct outcome *outcome)
{
	const struct allocation *allocation = &run->context.allocation;
	const struct submitted_job *submitted = &run->request.submitted;
	bool may_run_again =
		submitted->key &&
		(outcome->was_terminated || outcome->berth_was_killed ||
		 (outcome->ended_by == ENDED_BY_TIME && submitted->attempt <= submitted->resumes));
	struct error err;

	if (snapshot_finish_task(run->request.pins.snapshot,
				 may_run_again ? NULL
					       : allocation_task_path(allocation, "{index}.{rank}"),
				 &err) == 0)
		return;
	say_error("%s", err.text);
	if (!outcome->exit_status)
		outcome->exit_status = STATUS_FAILED;
}

/* This comes last, as queueing the job again may end berth. It needs no file server to answer. */
static void record_ending(struct run *run, struct words reasons, const struct error *failure)
{
	struct launch *launch = run->launch;
	struct outcome *outcome = &launch->outcome;
	struct recorded_ending ending = { outcome, .reasons = reasons };

	if (!launch->recording.job)
		recording_prepare(&launch->recording, &launch->job);
	if (run->request.submitted.resumes || recording_is_due(&launch->recording, outcome))
		stall_watch_stop(&run->stall);
	ending.resumed_as = resuming_finish(&launch->job, outcome);
	if (recording_is_due(&launch->recording, outcome)) {
		ending.report = report_to_json(&launch->job, outcome, &run->lost, failure);
		recording_finish(&launch->recording, &ending);
	}
	site_log_job(&launch->job, outcome);
}

/* failure is NULL unless the job could not be started. */
static int conclude(struct run *run, const struct error *failure)
{
	struct launch *launch = run->launch;
	struct outcome *outcome = &launch->outcome;
	const struct words reasons = ending_explain(&launch->job, outcome, failure);

	if (run->workspace.path && run->request.options.root.save)
		save_option_finish(&launch->job, &run->workspace, &launch->scratch, outcome);
	if (!failure) {
		lost_files_handle(&launch->job, &launch->scratch, &run->lost, outcome);
		scratch_release(&launch->scratch);
	}
	if (run->request.pins.snapshot && !run->request.options.dry_run)
		leave_snapshot(run, outcome);
	if (run->report.path)
		write_report(run, failure);
	record_ending(run, reasons, failure);
	if (outcome->ended_by == ENDED_BY_SIGNAL && outcome->signal == SIGINT)
		die_of_signal(SIGINT);
	return outcome->exit_status;
}

int run_job(const struct request *request, const struct front_end *front_end)
{
	/* This is never freed, because the stall watch's thread still runs after the return. */
	struct run *run = allocate_permanent(sizeof *run);
	struct launch *launch = launch_create(&run->request, &run->context, front_end->personality);
	struct termios modes;
	bool had_terminal = terminal_is_ours() && tcgetattr(STDIN_FILENO, &modes) == 0;
	struct error err;

	*run = (struct run){ *request, .launch = launch, .workspace.locked_dir.fd = -1,
			     .started_at = clock_now() };
	if (request->detach.is_detached)
		detach_prepare();

	bool is_planned = prepare(run, front_end, &err) == 0;

	if (is_planned && request->options.dry_run) {
		workspace_discard(&run->workspace);
		return 0;
	}
	signal_watch_stop(&run->signal_watch);
	stall_watch_stop(&run->stall);

	const struct error *failure = is_planned && start(run, front_end, &err) == 0 ? NULL : &err;

	watch_for_stall(run);
	if (!failure && had_terminal && !launch->outcome.berth_was_killed)
		take_terminal_back(run, &modes);
	if (!failure)
		launch->job.plan.limits =
			ending_final_limits(&launch->job, &launch->allocation, &launch->outcome);
	if (run->workspace.path && !request->options.root.save)
		overlay_writing_finish(&launch->job, &run->workspace, &launch->outcome);
	if (!front_end->conclude)
		return conclude(run, failure);
	if (!failure)
		scratch_release(&launch->scratch);
	record_ending(run, (struct words){ 0 }, failure);
	return front_end->conclude(&launch->job, &launch->outcome, failure);
}
