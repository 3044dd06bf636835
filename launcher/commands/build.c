/* berth build */
#include "launcher/commands/commands.h"

#include <stdio.h>

#include "launcher/build/builder.h"
#include "launcher/build/definition.h"
#include "launcher/build/operands.h"
#include "launcher/image/image.h"
#include "launcher/request/env_file.h"
#include "launcher/run/saving.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"
#include "runtime/base/user_text.h"

#define RECIPE_MAX MIB

static int gather_arguments(const struct building *building, struct words *arguments,
			    struct error *err)
{
	struct words from_file;

	list_each (path, &building->argument_files) {
		if (env_file_read(*path, &from_file, err) < 0)
			return fail_within(err, "--build-arg-file");
		words_append(arguments, &from_file);
	}
	words_append(arguments, &building->arguments);
	list_each (argument, arguments)
		if (!strchr(*argument, '='))
			return fail(err, "--build-arg %s has no value; write NAME=VALUE",
				    *argument);
	return 0;
}

static int build_from_file(const struct planner *planner, const char *path, const char *output,
			   struct error *err)
{
	struct words arguments = { 0 };
	struct recipe recipe;
	struct stat source, target;
	char *text;

	if (stat(path, &source) == 0 && stat(output, &target) == 0 &&
	    source.st_dev == target.st_dev && source.st_ino == target.st_ino)
		return fail(err,
			    "%s would be replaced by its own image; the form is berth build FILE "
			    "RECIPE",
			    path);
	if (gather_arguments(&planner->request.building, &arguments, err) < 0 ||
	    user_text_read(path, RECIPE_MAX, &text, err) < 0 ||
	    definition_parse(path, text, &arguments, &recipe, err) < 0)
		return -1;
	return builder_run(planner, &recipe, output, err);
}

static int convert(const struct planner *planner, const char *image, const char *output,
		   struct error *err)
{
	struct image_request wanted = image_request_for(&planner->request, &planner->config);

	wanted.images = words_of(image);
	wanted.output = output;
	return image_helper_exec("pull", &wanted, err);
}

int command_build(const struct request *request, const struct words *operands, struct error *err)
{
	const char *output = operands->items[0], *recipe = operands->items[1];
	struct planner planner = { .request = *request, .user = user_find() };

	if (build_check_operands(output, recipe, false, err) < 0 ||
	    config_load(&planner.user, &planner.config, err) < 0 ||
	    planner_read_allocation(&planner, err) < 0)
		return -1;
	if (workspace_was_kept(recipe)
		    ? workspace_save_kept(&planner, path_absolute(recipe), output, err) < 0
	    : build_source_is_image(recipe) ? convert(&planner, recipe, output, err) < 0
					    : build_from_file(&planner, recipe, output, err) < 0)
		return -1;
	if (request->json)
		json_print(json_permanent(
			json_pack("{so}", "path", json_from_text(path_absolute(output)))));
	say("built %s", output);
	return 0;
}
