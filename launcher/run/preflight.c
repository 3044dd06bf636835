#include "launcher/run/preflight.h"

#include <string.h>
#include <unistd.h>

#include "launcher/planning/native.h"
#include "launcher/reporting/report_file.h"
#include "launcher/request/modes.h"
#include "launcher/run/launch.h"
#include "launcher/run/workspace.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"

static int check_files(const struct job_options *options, struct error *err)
{
	const char *report = options->results.report;
	const char *keep = options->results.keep && !options->dry_run
				   ? allocation_common_path(options->results.keep)
				   : NULL;

	list_each (xclbin, &options->devices.xclbins)
		if (access(*xclbin, R_OK) < 0)
			return fail_errno(err, "--xclbin %s", *xclbin);
	if (report && !strchr(path_parent(report), '{') && report_file_check(report, err) < 0)
		return -1;
	if (options->root.save && saving_check_output(options->root.save, false, err) < 0)
		return fail_within(err, "--save");
	if (keep && (make_directories(AT_FDCWD, keep, 0777) < 0 || access(keep, W_OK | X_OK) < 0))
		return fail_errno(err, "--keep %s", options->results.keep);
	return 0;
}

/* A planned job points to its request, so the request has to outlive this module's functions. */
static const struct request *as_preflight(const struct request *request)
{
	struct request *copy = allocate_permanent(sizeof *copy);

	*copy = request_for_preflight(*request);
	return copy;
}

int preflight_plan(const struct request *request, const struct context *context,
		   struct planned_job *job, struct error *err)
{
	const struct plan_inputs inputs = { as_preflight(request), context,
					    .personality = &native_personality };

	if (check_files(&request->options, err) < 0 || planner_start(&inputs, job, err) < 0)
		return -1;
	job_devices_release(&job->devices);
	return 0;
}

int preflight_run(const struct request *request, const struct context *context,
		  struct preflight *result, struct error *err)
{
	struct launch *launch = launch_create(as_preflight(request), context, &native_personality);

	*result = (struct preflight){ .status = STATUS_FAILED };
	if (launch_plan(launch, err) < 0)
		return -1;

	bool starts = launch_run_and_clean_up(launch, err) == 0;

	*result = (struct preflight){ launch->outcome.exit_status, launch->job.devices.needs };
	if (starts || result->status != STATUS_FAILED)
		return starts ? 0 : -1;
	/* Some login nodes allow no user namespaces. */
	say("the command could not be checked on this host: %s", err->text);
	return 0;
}
