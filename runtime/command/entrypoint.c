#include "runtime/command/entrypoint.h"

#include <unistd.h>

#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"
#include "runtime/command/command.h"
#include "runtime/command/script.h"

#define WRAPPER_SIZE_MAX MIB

static bool is_file(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* Resolves relative paths, as in ["python", "app.py"], against the image's working directory. */
static struct words with_absolute_paths(const struct entrypoint *entrypoint)
{
	struct words words = { 0 };

	list_each (word, &entrypoint->words) {
		bool is_relative = entrypoint->directory && **word != '/' &&
				   (words.count || strchr(*word, '/'));
		const char *path = is_relative ? path_normal(entrypoint->directory, *word) : NULL;

		list_add(&words, path && is_file(path) ? path : *word);
	}
	return words;
}

/*
 * Returns whether the entrypoint runs its arguments as a command, rather than reading them as
 * options and files.
 */
static bool runs_its_arguments(const struct words *entrypoint,
			       const struct environment *environment)
{
	const char *last = entrypoint->items[entrypoint->count - 1];
	const char *path = strchr(last, '/') ? last : command_search(environment, last);
	struct bytes script;

	if (text_matches(path_name(last), "-- tini dumb-init env") ||
	    (text_matches(entrypoint->items[0], "*conda *mamba *pixi *uv *poetry") &&
	     words_contain(entrypoint, "run")))
		return true;
	return path && is_file(path) && file_read(AT_FDCWD, path, WRAPPER_SIZE_MAX, &script) == 0 &&
	       text_matches(script.data, "*exec?\"$@\"* *exec?$@* *exec?\"${@}\"* *exec?\"${cmd*");
}

/* Prepares the first word if it is a job script. Any other file is the entrypoint's input. */
static int prepare_script(const struct words *entrypoint, const struct environment *environment,
			  struct words *words, struct error *err)
{
	const char *name = words->items[0], *path = strchr(name, '/') ? name : format("./%s", name);
	struct words prepared = { 0 };
	struct script script;
	struct error ignored;

	if ((path != name && command_search(environment, name)) || !is_file(path) ||
	    script_read(path, &script, &ignored) < 0 || !script.interpreter)
		return 0;

	bool needs_interpreter = !script.kernel_can_start || access(path, X_OK) < 0;

	if (runs_its_arguments(entrypoint, environment)) {
		if (needs_interpreter)
			words_add(&prepared, script.interpreter, script.argument);
		needs_interpreter = false;
	} else if (script.is_guessed && !text_matches(path, "*.sh")) {
		return 0;
	}
	list_add(&prepared, path);
	words_add_some(&prepared, words->items + 1, words->count - 1);
	*words = prepared;
	if (script.from_windows)
		return script_mount_converted(path, err);
	return needs_interpreter ? script_mount_executable(path, err) : 0;
}

int entrypoint_prepend(const struct entrypoint *entrypoint, const struct environment *environment,
		       struct words *words, struct error *err)
{
	struct words all = with_absolute_paths(entrypoint);

	if (all.count && words->count && entrypoint->takes_job_script &&
	    prepare_script(&all, environment, words, err) < 0)
		return -1;
	words_append(&all, words);
	*words = all;
	return 0;
}
