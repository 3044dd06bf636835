#include "launcher/devices/hooks.h"

#include <strings.h>
#include <sys/wait.h>

#include "runtime/base/coprocess.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/user_text.h"

#define DEFAULT_SECONDS 10
#define OCI_FILE_VERSION "1.0.0"

enum { PROTOCOL_VERSION = 1 };

/* The class may be written in any letter case. */
static const char *class_of(const json_t *descriptor)
{
	const char *name = json_text_at(descriptor, "class");

	return !name			   ? NULL
	       : !strcasecmp(name, "gpu")  ? "gpu"
	       : !strcasecmp(name, "fpga") ? "fpga"
					   : NULL;
}

/* A bad optional key is only noted: the hook works without it, and other jobs should not fail. */
static const char *mistake_in(const char *path, const json_t *descriptor)
{
	const json_t *verbs = json_object_get(descriptor, "verbs"),
		     *files = json_object_get(descriptor, "files");
	const char *mistake = json_object_get(descriptor, "class") && !class_of(descriptor)
				      ? "\"class\" is neither \"gpu\" nor \"fpga\""
			      : verbs && !json_is_array(verbs)	? "\"verbs\" is no list"
			      : files && !json_is_string(files) ? "\"files\" is no string"
								: NULL;

	return mistake ? format("%s: %s, so that is ignored; see berth-hooks(7)", path, mistake)
		       : NULL;
}

static int read_descriptor(const char *path, const json_t *descriptor, struct hooks *hooks,
			   struct error *err)
{
	const char *program = json_text_at(descriptor, "program"),
		   *needed = json_text_at(descriptor, "if_exists");
	double seconds = json_number_value(json_object_get(descriptor, "timeout_seconds"));
	struct hook hook = { .kind = json_text_at(descriptor, "kind"),
			     .device_class = class_of(descriptor),
			     .mistake = mistake_in(path, descriptor),
			     .files = json_text_at(descriptor, "files"),
			     .verbs = json_words_at(descriptor, "verbs"),
			     .by_default = json_is_true(json_object_get(descriptor, "default")),
			     .needs_image =
				     json_is_true(json_object_get(descriptor, "needs_image")),
			     .seconds = seconds > 0 ? seconds : DEFAULT_SECONDS };

	if (json_count_at(descriptor, "version") != PROTOCOL_VERSION || !hook.kind || !program)
		return fail(err,
			    "%s needs \"version\": %d, a \"kind\" and a \"program\", or "
			    "\"version\": \"" OCI_FILE_VERSION
			    "\" for an OCI hook; see berth-hooks(7)",
			    path, PROTOCOL_VERSION);
	hook.program = path_normal(path_parent(path), program);
	hook.lists = !needed || file_exists(AT_FDCWD, needed);
	list_each (other, hooks)
		if (hook_knows(&hook, "serve") && other->server &&
		    equal(other->program, hook.program))
			hook.server = other->server;
	if (hook_knows(&hook, "serve") && !hook.server)
		hook.server = allocate_permanent(sizeof *hook.server);
	list_add(hooks, hook);
	return 0;
}

static int read_file(const char *path, struct hooks *hooks, struct oci_hook_files *oci,
		     struct error *err)
{
	const json_t *contents;
	char *text;

	if (user_text_read(path, MIB, &text, err) < 0)
		return -1;
	if (!(contents = json_parse_text(text, err)))
		return fail_within(err, "%s", path);

	const char *version = json_text_at(contents, "version");

	if (!version || !equal(version, OCI_FILE_VERSION))
		return read_descriptor(path, contents, hooks, err);
	list_add(oci, { path, contents });
	return 0;
}

int hooks_find(const struct config *config, struct hooks *hooks, struct oci_hook_files *oci,
	       struct error *err)
{
	struct words directories = { 0 }, seen = { 0 }, names;

	list_add(&directories, path_installed("share/berth/hooks.d"));
	list_add(&directories, "/etc/berth/hooks.d");
	list_each (directory, &config->hook_directories)
		list_add(&directories, *directory);
	*hooks = (struct hooks){ 0 };
	*oci = (struct oci_hook_files){ 0 };
	/* The CDI hook comes first, so that a device hook for the same device overrides it. */
	list_add(hooks, { .program = path_installed("libexec/berth/hooks/cdi"),
			  .seconds = DEFAULT_SECONDS,
			  .lists = true });
	for (size_t i = directories.count; i-- > 0;) {
		directory_names(AT_FDCWD, directories.items[i], &names);
		list_each (name, &names) {
			if (!text_matches(*name, "[!.]*.json") || words_contain(&seen, *name))
				continue;
			list_add(&seen, *name);
			if (read_file(path_join(directories.items[i], *name), hooks, oci, err) < 0)
				return fail_within(err, "a hook's descriptor");
		}
	}
	return 0;
}

