/* berth device list and berth device test show and test this node's devices. */
#include <sys/param.h>

#include "images/index/lookup.h"
#include "images/index/request.h"
#include "launcher/commands/commands.h"
#include "launcher/devices/choice.h"
#include "launcher/devices/device.h"
#include "launcher/devices/discovery.h"
#include "launcher/devices/hooks.h"
#include "launcher/devices/leases.h"
#include "launcher/doctor/device_test.h"
#include "launcher/image/image.h"
#include "launcher/project/project.h"
#include "launcher/request/context.h"
#include "launcher/request/options.h"
#include "runtime/base/file.h"
#include "runtime/base/json.h"
#include "runtime/base/quoting.h"
#include "runtime/base/say.h"
#include "runtime/base/table.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

enum { STATUS_STEP_FAILED = 1, STATUS_INCOMPLETE = 2 };

struct node {
	struct context context;
	const char *workdir;
	struct device_discovery discovery;
};

static int discover_node(const struct device_options *asked, struct node *node, struct error *err)
{
	if (context_load(NULL, &node->context, err) < 0 ||
	    context_read_allocation(NULL, &node->context, err) < 0 ||
	    !(node->workdir = project_find_workdir(NULL, err)) ||
	    devices_discover(asked, &node->context, node->workdir, &node->discovery, err) < 0)
		return -1;
	list_each (broken, &node->discovery.inventory.broken)
		say_error("%s", broken->error);
	return 0;
}

static bool is_usable(const struct device *device)
{
	return device->allotted && !device->problem;
}

static const char *why_not(const struct device *device)
{
	return is_usable(device) ? NULL
	       : device->problem ? device->problem
				 : "it is not allotted to this job";
}

static json_t *holders_to_json(const struct device *device)
{
	json_t *array = json_array();

	list_each (holder, &device->holders)
		json_array_append_new(
			array, json_pack("{so so so}", "user", json_from_text(holder_user(holder)),
					 "id", json_from_text(holder->job_id), "scheduler_job_id",
					 json_from_text(holder->scheduler_job_id)));
	return array;
}

static json_t *device_to_json(const struct device *device)
{
	return json_pack("{ss ss so ss so ss? ss? so sb ss? so}", "kind", device->kind, "id",
			 device->id, "aliases", json_from_words(&device->aliases), "model",
			 device->model, "memory_bytes",
			 device->memory_bytes ? json_integer((json_int_t)device->memory_bytes)
					      : json_null(),
			 "shell", device->shell, "driver", device->driver, "nodes",
			 json_from_words(&device->nodes), "usable", is_usable(device), "problem",
			 why_not(device), "used_by", holders_to_json(device));
}

static void print_devices(const struct devices *devices)
{
	struct table table = { 0 };

	table_add(&table, "DEVICE", "MODEL", "MEMORY OR SHELL", "DRIVER", "NODES", "IN USE BY",
		  "USABLE");
	list_each (device, devices)
		table_add(&table, device_name(device), device->model,
			  device->memory_bytes ? human_size(device->memory_bytes).text
					       : device->shell,
			  device->driver, text_join(&device->nodes, ","),
			  holders_describe(device, SAME_STEP),
			  is_usable(device) ? "yes" : format("no: %s", why_not(device)));
	if (devices->count)
		table_print(&table);
	else
		say("no hook finds a device on this node");
}

int command_device_list(const struct command_line *line, struct error *err)
{
	json_t *array = json_permanent(json_array());
	struct node node;
	const struct device_inventory *inventory = &node.discovery.inventory;

	if (discover_node(&(struct device_options){ 0 }, &node, err) < 0)
		return -1;
	list_each (device, &inventory->devices)
		json_array_append_new(array, device_to_json(device));
	if (line->options.common.json)
		json_print(array);
	else
		print_devices(&inventory->devices);
	return inventory->broken.count ? STATUS_FAILED : 0;
}

static bool has_hook_for(const struct hooks *hooks, const char *kind)
{
	list_each (hook, hooks)
		if (hook->lists && hook->kind && equal(hook->kind, kind))
			return true;
	return false;
}

static bool lacks_a_node(const struct device *device)
{
	list_each (node, &device->nodes)
		if (!file_exists(AT_FDCWD, *node))
			return true;
	return false;
}

/* Outside a scheduler, a card whose node is missing is faulty, and does not belong to another
 * job. */
