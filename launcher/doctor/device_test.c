#include "launcher/doctor/device_test.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <sys/wait.h>

#include "launcher/devices/leases.h"
#include "launcher/doctor/findings.h"
#include "runtime/base/path.h"
#include "runtime/base/private.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

#define PROBE "/.berth/probe"
#define HOST_LIBRARIES "/.berth/host"
#define HOST_LOADER "/.berth/loader"
#define DEFAULT_SECONDS 120

enum { STATUS_NOT_RUN = 77 };

static struct device_test_step probe_step(const char *name, const char *verb,
					  const struct words *nodes, const char *remedy)
{
	struct device_test_step step = { name, .remedy = remedy };

	words_add(&step.command, PROBE, verb);
	words_append(&step.command, nodes);
	return step;
}

static struct words foreign_nodes(const struct device *device, const struct devices *all)
{
	struct words nodes = { 0 };

	list_each (other, all) {
		bool must_be_hidden = other->hook->device_class || other->hook == device->hook;

		list_each (node, &other->nodes)
			if (must_be_hidden && !device_is_from_cdi(other) &&
			    !words_contain(&device->nodes, *node) && !words_contain(&nodes, *node))
				list_add(&nodes, *node);
		list_each (node, &other->management_nodes)
			if (!words_contain(&nodes, *node))
				list_add(&nodes, *node);
	}
	return nodes;
}

/* Adds the steps that the hook describes. A hook need not support the verb test. */
static void add_hooks_steps(const struct device_test *test, const struct device *device,
			    struct device_test_steps *steps)
{
	json_t *request = hook_request(test->context, test->workdir);
	struct hook hook = *device->hook;
	struct error err = { .text = "its hook has no test" };
	const json_t *answer = NULL, *entry;
	size_t index, before = steps->count;

	json_object_set_new(request, "devices", json_pack("[o]", json_from_text(device->id)));
	if (device_is_from_cdi(device))
		error_set(&err, "a CDI file describes no test");
	else if (hook_start(&hook, "test", request, &err) == 0)
		answer = hook_finish(&hook, &err);
	json_array_foreach (json_object_get(answer, "steps"), index, entry) {
		struct device_test_step step = {
			json_text_at(entry, "name"), json_words_at(entry, "command"),
			!json_is_false(json_object_get(entry, "needs_image")),
			.remedy = json_text_at(entry, "remedy")
		};

		if (step.name && step.command.count)
			list_add(steps, step);
	}
	if (steps->count == before)
		list_add(steps,
			 { "driver", .result = RESULT_NOT_RUN, .detail = text_copy(err.text) });
}

static void add_option(struct words *argv, const char *option, const char *value)
{
	list_add(argv, format("%s=%s", option, value));
}

static const char *path_of_library(const char *name)
{
	void *library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
	struct link_map *map;

	return library && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : name;
}

static struct words run_command(const struct job_options *options, const struct device *device,
				const struct device_test_step *step, const char *root)
{
	const struct words *xclbins = &options->devices.xclbins;
	double seconds = options->limits.time.seconds;
	bool on_hosts_libc = !step->needs_image && equal(step->command.items[0], PROBE);
	struct words argv = { 0 };

	words_add(&argv, path_installed("bin/berth"), "run", "--quiet");
	add_option(&argv, "--gpus", "none");
	add_option(&argv, "--fpgas", "none");
	add_option(&argv, "--device", device_name(device));
	add_option(&argv, "--time", format("%.3fs", seconds > 0 ? seconds : DEFAULT_SECONDS));
	add_option(&argv, "--grace", "1s");
	add_option(&argv, "--bind",
		   format("%s:" PROBE ":ro", path_installed("libexec/berth/berth-probe")));
	list_each (bind, &options->mounts.binds)
		add_option(&argv, "--bind", *bind);
	list_each (variable, &options->environment.env)
		add_option(&argv, "--env", *variable);
	for (size_t i = 0; step->needs_image && i < xclbins->count; i++) {
		add_option(&argv, "--xclbin", xclbins->items[i]);
		add_option(&argv, "--bind",
			   format("%s:/.berth/files/%zu:ro", xclbins->items[i], i));
	}
	if (on_hosts_libc) {
		add_option(
			&argv, "--bind",
			format("%s:" HOST_LIBRARIES ":ro", path_parent(path_of_library(LIBC_SO))));
		add_option(&argv, "--bind",
			   format("%s:" HOST_LOADER ":ro", path_of_library(LD_SO)));
	}
	words_add(&argv, "--", root);
	if (on_hosts_libc)
		words_add(&argv, HOST_LOADER, "--library-path", HOST_LIBRARIES);
	words_append(&argv, &step->command);
	return argv;
}

