#include "launcher/doctor/site.h"

#include "images/index/request.h"
#include "launcher/devices/device.h"
#include "launcher/devices/discovery.h"
#include "launcher/image/image.h"
#include "launcher/image/overlay_file.h"
#include "launcher/planning/binds.h"
#include "launcher/submit/choice.h"
#include "launcher/submit/submission.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/server_status.h"
#include "runtime/base/spawn.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

#define TIMEOUT_SECONDS 10

/* Run without arguments, each helper prints a known message, which shows that its libraries
 * load. */
static struct finding examine_helpers(void)
{
	static const char *const helpers[] = { IMAGE_HELPER, MOUNT_HELPER };
	struct finding finding = { "installation", GRADE_OK,
				   format("berth " BERTH_VERSION " in %s, and its helpers start",
					  path_installed("")),
				   "no image can be fetched, unpacked or mounted", NULL };
	struct spawned child;
	struct error err;

	array_each (helper, helpers) {
		const char *argv[] = { path_installed(*helper), NULL };
		bool ran = spawn_run((struct spawn){ argv, .seconds = TIMEOUT_SECONDS,
						     .with_errors = true },
				     &child, &err) == 0;

		if (!ran || !strstr(child.answer.data, "is started by berth"))
			return (struct finding){
				finding.subject, GRADE_BROKEN,
				ran ? spawn_last_line(&child) : text_copy(err.text),
				finding.without,
				"install berth again, with the libraries that it needs"
			};
	}
	return finding;
}

static struct finding examine_overlay_programs(void)
{
	const char *subject = "overlay files",
		   *without = "ext3 overlay files, and SIFs that hold one, cannot be used";
	struct error err;

	if (overlay_file_check_programs(&err) < 0)
		return finding_from_error(subject, GRADE_LIMITED, &err, without);
	return (struct finding){ subject, GRADE_OK, "fuse2fs and e2fsprogs are installed", without,
				 NULL };
}

static int check_trusted_keys(const struct config *config, struct error *err)
{
	struct image_request wanted = image_request_base(&(struct image_options){ 0 }, config);
	struct bytes answer;

	wanted.keys = config->policy.trusted_keys;
	return wanted.keys.count && image_helper_ask("check-keys", &wanted, &answer, err) < 0
		       ? fail_within(err, "trusted_keys")
		       : 0;
}

static struct finding examine_config(struct context *context)
{
	struct config *config = &context->config;
	const char *without = "no command works";
	struct error err;
	struct mount mount;

	if (config_load(&context->user, config, &err) < 0) {
		/* The rest is examined with what was read up to the mistake. */
		config_apply_variables(config);
		return finding_from_error("config", GRADE_BROKEN, &err, without);
	}
	list_each (bind, &config->binds)
		if (parse_configured_bind(bind, &mount, &err) < 0)
			return finding_from_error("config", GRADE_BROKEN, &err, "no job can start");
	if (check_trusted_keys(config, &err) < 0)
		return finding_from_error(
			"config", config->policy.signature_file ? GRADE_BROKEN : GRADE_LIMITED,
			&err, "no signature can be checked with the trusted keys");
	return (struct finding){ "config", GRADE_OK,
				 config->files.count
					 ? text_join(&config->files, ", ")
					 : "there is no berth.json, so the defaults hold",
				 without, NULL };
}

static struct finding examine_allocation(const struct allocation *allocation)
{
	double memory = allocation->memory_bytes.value;

	return (struct finding){
		"scheduler", GRADE_OK,
		format("in %s job %s, with %s of memory, %s CPUs and %s time limit",
		       allocation->scheduler, allocation->job_id ? allocation->job_id : "(unnamed)",
		       memory > 0 ? human_size((uint64_t)memory).text : "any amount",
		       allocation->cpus.value > 0 ? format("%g", allocation->cpus.value) : "all",
		       allocation->seconds.value > 0
			       ? format("a %s", human_duration(allocation->seconds.value).text)
			       : "no known"),
		"only flags set limits", NULL
	};
}

/* Runs a query that reaches the scheduler's controller and changes nothing. */
static struct finding examine_client(const struct config *config)
{
	const char *without = "berth submit cannot queue a job; berth run works", *client;
	const struct backend *backend;
	struct words argv = { 0 };
	struct spawned child;
	struct error err;

	if (backend_choose(config->scheduler, &backend, &client, &err) < 0)
		return finding_from_error("scheduler", GRADE_LIMITED, &err, without);
	if (backend == &kubernetes_backend)
		words_add(&argv, client, "auth", "can-i", "create", "jobs");
	else if (backend == &slurm_backend || backend == &slurm_qsub_backend)
		words_add(&argv, "sinfo", "--noheader", "--format=%P");
	else
		words_add(&argv, "qstat", "-B");

	bool ran = spawn_run((struct spawn){ argv.items, .seconds = TIMEOUT_SECONDS,
					     .with_errors = true },
			     &child, &err) == 0;

	if (ran && !child.status)
		return (struct finding){ "scheduler", GRADE_OK,
					 format("%s answers, through %s", backend->name, client),
					 without, NULL };
	return (struct finding){ "scheduler", GRADE_LIMITED,
				 format("%s does not answer: %s", backend->name,
					ran ? spawn_last_line(&child) : err.text),
				 without,
				 format("see why %s fails, or set \"scheduler\" in berth.json",
					text_shell_line(&argv)) };
}

void examine_site(struct context *context, struct findings *findings)
{
	struct error err;

	list_add(findings, examine_helpers());
	list_add(findings, examine_config(context));
	list_add(findings, examine_overlay_programs());
	if (context_read_allocation(NULL, context, &err) < 0)
		list_add(findings,
			 finding_from_error("scheduler", GRADE_BROKEN, &err, "no job can start"));
	else
		list_add(findings, context->allocation.scheduler
					   ? examine_allocation(&context->allocation)
					   : examine_client(&context->config));
}

static struct finding examine_problem(const char *subject, const char *problem, const char *without)
{
	struct error err;

	error_set(&err, "%s", problem);
	return finding_from_error(subject, GRADE_LIMITED, &err, without);
}

void examine_devices(const struct context *context, struct findings *findings)
{
	struct words usable = { 0 };
	struct device_discovery discovery;
	struct error err;

	if (devices_discover(&(struct device_options){ 0 }, context, "/", &discovery, &err) < 0) {
		list_add(findings,
			 finding_from_error("devices", GRADE_BROKEN, &err, "no job can start"));
		return;
	}
	list_each (broken, &discovery.inventory.broken)
		list_add(findings, examine_problem("devices", broken->error,
						   "a job that asks for such a device fails"));
	list_each (device, &discovery.inventory.devices) {
		if (device->allotted && !device->problem)
			list_add(&usable, device_name(device));
		else if (device->problem && (device->allotted || !context->allocation.scheduler))
			list_add(findings, examine_problem("devices",
							   format("%s: %s", device_name(device),
								  device->problem),
							   "jobs cannot have it"));
	}
	list_add(findings, { "devices", GRADE_OK,
			     usable.count ? format("%s; berth device test tries them",
						   text_join(&usable, ", "))
					  : "none that you may use",
			     "jobs have only CPUs", NULL });
}
