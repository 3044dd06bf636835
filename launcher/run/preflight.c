#include "launcher/run/preflight.h"

#include <unistd.h>

#include "launcher/reporting/report_file.h"
#include "launcher/run/launch.h"
#include "launcher/run/saving.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

static int check_files(const struct request *request, struct error *err)
{
	const char *report = request->report;
	const char *keep =
		request->keep && !request->dry_run ? allocation_common_path(request->keep) : NULL;

	list_each (xclbin, &request->xclbins)
		if (access(*xclbin, R_OK) < 0)
			return fail_errno(err, "--xclbin %s", *xclbin);
	if (report && !strchr(path_parent(report), '{') && report_file_check(report, err) < 0)
		return -1;
	if (request->save && saving_check_output(request->save, false, err) < 0)
		return fail_within(err, "--save");
	if (keep && (make_directories(AT_FDCWD, keep, 0777) < 0 || access(keep, W_OK | X_OK) < 0))
		return fail_errno(err, "--keep %s", request->keep);
	return 0;
}

int preflight_plan(struct planner *planner, struct error *err)
{
	struct request *request = &planner->request;

	if (check_files(request, err) < 0)
		return -1;
	/* The limits are the node's, and not this host's. */
	request->preflight = true;
	request->memory_bytes = request->cpus = 0;
	request->report = NULL;
	request->pull = PULL_NEVER;
	if (planner_start(planner, err) < 0)
		return -1;
	hooks_dismiss(&planner->hooks);
	return 0;
}

int preflight_run(const struct planner *planner, const char *image, struct preflight *result,
		  struct error *err)
{
	/* Lasting, for the scratch's sweeper. */
	struct scratch *scratch = allocate_permanent(sizeof *scratch);
	struct planner copy = *planner;
	struct outcome outcome;

	*result = (struct preflight){ STATUS_FAILED, planner->needs };
	copy.request.images = (struct words){ 0 };
	list_add(&copy.request.images, image);
	if (launch_plan(&copy, err) < 0)
		return -1;
	result->needs = copy.needs;
	if (launch_job(&copy, scratch, &outcome, err) == 0) {
		scratch_finish_sweep(scratch);
		scratch_release(scratch);
		result->status = outcome.exit_status;
		return 0;
	}
	result->status = outcome.exit_status;
	if (result->status != STATUS_FAILED)
		return -1;
	/* Some login nodes allow no user namespaces. */
	say("the command could not be checked on this host: %s", err->text);
	return 0;
}