static int choose_for_test(const struct device_options *asked, struct node *node, struct error *err)
{
	struct device_inventory *inventory = &node->discovery.inventory;

	list_each (word, &asked->devices)
		if (!device_is_named_by_kind(*word))
			return fail(
				err,
				"--device %s: only KIND=ID can be tested; see berth device list",
				*word);
	if (asked->devices.count || asked->gpus.text || asked->fpgas.text || asked->xclbins.count) {
		if (devices_choose(asked, false, inventory, err) < 0)
			return -1;
		list_each (device, &inventory->devices)
			device->chosen &= device->decided;
		return 0;
	}
	list_each (device, &inventory->devices)
		device->chosen = (device->allotted || (!node->context.allocation.scheduler &&
						       device->problem && lacks_a_node(device))) &&
				 !(device_is_from_cdi(device) &&
				   has_hook_for(&node->discovery.hooks, device->kind));
	return 0;
}

static const char *const step_results[] = {
	[RESULT_PASSED] = "passed", [RESULT_NOT_RUN] = "not-run", [RESULT_FAILED] = "failed"
};
static const char *const verdicts[] = {
	[RESULT_PASSED] = "passed", [RESULT_NOT_RUN] = "incomplete", [RESULT_FAILED] = "failed"
};

static void print_test(const struct device *device, const struct device_test_steps *steps,
		       enum result verdict)
{
	printf("%s\n", text_printable(format("%s (%s): %s", device_name(device), device->model,
					     verdicts[verdict])));
	list_each (step, steps) {
		printf("  %-9s %-8s %s\n", text_printable(step->name), step_results[step->result],
		       text_printable(step->detail));
		if (step->result == RESULT_FAILED && step->remedy)
			printf("  %-9s %-8s %s\n", "", "remedy", text_printable(step->remedy));
	}
	fflush(stdout);
}

static json_t *test_to_json(const struct device *device, const struct device_test_steps *steps,
			    enum result verdict)
{
	json_t *array = json_array();

	list_each (step, steps)
		json_array_append_new(
			array, json_pack("{ss ss so so}", "name", step->name, "result",
					 step_results[step->result], "detail",
					 json_from_text(step->detail), "remedy",
					 json_from_text(step->result == RESULT_FAILED ? step->remedy
										      : NULL)));
	return json_pack("{ss ss ss ss so}", "kind", device->kind, "id", device->id, "model",
			 device->model, "result", verdicts[verdict], "steps", array);
}

struct score {
	json_t *devices;
	enum result worst;
	enum result worst_asked; /* ignores the steps that need an image if none was given */
};

static int try_device(const struct device_test *test, const struct device *device, bool json,
		      struct score *score, struct error *err)
{
	enum result verdict = RESULT_PASSED;
	struct device_test_steps steps;

	if (device_test_run(test, device, &steps, err) < 0)
		return -1;
	list_each (step, &steps) {
		verdict = MAX(verdict, step->result);
		if (!step->needs_image || test->image)
			score->worst_asked = MAX(score->worst_asked, step->result);
	}
	score->worst = MAX(score->worst, verdict);
	json_array_append_new(score->devices, test_to_json(device, &steps, verdict));
	if (!json && (verbosity != QUIET || verdict == RESULT_FAILED))
		print_test(device, &steps, verdict);
	return 0;
}

/* The image is fetched first, so that a step does not spend its time limit on that. */
static int fetch_image(const struct device_test *test, struct error *err)
{
	const struct image_request wanted =
		image_request_for(test->image, &test->options->image, &test->context->config);
	struct image image;

	return image_obtain(&wanted, &image, err);
}

int command_device_test(const struct command_line *line, struct error *err)
{
	const struct job_options *options = &line->options.device_test;
	struct score score = { .devices = json_permanent(json_array()) };
	bool json = line->options.common.json;
	struct node node;

	if (discover_node(&options->devices, &node, err) < 0 ||
	    choose_for_test(&options->devices, &node, err) < 0)
		return -1;

	const struct device_inventory *inventory = &node.discovery.inventory;
	const struct device_test test = { options,
					  line->operands.count ? line->operands.items[0] : NULL,
					  &node.context, node.workdir, &inventory->devices };

	if (test.image && fetch_image(&test, err) < 0)
		return -1;
	list_each (device, &inventory->devices)
		if (device->chosen && try_device(&test, device, json, &score, err) < 0)
			return -1;
	if (!json_array_size(score.devices))
		say_error("there is no device here that this job may use; see berth device list");
	if (inventory->broken.count || !json_array_size(score.devices))
		score.worst = score.worst_asked = RESULT_FAILED;
	if (json)
		json_print(json_permanent(json_pack("{ss sO}", "result", verdicts[score.worst],
						    "devices", score.devices)));
	return score.worst_asked == RESULT_FAILED    ? STATUS_STEP_FAILED
	       : score.worst_asked == RESULT_NOT_RUN ? STATUS_INCOMPLETE
						     : 0;
}
