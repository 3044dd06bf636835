/* berth build makes an image from a recipe, or a SIF from an image. */
#include "launcher/build/build.h"
#include "launcher/build/sandbox.h"
#include "launcher/commands/commands.h"
#include "launcher/request/options.h"

static int build_in_sandbox(struct build_request asked, struct error *err)
{
	if (asked.output)
		return fail(err,
			    "both --sandbox and %s name a place for the image; the form is berth "
			    "build --sandbox DIR RECIPE",
			    asked.output);
	asked.output = asked.options->sandbox;
	return build_sandbox(&asked, false, err);
}

int command_build(const struct command_line *line, struct error *err)
{
	const struct build_options *options = &line->options.build;
	bool names_file = line->operands.count == 2;
	const struct build_request asked = {
		.output = names_file ? line->operands.items[0] : options->output,
		.source = line->operands.items[names_file],
		.options = options,
		.source_may_be_image = names_file && !options->file && !options->tags.count,
		.json = line->options.common.json,
	};

	if (options->sandbox && !options->check)
		return build_in_sandbox(asked, err);
	if (names_file && options->output)
		return fail(err, "both -o and the first operand name the SIF; leave one out");
	if (!asked.output && !options->tags.count && !options->check)
		return fail(err, "the image has no place to go; give -t NAME for the library, or "
				 "-o FILE for a SIF");
	return build_image(&asked, err);
}
