#include "launcher/apptainer/variables.h"

#include <errno.h>
#include <unistd.h>

#include "runtime/base/csv.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/say.h"
#include "runtime/base/spawn.h"
#include "runtime/base/text.h"
#include "runtime/base/user_text.h"
#include "runtime/plan/environment.h"

#define LIBRARIES "/.singularity.d/libs"
#define NEVER_PASSED                                                                               \
	"HOME=* PATH=* LD_LIBRARY_PATH=* APPTAINER_* SINGULARITY_* APPTAINERENV_* "                \
	"SINGULARITYENV_* BERTH_REGISTRY_* _=*"
#define ALWAYS_PASSED                                                                              \
	"TERM=* http_proxy=* https_proxy=* ftp_proxy=* all_proxy=* no_proxy=* HTTP_PROXY=* "       \
	"HTTPS_PROXY=* FTP_PROXY=* ALL_PROXY=* NO_PROXY=*"

static void set(struct environment *environment, const char *name, const char *value,
		enum precedence precedence)
{
	environment_set(environment,
			(struct variable){ name, value, precedence, origin_of(ORIGIN_APPTAINER) });
}

void variables_from_host(const struct action *action, struct environment *environment)
{
	for (char **assignment = environ; *assignment; assignment++)
		if (strchr(*assignment, '=') && !text_matches(*assignment, NEVER_PASSED) &&
		    (!action->clean_env || text_matches(*assignment, ALWAYS_PASSED)))
			environment_put(environment, *assignment, FROM_HOST,
					origin_of(ORIGIN_HOST));
	if (action->clean_env)
		set(environment, "LANG", "C", FROM_HOST);
	else
		set(environment, "USER_PATH",
		    format("%s:/bin:/usr/bin:/sbin:/usr/sbin:/usr/local/bin:/usr/local/sbin",
			   getenv("PATH") ? getenv("PATH") : ""),
		    FROM_HOST);
}

static const char *with_directories(const char *list, const char *wanted)
{
	struct words present = text_split(list && *list ? list : wanted, ':'),
		     more = text_split(wanted, ':');

	list_each (directory, &more)
		if (!words_contain(&present, *directory))
			list_add(&present, *directory);
	return text_join(&present, ":");
}

/* Adds what Apptainer's stock scripts would add, for an image that Apptainer has not converted.
 * image is NULL if the image's own scripts will run. */
void variables_from_image(const struct image_record *image, struct environment *environment)
{
	set(environment, "PATH", STANDARD_PATH, FROM_IMAGE);
	set(environment, "PS1", "Apptainer> ", FROM_IMAGE);
	if (!image)
		return;
	list_each (assignment, &image->env)
		if (strchr(*assignment, '=') && !after(*assignment, "HOME="))
			environment_put(environment, *assignment, FROM_IMAGE,
					origin_of(ORIGIN_IMAGE));
	/* The image's scripts may have set PATH and LD_LIBRARY_PATH last, on purpose. */
	if (environment_get(environment, "LD_LIBRARY_PATH") &&
	    strstr(environment_get(environment, "LD_LIBRARY_PATH"), LIBRARIES))
		return;
	if (image->path_is_from_config)
		set(environment, "PATH",
		    with_directories(environment_get(environment, "PATH"), STANDARD_PATH),
		    FROM_IMAGE);
	set(environment, "LD_LIBRARY_PATH",
	    with_directories(environment_get(environment, "LD_LIBRARY_PATH"), LIBRARIES),
	    FROM_IMAGE);
}

static void set_both(struct environment *environment, const char *name, const char *value)
{
	set(environment, format("APPTAINER_%s", name), value, FROM_BERTH);
	set(environment, format("SINGULARITY_%s", name), value, FROM_BERTH);
}

void variables_of_apptainer(const struct action *action, const char *image,
			    struct environment *environment)
{
	const char *app = flag_value(action->invocation, "app"), *verb = action->invocation->verb;
	struct words targets = { 0 };

	list_each (bind, &action->binds)
		list_add(&targets, bind->target);
	set_both(environment, "CONTAINER", image);
	set_both(environment, "NAME", path_name(image));
	set_both(environment, "BIND", text_join(&targets, ","));
	set_both(environment, "ENVIRONMENT", "/.singularity.d/env/91-environment.sh");
	if (app)
		set_both(environment, "APPNAME", app);
	else
		set(environment, "APPTAINER_APPNAME", "", FROM_BERTH);
	if (action->no_eval)
		set_both(environment, "NO_EVAL", "1");
	set(environment, "APPTAINER_COMMAND", strchr(verb, ' ') ? strchr(verb, ' ') + 1 : verb,
	    FROM_BERTH);
	set(environment, "PROMPT_COMMAND", "PS1=\"Apptainer> \"; unset PROMPT_COMMAND", FROM_HOST);
}

/* Returns the names that stand before an = at the start of a word. */
static struct environment names_assigned_in(const char *script)
{
	struct environment names = { 0 };

	for (char *rest = text_copy(script); rest;) {
		const char *word = strsep(&rest, " \t\n;&|");

		if (strchr(word, '='))
			environment_put(&names, word, FROM_FLAG, origin_of(ORIGIN_NONE));
	}
	return names;
}

