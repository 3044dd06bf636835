#include "launcher/build/recipe_file.h"

#include <strings.h>

#include "images/index/platform.h"
#include "launcher/recipes/definition.h"
#include "launcher/recipes/dockerfile.h"
#include "launcher/recipes/packages.h"
#include "launcher/request/env_file.h"
#include "runtime/base/path.h"
#include "runtime/base/root.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/user_text.h"

#define RECIPE_MAX MIB

/*
 * Returns the first of the names that the context has, in any case. A link cannot lead out of it.
 */
static const char *find_in_context(const char *directory, const char *wanted)
{
	auto_close int top = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct words candidates = text_split(wanted, ' '), names = { 0 };

	directory_names(top, ".", &names);
	list_each (candidate, &candidates)
		list_each (name, &names) {
			const char *real = strcasecmp(*name, *candidate) == 0
						   ? root_resolve(top, *name)
						   : NULL;

			if (real)
				return equal(directory, ".") ? real + 1
							     : path_join(directory, real + 1);
		}
	return NULL;
}

static int find_file(const char *source, const struct build_options *options,
		     struct recipe_file *file, struct error *err)
{
	bool is_context = is_directory(AT_FDCWD, source);

	if (options->file && !is_context)
		return fail(err, "%s is no directory; with -f, name the build's context, such as .",
			    source);
	file->directory = is_context ? source : path_parent(source);
	file->inputs.path = !is_context	     ? source
			    : !options->file ? find_in_context(source, "Dockerfile Containerfile")
			    : equal(options->file, "-") ? "/dev/stdin"
							: options->file;
	if (!file->inputs.path)
		return fail(err,
			    "%s has no Dockerfile or Containerfile; name the recipe with -f, or if "
			    "it is a sandbox, write berth build FILE DIR",
			    source);
	return 0;
}

static bool starts_like_dockerfile(const char *text)
{
	struct words lines = text_split(text, '\n');

	list_each (line, &lines) {
		const char *start = text_trimmed(*line), *word = text_before(start, " \t");

		if (*start && *start != '#')
			return (strcasecmp(word, "FROM") == 0 || strcasecmp(word, "ARG") == 0) &&
			       *text_trimmed(start + strlen(word)) != ':';
	}
	return false;
}

static int choose_reader(struct recipe_file *file, bool only_definitions, struct error *err)
{
	const struct recipe_inputs *inputs = &file->inputs;
	const char *name = path_name(inputs->path);
	bool is_dockerfile =
		starts_like_dockerfile(inputs->text) ||
		(!strcasestr(inputs->text, "bootstrap:") &&
		 (strcasestr(name, "dockerfile") || strcasestr(name, "containerfile")));
	bool is_conda = text_matches(name, "*.[yY][mM][lL] *.[yY][aA][mM][lL]");
	bool is_list = !is_dockerfile && !strcasestr(inputs->text, "bootstrap:") &&
		       (inputs->from || is_conda || text_matches(name, "*.[tT][xX][tT]"));

	file->is_definition = only_definitions || (!is_dockerfile && !is_list);
	file->read = file->is_definition ? definition_read
		     : is_dockerfile	 ? dockerfile_read
		     : is_conda		 ? conda_environment_read
					 : requirements_read;
	if (inputs->from && !is_list)
		return fail(err, "%s names its own base, so leave out --from", inputs->path);
	if (is_list && !file->is_definition && !inputs->from)
		return fail(err,
			    "%s is a list of packages; name the image to add them to with --from",
			    inputs->path);
	return 0;
}

/* As under Docker, a name without a value takes the host's, if there is one. */
static int gather_arguments(const struct build_options *options, struct recipe_file *file,
			    struct error *err)
{
	struct words given = { 0 }, from_file;

	list_each (path, &options->argument_files) {
		if (env_file_read(*path, &from_file, err) < 0)
			return fail_within(err, "--build-arg-file");
		words_append(&given, &from_file);
	}
	words_append(&given, &options->arguments);
	list_each (argument, &given) {
		if (strchr(*argument, '='))
			list_add(&file->inputs.arguments, *argument);
		else if (file->is_definition)
			return fail(err, "--build-arg %s has no value; write NAME=VALUE",
				    *argument);
		else if (getenv(*argument))
			list_add(&file->inputs.arguments,
				 format("%s=%s", *argument, getenv(*argument)));
	}
	return 0;
}

int recipe_file_open(const char *source, const struct build_options *options, bool only_definitions,
		     struct recipe_file *file, struct error *err)
{
	const char *platform = options->job.image.platform;
	char *text = "";

	*file = (struct recipe_file){ .inputs = { .target = options->target,
						  .platform =
							  platform ? platform : platform_of_host(),
						  .from = options->from } };
	if (find_file(source, options, file, err) < 0)
		return -1;
	/* The reader of a list opens the file itself, as pip takes UTF-16 too. */
	if (user_text_read(file->inputs.path, RECIPE_MAX, &text, err) < 0 && !options->from)
		return -1;
	if (strchr(text, '\r') && !strchr(text, '\n'))
		return fail(err,
			    "%s has lines that end in CR alone; save it with Unix line endings",
			    file->inputs.path);
	file->inputs.text = text;
	if (choose_reader(file, only_definitions, err) < 0)
		return -1;
	/* A list of packages names the files that it needs, which nothing should hide. */
	if (file->read != dockerfile_read) {
		file->directory = path_parent(file->inputs.path);
	} else {
		const char *path = file->inputs.path;
		const char *own = find_in_context(path_parent(path),
						  format("%s.dockerignore", path_name(path)));

		file->ignore_file =
			own ? own
			    : find_in_context(file->directory, ".containerignore .dockerignore");
	}
	return gather_arguments(options, file, err);
}