static int run_step(const struct words *argv, struct device_test_step *step, struct error *err)
{
	struct spawned run;

	if (spawn_run((struct spawn){ argv->items, .with_errors = true }, &run, err) < 0)
		return fail_within(err, "berth run");

	int status = WEXITSTATUS(run.status);
	const char *line = spawn_last_line(&run);

	step->detail = after(line, "berth: ") ? after(line, "berth: ") : line;
	step->result =
		!status ? RESULT_PASSED
		: status == STATUS_NOT_RUN || (status == STATUS_NOT_FOUND && step->needs_image)
			? RESULT_NOT_RUN
			: RESULT_FAILED;
	if (status == STATUS_NOT_FOUND && step->needs_image && equal(step->command.items[0], PROBE))
		step->detail = "the image has no glibc, which vendors' libraries need";
	else if (status == STATUS_TIME_LIMIT)
		step->detail = "it hangs, or needs a longer --time";
	else if (status > STATUS_SIGNAL)
		step->detail = format("it was killed by signal %d (%s)%s%s", status - STATUS_SIGNAL,
				      strsignal(status - STATUS_SIGNAL),
				      *line ? " after saying: " : "", line);
	else if (status == STATUS_FAILED)
		step->remedy = NULL; /* berth's message includes a remedy */
	return 0;
}

/* No container starts with a device that has a problem, so the failing step is found on the
 * host. */
static void blame_problem(const struct device *device, struct device_test_steps *steps)
{
	struct device_test_step *blamed = &steps->items[1];

	list_each (node, &device->nodes)
		if (!file_exists(AT_FDCWD, *node))
			blamed = &steps->items[0];
	steps->items[0].detail = "on the host";

	const struct finding split = finding_from_text(NULL, GRADE_BROKEN, device->problem, NULL);

	*blamed = (struct device_test_step){ blamed->name, .result = RESULT_FAILED,
					     .remedy = split.fix, .detail = split.detail };
}

int device_test_run(const struct device_test *test, const struct device *device,
		    struct device_test_steps *steps, struct error *err)
{
	const char *image = test->image;
	const char *empty = path_join(test->context->config.cache, "empty"), *failed = NULL;
	struct words foreign = foreign_nodes(device, test->all);
	auto_close int cache = private_directory_open(test->context->config.cache, err);

	if (cache < 0)
		return -1;
	if (make_directories(cache, "empty/etc", 0755) < 0)
		return fail_errno(err, "make %s", empty);
	*steps = (struct device_test_steps){ 0 };
	list_add(steps, probe_step("present", "present", &device->nodes,
				   "correct the hook or the CDI file that lists it"));
	list_add(steps, probe_step("opens", "opens", &device->nodes,
				   "have an administrator look at dmesg"));
	list_add(steps, probe_step("isolated", "absent", &foreign,
				   "remove the bind that shows it, from --bind or the config"));
	add_hooks_steps(test, device, steps);
	if (device->problem)
		blame_problem(device, steps);

	const char *holders =
		device_is_in(device, "fpga") ? holders_describe(device, OTHER_JOB) : NULL;

	list_each (step, steps) {
		const char *why_not = failed	? format("the step %s failed", failed)
				      : holders ? format("it is in use by %s", holders)
				      : step->needs_image && !image ? "it needs an image: name one"
								    : NULL;

		if (!step->detail && why_not) {
			step->result = RESULT_NOT_RUN;
			step->detail = why_not;
		}
		if (!step->detail) {
			/* The OCI hooks of a CDI file may need a real root. */
			bool in_image = step->needs_image || (image && device_is_from_cdi(device));
			struct words argv =
				run_command(test->options, device, step, in_image ? image : empty);

			if (run_step(&argv, step, err) < 0)
				return -1;
		}
		failed = step->result == RESULT_FAILED ? step->name : failed;
	}
	return 0;
}