/* Apptainer's env file is a script, so the host's shell evaluates it. */
static int read_env_file(const char *path, struct environment *wanted, struct error *err)
{
	const char *argv[] = { "/bin/sh", "-eac", ". /dev/stdin >&2; exec /usr/bin/env -0", NULL };
	struct environment exported = { 0 };
	struct spawned shell;
	char *text;

	if (user_text_read(path, MIB, &text, err) < 0 ||
	    spawn_run((struct spawn){ argv, .input = text, .seconds = 60 }, &shell, err) < 0)
		return -1;
	if (shell.status)
		return fail(err, "the shell cannot read it; write NAME=VALUE, with the value in "
				 "quotes if it has blanks");

	const struct words strings = bytes_strings(&shell.answer);

	list_each (string, &strings)
		environment_put(&exported, *string, FROM_FLAG, origin_of(ORIGIN_OPTION, path));

	const struct environment assigned = names_assigned_in(text);

	list_each (variable, &exported)
		if (environment_find(&assigned, variable->name))
			environment_set(wanted, *variable);
	return 0;
}

static int read_env_flag(const char *value, struct environment *wanted, struct error *err)
{
	const char *sign = strchr(value, '=');
	struct words pairs = sign && strchr(sign + 1, '=') ? csv_fields(value) : words_of(value);

	list_each (pair, &pairs) {
		if (!strchr(*pair, '=') || **pair == '=') {
			error_set(err, "--env %s: %s must be formatted as key=value", value, *pair);
			err->kind = ERROR_USAGE;
			return -1;
		}
		environment_put(wanted, *pair, FROM_FLAG, origin_of(ORIGIN_OPTION, "--env"));
	}
	return 0;
}

struct words variables_with_prefixes(void)
{
	static const char *const prefixes[] = { "SINGULARITYENV_", "APPTAINERENV_" };
	struct words assignments = { 0 };

	array_each (prefix, prefixes)
		for (char **assignment = environ; *assignment; assignment++)
			words_add(&assignments, after(*assignment, *prefix));
	return assignments;
}

static int gather(const struct action *action, struct environment *wanted, struct error *err)
{
	struct words prefixed = variables_with_prefixes(),
		     files = flag_items(action->invocation, "env-file"),
		     values = flag_values(action->invocation, "env");

	list_each (assignment, &prefixed)
		environment_put(wanted, *assignment, FROM_FLAG,
				origin_of(ORIGIN_APPTAINER, "APPTAINERENV_"));
	list_each (path, &files)
		if (read_env_file(*path, wanted, err) < 0)
			return fail_within(err, "--env-file %s", *path);
	list_each (value, &values)
		if (read_env_flag(*value, wanted, err) < 0)
			return -1;
	return 0;
}

/* Quotes value as one shell word, which is expanded unless --no-eval is given. */
static const char *shell_value(const struct action *action, const char *value)
{
	return action->no_eval ? text_single_quoted(value)
			       : format("\"%s\"", text_replace(value, "\"", "\\\""));
}

/* What the shell exports counts as from the image, so a value from the config has to give way. */
static void export_late(struct variables *variables, const char *name, const char *word)
{
	struct variable *variable = environment_find(variables->environment, name);

	if (variable && variable->precedence > FROM_IMAGE)
		variable->precedence = FROM_IMAGE;
	list_add(&variables->late_lines, format("export %s=%s", name, word));
}

static bool is_expanded(const struct action *action, const char *value)
{
	return !action->no_eval && strpbrk(value, "$`\\");
}

static void extend_path(const struct action *action, struct variables *variables, const char *value,
			bool before)
{
	const char *path = environment_get(variables->environment, "PATH"),
		   *word = value ? shell_value(action, value) : NULL;

	if (!value || !*value)
		return;
	if (variables->needs_shell || variables->late_lines.count || is_expanded(action, value))
		export_late(variables, "PATH",
			    format("%s:%s", before ? word : "$PATH", before ? "$PATH" : word));
	else
		set(variables->environment, "PATH",
		    format("%s:%s", before ? value : path, before ? path : value), FROM_CONFIG);
}

int variables_from_user(const struct action *action, struct variables *variables, struct error *err)
{
	struct environment wanted = { 0 };

	if (gather(action, &wanted, err) < 0)
		return -1;
	if (!environment_get(&wanted, "PATH")) {
		extend_path(action, variables, environment_get(&wanted, "PREPEND_PATH"), true);
		extend_path(action, variables, environment_get(&wanted, "APPEND_PATH"), false);
	}
	list_each (variable, &wanted) {
		const char *value = equal(variable->name, "LD_LIBRARY_PATH") && *variable->value
					    ? format("%s:" LIBRARIES, variable->value)
					    : variable->value;

		if (equal(variable->name, "HOME"))
			say("HOME cannot be set as a variable; use --home");
		else if (text_matches(variable->name, "PREPEND_PATH APPEND_PATH"))
			continue;
		else if (is_expanded(action, value) &&
			 !text_matches(variable->name, "[0-9]* *[!A-Za-z0-9_]*"))
			export_late(variables, variable->name, shell_value(action, value));
		else
			environment_set(variables->environment,
					(struct variable){ variable->name, value, FROM_FLAG,
							   variable->origin });
	}
	if (variables->late_lines.count)
		variables->late_script = text_join(&variables->late_lines, "\n");
	return 0;
}
