#include "launcher/devices/named_files.h"

#include "launcher/planning/view.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

static json_t *describe(const struct plan *plan, const char *name, bool required)
{
	const char *path = path_normal(plan->directory, name), *on_host = view_on_host(plan, path);

	/* A flag may well name it as the host has it. */
	if (required && file_exists(AT_FDCWD, name) && !(on_host && file_exists(AT_FDCWD, on_host)))
		on_host = path_absolute(name);
	return json_pack("{so so so sb}", "name", json_from_text(name), "path",
			 json_from_text(path), "host_path", json_from_text(on_host), "required",
			 required);
}

#define SEPARATORS " \t\n=,;'\"<>"
/* A file that the command is about to write says nothing of what it needs. */
#define OUTPUT_OPTIONS "-o --output"

/* Also in --binary=PATH, and among the words of sh -c. */
static void add_matches(json_t *files, const struct plan *plan, const char *argument,
			const char *pattern)
{
	const char *previous = "";

	if (text_matches(argument, pattern) && strpbrk(argument, SEPARATORS))
		json_array_append_new(files, describe(plan, argument, false));
	for (char *rest = text_copy(argument); rest;) {
		const char *word = strsep(&rest, SEPARATORS);

		if (text_matches(word, pattern) && !text_matches(previous, OUTPUT_OPTIONS))
			json_array_append_new(files, describe(plan, word, false));
		previous = *word ? word : previous;
	}
}

json_t *named_files_find(const struct planner *planner, const char *pattern)
{
	const struct words *command = &planner->request.command;
	json_t *files = json_lasting(json_array());

	list_each (name, &planner->request.xclbins)
		json_array_append_new(files, describe(&planner->plan, *name, true));
	list_each (argument, command)
		if (pattern &&
		    (argument == command->items || !text_matches(argument[-1], OUTPUT_OPTIONS)))
			add_matches(files, &planner->plan, *argument, pattern);
	return files;
}