bool hook_is_in(const struct hook *hook, const char *device_class)
{
	return hook->device_class && equal(hook->device_class, device_class);
}

bool hook_knows(const struct hook *hook, const char *verb)
{
	list_each (known, &hook->verbs)
		if (strcasecmp(*known, verb) == 0)
			return true;
	return false;
}

json_t *hook_request(const struct context *context, const char *workdir)
{
	return json_permanent(json_pack("{ss? so so}", "scheduler", context->allocation.scheduler,
					"directory", json_from_text(workdir), "cdi_directories",
					json_from_words(&context->config.cdi_directories)));
}

const char *hook_request_text(const struct hook *hook, const char *verb, json_t *request)
{
	json_object_set_new(request, "version", json_integer(PROTOCOL_VERSION));
	json_object_set_new(request, "verb", json_string(verb));
	json_object_set_new(request, "kind", json_from_text(hook->kind));
	json_object_set_new(request, "files",
			    hook->named_files ? json_incref(hook->named_files) : json_array());
	json_object_set_new(request, "script_files",
			    hook->script_files ? json_incref(hook->script_files) : json_array());

	auto_free char *text = json_dumps(request, JSON_COMPACT);

	return text_copy(text ? text : "");
}

static struct spawn spawn_for(const struct hook *hook, const char *verb)
{
	struct words argv = { 0 };

	words_add(&argv, hook->program, verb);
	return (struct spawn){ argv.items, .seconds = hook->seconds, .own_group = true };
}

static int fail_to_start(const struct hook *hook, struct error *err)
{
	if (err->number == ENOENT && file_exists(AT_FDCWD, hook->program))
		error_append(err, "its #! line names no program of this host, or ends as on "
				  "Windows, which dos2unix cures");
	return fail_within(err, "the hook for %s", hook->kind ? hook->kind : "CDI files");
}

/* This also restarts a server that one kind's request hung or crashed, so other kinds still
 * work. */
static int start_server(const struct hook *hook, struct error *err)
{
	struct hook_server *server = hook->server;

	if (!server->is_up && coprocess_start(spawn_for(hook, "serve"), &server->process, err) < 0)
		return fail_to_start(hook, err);
	server->is_up = true;
	return 0;
}

/* A failure is ignored here, as the first request will report it. */
void hook_prepare(struct hook *hook)
{
	struct error ignored;

	if (hook->server)
		start_server(hook, &ignored);
}

void hooks_stop(struct hooks *hooks)
{
	list_each (hook, hooks) {
		if (!hook->server || !hook->server->is_up)
			continue;
		coprocess_end(&hook->server->process);
		hook->server->is_up = false;
	}
}

static int send_to_server(struct hook *hook, struct error *err)
{
	if (start_server(hook, err) < 0)
		return -1;
	coprocess_send(&hook->server->process, hook->request);
	hook->asked_process = hook->server->process.pid;
	return 0;
}

int hook_start(struct hook *hook, const char *verb, json_t *request, struct error *err)
{
	const char *text = hook_request_text(hook, verb, request);
	struct spawn spawn = spawn_for(hook, verb);

	if (hook->server) {
		hook->request = text;
		hook->is_asked = send_to_server(hook, err) == 0;
		return hook->is_asked ? 0 : -1;
	}
	spawn.input = format("%s\n", text);
	hook->is_asked = spawn_start(spawn, &hook->running, err) == 0;
	return hook->is_asked ? 0 : fail_to_start(hook, err);
}

static int receive_from_server(struct hook *hook, struct error *err)
{
	struct hook_server *server = hook->server;

	if ((!server->is_up || server->process.pid != hook->asked_process) &&
	    send_to_server(hook, err) < 0)
		return -1;
	server->process.seconds = hook->seconds;

	int result = coprocess_receive(&server->process, err);

	server->is_up = server->process.output >= 0;
	return result;
}

json_t *hook_finish(struct hook *hook, struct error *err)
{
	const struct spawned *process = hook->server ? &hook->server->process : &hook->running;
	json_t *answer = NULL;

	hook->is_asked = false;
	if ((hook->server ? receive_from_server(hook, err) : spawn_finish(&hook->running, err)) ==
	    0) {
		answer = json_parse(&process->answer, err);
		/* The error is about the device, so the message does not name the program. */
		if (json_text_at(answer, "error")) {
			error_set(err, "%s: %s", hook->kind ? hook->kind : "CDI",
				  json_text_at(answer, "error"));
			return NULL;
		}
		if (process->status)
			error_set(err, "it exited with status %d", WEXITSTATUS(process->status));
		else if (!json_is_object(answer))
			error_set(err, "its answer is not a JSON object; see berth-hooks(7)");
		else
			return answer;
	}
	error_prepend(err, hook->server ? "the hook %s, started to serve" : "the hook %s",
		      hook->program);
	return NULL;
}
