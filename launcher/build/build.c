#include "launcher/build/build.h"

#include <stdio.h>
#include <string.h>

#include "images/index/request.h"
#include "launcher/build/builder.h"
#include "launcher/build/definition.h"
#include "launcher/build/operands.h"
#include "launcher/build/recipe.h"
#include "launcher/image/image.h"
#include "launcher/request/config.h"
#include "launcher/request/context.h"
#include "launcher/request/env_file.h"
#include "launcher/request/request.h"
#include "launcher/run/workspace.h"
#include "runtime/base/json.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/user_text.h"

#define RECIPE_MAX MIB

static int gather_arguments(const struct build_options *options, struct words *arguments,
			    struct error *err)
{
	struct words from_file;

	list_each (path, &options->argument_files) {
		if (env_file_read(*path, &from_file, err) < 0)
			return fail_within(err, "--build-arg-file");
		words_append(arguments, &from_file);
	}
	words_append(arguments, &options->arguments);
	list_each (argument, arguments)
		if (!strchr(*argument, '='))
			return fail(err, "--build-arg %s has no value; write NAME=VALUE",
				    *argument);
	return 0;
}

static int build_from_file(const struct build_request *asked, const struct build *build,
			   struct error *err)
{
	const char *path = asked->source, *output = asked->output;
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
	if (gather_arguments(asked->options, &arguments, err) < 0 ||
	    user_text_read(path, RECIPE_MAX, &text, err) < 0 ||
	    definition_parse(path, text, &arguments, &recipe, err) < 0)
		return -1;
	return builder_run(build, &recipe, output, err);
}

static int convert(const struct build_request *asked, const struct config *config,
		   struct error *err)
{
	struct image_request wanted =
		image_request_for(asked->source, &asked->options->job.image, config);

	wanted.output = asked->output;
	wanted.json = asked->json;
	return image_helper_exec("pull", &wanted, err);
}

int build_image(const struct build_request *asked, struct error *err)
{
	const struct request base = { .options = asked->options->job,
				      .policy.view.binds = asked->binds,
				      .policy.devices.kinds = asked->device_kinds };
	struct context context;
	int result;

	if (build_check_operands(asked->output, asked->source, false, err) < 0 ||
	    context_load(NULL, &context, err) < 0 ||
	    context_read_allocation(&base, &context, err) < 0)
		return -1;
	if (workspace_was_kept(asked->source))
		result = workspace_save_kept(path_absolute(asked->source), &base.options.image,
					     &context.config, asked->output, err);
	else if (build_source_is_image(asked->source))
		result = convert(asked, &context.config, err);
	else
		result = build_from_file(
			asked, &(struct build){ &base, &context, !asked->options->no_test }, err);
	if (result < 0)
		return -1;
	if (asked->json)
		json_print(json_permanent(
			json_pack("{so}", "path", json_from_text(path_absolute(asked->output)))));
	say("built %s", asked->output);
	return 0;
}
