#include "launcher/submit/pod_container.h"

#include <sys/random.h>
#include <unistd.h>

#include "launcher/planning/jupyter.h"
#include "launcher/schedulers/pod.h"
#include "launcher/submit/pod_volumes.h"
#include "launcher/submit/queued_command.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"
#include "runtime/command/script.h"
#include "runtime/plan/environment.h"

#define INDEX_FIELD "metadata.annotations['batch.kubernetes.io/job-completion-index']"

struct contents {
	const char *image, *directory;
	struct words command, arguments, variables;
};

static int describe_nested(struct submission *submission, struct contents *contents,
			   struct error *err)
{
	const struct planned_job *job = submission->job;
	const struct config *config = &job->context->config;
	const struct request *request = submission->request;

	if (!config->pod_image)
		return fail(err, "no image for the pod is configured; set pod_image in berth.json "
				 "to one that can run berth, or give --direct");
	queued_command_build(submission);
	*contents = (struct contents){ .image = config->pod_image, .directory = "/" };
	/* The runtime would enter workingDir as root, whom NFS keeps out of a private home. */
	words_add(&contents->command, submission->command.items[0], submission->command.items[1],
		  format("--chdir=%s", submission->directory));
	words_add_some(&contents->command, submission->command.items + 2,
		       submission->command.count - 2);
	list_each (variable, &submission->variables)
		if (!text_matches(*variable, "BERTH_DATASETS=* BERTH_CACHE=* "
					     "BERTH_SCRATCH=* HOME=* USER=*"))
			list_add(&contents->variables, *variable);
	words_add(&contents->variables, format("HOME=%s", job->context->user.identity.home),
		  format("USER=%s", job->context->user.identity.user),

		  format("BERTH_DATASETS=%s", text_join(&config->datasets, ":")),
		  "BERTH_CACHE=" POD_CACHE "/cache", "BERTH_SCRATCH=" POD_CACHE);
	if (request->options.limits.time.seconds > 0)
		list_add(&contents->variables,
			 format(POD_SECONDS_VARIABLE "=%.0f",
				request->options.limits.time.seconds + 0.499));
	if (submission->queue->array.text)
		list_add(&contents->variables,
			 format(POD_ARRAY_VARIABLE "=%s", submission->queue->array.text));
	return 0;
}

/* A script in the working directory gets its interpreter, so that it needs no execute bit. */
static int direct_command(const struct submission *submission, struct words *command,
			  struct error *err)
{
	const struct words *typed = &submission->request->command;
	const char *name = typed->items[0],
		   *path = path_normal(submission->job->project.workdir, name);
	struct script script = { 0 };

	if (path_below(path, submission->job->project.workdir) && !is_directory(AT_FDCWD, path) &&
	    file_exists(AT_FDCWD, path)) {
		if (script_read(path, &script, err) < 0)
			return -1;
		name = strchr(name, '/') ? name : format("./%s", name);
	} else if (text_matches(name, "[!/]*/* *.sh *.py") && *name != '/') {
		return fail(err,
			    "%s is not in the working directory, which is all that --direct brings "
			    "along; check its name",
			    name);
	}
	if (script.from_windows)
		return fail(err,
			    "%s was saved on Windows, which --direct cannot make up for; convert "
			    "it with dos2unix",
			    name);
	/* The host has bash, and the image may not. */
	if (script.is_guessed && equal(script.interpreter, "/bin/bash"))
		script.interpreter = "/bin/sh";
	words_add(command, script.interpreter, script.argument, name);
	words_add_some(command, typed->items + 1, typed->count - 1);
	return 0;
}

/* Whether the user typed the value with --env, and it differs from the host's. */
static bool is_literal(const struct variable *variable)
{
	const char *hosts = getenv(variable->name);

	return variable->precedence == FROM_FLAG && !(hosts && equal(hosts, variable->value));
}

static int describe_direct(struct submission *submission, struct contents *contents,
			   struct error *err)
{
	const struct request *request = submission->request;
	const struct array *array = &submission->queue->array;
	const struct plan *plan = &submission->job->plan;
	const struct option *needs_berth = options_first_with(submission->typed, NEEDS_BERTH);

