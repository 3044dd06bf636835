#include "launcher/apptainer/process.h"

#include "launcher/apptainer/variables.h"
#include "runtime/base/text.h"
#include "runtime/plan/apps.h"
#include "runtime/plan/environment.h"

#define SCRIPTS "/.singularity.d/"

static struct words with_arguments(const char *program, const struct words *arguments)
{
	struct words words = words_of(program);

	words_append(&words, arguments);
	return words;
}

/* The runscript that Apptainer writes for an OCI image has the shell evaluate each word again. */
static struct words oci_command(const struct action *action, const struct image_record *image,
				const struct words *arguments)
{
	struct words words = { 0 }, evaluated = { 0 };

	words_append(&words, &image->entrypoint);
	words_append(&words, arguments->count ? arguments : &image->cmd);
	if (action->no_eval || !strpbrk(text_join(&words, ""), "$`\"\\"))
		return words;
	words_add(&evaluated, "/bin/sh", "-c", format("exec \"%s\"", text_join(&words, "\" \"")));
	return evaluated;
}

static bool uses_runscript(const struct action *action)
{
	return equal(action->invocation->verb, "run") ||
	       equal(action->invocation->verb, "instance run");
}

void action_choose_command(const struct action *action, const struct image_record *image,
			   const struct words *arguments, struct words *command,
			   struct commands *choices)
{
	const char *verb = action->invocation->verb, *app = flag_value(action->invocation, "app"),
		   *shell = flag_value(action->invocation, "shell");
	bool is_oci = image->cmd.count ||
		      (image->entrypoint.count && !equal(image->entrypoint.items[0], RUNSCRIPT));

	if (equal(verb, "exec")) {
		*command = *arguments;
	} else if (app && !equal(verb, "shell")) {
		const char *script = uses_runscript(action) ? "runscript"
				     : equal(verb, "test")  ? "test"
							    : "startscript";
		struct words complaint = { 0 };

		words_add(&complaint, "/bin/sh", "-c",
			  "echo \"ERROR: the app $0 has no $1\" >&2; exit 1", app, script);
		list_add(choices, with_arguments(format(APPS_DIRECTORY "/%s/scif/%s", app, script),
						 arguments));
		list_add(choices, complaint);
	} else if (uses_runscript(action) && is_oci) {
		*command = oci_command(action, image, arguments);
	} else if (uses_runscript(action)) {
		list_add(choices, with_arguments(RUNSCRIPT, arguments));
		list_add(choices, with_arguments("/bin/sh", arguments));
	} else if (equal(verb, "shell")) {
		if (shell)
			list_add(choices, words_of(shell));
		list_add(choices, text_split("/bin/bash --norc", ' '));
		list_add(choices, words_of("/bin/sh"));
	} else {
		list_add(choices, with_arguments(equal(verb, "test") ? SCRIPTS "test"
								     : SCRIPTS "startscript",
						 arguments));
		list_add(choices,
			 text_split(equal(verb, "test") ? "/bin/sh|-c|echo No test found in "
							  "container, executing /bin/sh -c true"
							: "/bin/sh|-c|:",
				    '|'));
	}
	if (choices->count)
		*command = choices->items[0];
}

int action_plan_process(const struct personality_inputs *in, const struct image *image,
			struct plan *plan, struct error *err)
{
	const struct action *action = in->settings;
	const char *name = in->request->options.name;

	plan->app = flag_value(action->invocation, "app");
	/* The image's scripts also set an app's variables, and read the app's name from a
	 * variable. */
	plan->root.run_env_scripts |= plan->app != NULL;

	struct variables variables = { &plan->environment,
				       .needs_shell = plan->root.run_env_scripts };

	variables_from_host(action, &plan->environment);
	variables_from_image(
		plan->root.run_env_scripts &&
				(image->is_file || !record_is_of_oci_layers(&image->record))
			? NULL
			: &image->record,
		&plan->environment);
	variables_of_apptainer(
		action, *image->record.reference == '/' ? image->record.reference : image->path,
		&plan->environment);
	/* The image's scripts may override HOME. */
	environment_put(&plan->environment, format("HOME=%s", plan->identity.home), FROM_IMAGE,
			origin_of(ORIGIN_BERTH));
	environment_put(&plan->environment, format("PWD=%s", plan->directory), FROM_BERTH,
			origin_of(ORIGIN_BERTH));
	if (name) {
		environment_put(&plan->environment, format("APPTAINER_INSTANCE=%s", name),
				FROM_BERTH, origin_of(ORIGIN_BERTH));
		environment_put(&plan->environment, format("SINGULARITY_INSTANCE=%s", name),
				FROM_BERTH, origin_of(ORIGIN_BERTH));
	}
	list_each (setting, &in->context->config.env)
		environment_put(&plan->environment, setting->text, FROM_CONFIG,
				origin_of(ORIGIN_CONFIG_FILE, setting->file));
	if (variables_from_user(action, &variables, err) < 0)
		return -1;
	plan->late_script = variables.late_script;
	plan->is_shell = equal(action->invocation->verb, "shell");
	plan->command_origin = origin_of(ORIGIN_APPTAINER);
	action_choose_command(action, &image->record, &in->request->command, &plan->command,
			      &plan->choices);
	if (plan->root.adds_scripts && uses_runscript(action) && !plan->choices.count) {
		list_add(&plan->choices, with_arguments(RUNSCRIPT, &in->request->command));
		list_add(&plan->choices, plan->command);
	}
	return 0;
}
