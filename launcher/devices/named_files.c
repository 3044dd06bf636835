#include "launcher/devices/named_files.h"

#include "launcher/view/view.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

static json_t *describe(const struct plan *plan, const char *name, bool required)
{
	const char *path = path_normal(plan->directory, name),
		   *on_host = view_on_host(&plan->mounts, path);

	/* The user may have given --xclbin the file's path on the host. */
	if (required && file_exists(AT_FDCWD, name) && !(on_host && file_exists(AT_FDCWD, on_host)))
		on_host = path_absolute(name);
	return json_pack("{so so so sb}", "name", json_from_text(name), "path",
			 json_from_text(path), "host_path", json_from_text(on_host), "required",
			 required);
}

#define SEPARATORS " \t\n=,;'\"<>"
/* A file that the command is about to write says nothing of what it needs. */
#define OUTPUT_OPTIONS "-o --output"

/* Each file costs a request to the file server. */
enum { SCRIPT_FILES_MAX = 32 };

/* Files are also found in --binary=PATH, and among the words of sh -c. */
static void add_words(json_t *files, const struct plan *plan, const char *text, const char *pattern)
{
	const char *previous = "";

	for (char *rest = text_copy(text); rest;) {
		const char *word = strsep(&rest, SEPARATORS);

		if (text_matches(word, pattern) && !text_matches(previous, OUTPUT_OPTIONS))
			json_array_append_new(files, describe(plan, word, false));
		previous = *word ? word : previous;
	}
}

json_t *named_files_find(const struct words *xclbins, const struct words *command,
			 const struct plan *plan, const char *pattern)
{
	json_t *files = json_permanent(json_array());

	list_each (name, xclbins)
		json_array_append_new(files, describe(plan, *name, true));
	list_each (argument, command) {
		if (!pattern ||
		    (argument != command->items && text_matches(argument[-1], OUTPUT_OPTIONS)))
			continue;
		/* A file's name may hold blanks. */
		if (text_matches(*argument, pattern) && strpbrk(*argument, SEPARATORS))
			json_array_append_new(files, describe(plan, *argument, false));
		add_words(files, plan, *argument, pattern);
	}
	return files;
}

json_t *named_files_in_scripts(const struct job_scripts *scripts, const struct plan *plan,
			       const char *pattern)
{
	json_t *named = json_permanent(json_array()), *files = json_permanent(json_array()), *file;
	size_t index;

	for (size_t i = 0; i < scripts->script_count; i++) {
		struct words lines = text_split(scripts->texts.items[i], '\n');

		list_each (line, &lines)
			if (json_array_size(named) < SCRIPT_FILES_MAX)
				add_words(named, plan, text_before(*line, "#"), pattern);
	}
	json_array_foreach (named, index, file)
		if (index < SCRIPT_FILES_MAX && json_text_at(file, "host_path") &&
		    file_exists(AT_FDCWD, json_text_at(file, "host_path")))
			json_array_append(files, file);
	return files;
}
