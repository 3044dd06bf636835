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

/* Also in --binary=PATH, and among the words of sh -c. */
static void add_matches(json_t *files, const struct plan *plan, const char *argument,
			const char *pattern)
{
	if (text_matches(argument, pattern) && strpbrk(argument, " \t\n=,;'\"<>"))
		json_array_append_new(files, describe(plan, argument, false));
	for (char *rest = text_copy(argument); rest;) {
		const char *word = strsep(&rest, " \t\n=,;'\"<>");

		if (text_matches(word, pattern))
			json_array_append_new(files, describe(plan, word, false));
	}
}

json_t *named_files_find(const struct planner *planner, const struct hooks *hooks)
{
	json_t *files = json_lasting(json_array());

	list_each (name, &planner->request.xclbins)
		json_array_append_new(files, describe(&planner->plan, *name, true));
	list_each (hook, hooks)
		list_each (argument, &planner->request.command)
			if (hook->files)
				add_matches(files, &planner->plan, *argument, hook->files);
	return files;
}