	if (needs_berth)
		return fail(err,
			    "--%s needs berth in the pod, and --direct leaves berth out; "
			    "drop one of the two",
			    needs_berth->name);
	if (array->text && (array->ranges.count > 1 || array->ranges.items[0].first ||
			    array->ranges.items[0].step > 1))
		return fail(
			err,
			"--array %s: with --direct the indices are Kubernetes' own, so write 0-%u",
			array->text, array->count - 1);
	*contents = (struct contents){ .image = submission->image, .directory = plan->directory };
	words_add(&contents->variables, format("HOME=%s", plan->identity.home),
		  format("USER=%s", plan->identity.user));
	if (queued_command_unbuffers_python(submission))
		list_add(&contents->variables, UNBUFFERED "=1");
	submission->secrets = (struct words){ 0 };
	list_each (variable, &plan->environment) {
		bool is_public = request->options.show_secrets ||
				 !variable_may_be_secret(variable) || is_literal(variable);
		struct words *list = is_public ? &contents->variables : &submission->secrets;

		if (variable->value)
			list_add(list, format("%s=%s", variable->name, variable->value));
	}
	if (request->options.command.use_entrypoint)
		contents->arguments = request->command;
	return request->options.command.use_entrypoint || !request->command.count
		       ? 0
		       : direct_command(submission, &contents->command, err);
}

/* Kubernetes would expand $(NAME) and $$. */
static json_t *literal(const char *text, const char **refused)
{
	if (!json_can_hold(text))
		*refused = text;
	return json_from_text(text_replace(text, "$", "$$"));
}

static void set_words(json_t *container, const char *key, const struct words *words,
		      const char **refused)
{
	json_t *array = json_permanent(json_array());

	list_each (word, words)
		json_array_append_new(array, literal(*word, refused));
	if (words->count)
		json_object_set(container, key, array);
}

static void name_secret(struct submission *submission)
{
	uint64_t number;

	if (!submission->secret_name && getrandom(&number, sizeof number, 0) == sizeof number)
		submission->secret_name = format("berth-%016jx", (uintmax_t)number);
}

static json_t *secret_reference(struct submission *submission, const char *name)
{
	name_secret(submission);
	return json_pack("{ss s{s{ss ss}}}", "name", name, "valueFrom", "secretKeyRef", "name",
			 submission->secret_name, "key", name);
}

int pod_container_describe(struct submission *submission, json_t *container, struct error *err)
{
	const struct queue_options *queue_options = submission->queue;
	json_t *variables = json_permanent(json_array());
	const char *refused = NULL;
	struct contents contents;

	submission->secret_name = NULL;
	if ((queue_options->direct ? describe_direct(submission, &contents, err)
				   : describe_nested(submission, &contents, err)) < 0)
		return -1;
	if (queue_options->direct && submission->pins.script.text)
		name_secret(submission);
	if (submission->interactive.token)
		list_add(&submission->secrets,
			 format(JUPYTER_TOKEN_VARIABLE "=%s", submission->interactive.token));
	/* With stdinOnce, the shell's input ends when the user's connection does. */
	if (queue_options->interactive)
		json_object_update_new(container,
				       json_pack("{sb sb sb}", "stdin", true, "stdinOnce", true,
						 "tty", isatty(STDIN_FILENO)));
	list_each (variable, &contents.variables)
		json_array_append_new(
			variables,
			json_pack("{so so}", "name", json_from_text(text_before(*variable, "=")),
				  "value", literal(strchr(*variable, '=') + 1, &refused)));
	list_each (secret, &submission->secrets) {
		const char *name = text_before(*secret, "=");

		if (!json_can_hold(*secret))
			refused = format("the value of %s", name);
		json_array_append_new(variables, secret_reference(submission, name));
	}
	if (queue_options->direct && queue_options->array.text)
		json_array_append_new(variables,
				      json_pack("{ss s{s{ss}}}", "name", "BERTH_ARRAY_INDEX",
						"valueFrom", "fieldRef", "fieldPath", INDEX_FIELD));
	json_object_set_new(container, "image", json_from_text(contents.image));
	set_words(container, "command", &contents.command, &refused);
	set_words(container, "args", &contents.arguments, &refused);
	json_object_set_new(container, "workingDir", json_from_text(contents.directory));
	json_object_set(container, "env", variables);
	return refused ? fail(err,
			      "%s is not UTF-8, and Kubernetes takes nothing else; put it in a "
			      "file or a script",
			      refused)
		       : 0;
}
