/* berth build makes a SIF from a recipe or an image. */
#include "launcher/build/build.h"
#include "launcher/commands/commands.h"
#include "launcher/request/options.h"

int command_build(const struct command_line *line, struct error *err)
{
	const struct build_request asked = {
		.output = line->operands.items[0],
		.source = line->operands.items[1],
		.options = &line->options.build,
		.json = line->options.common.json,
	};

	return build_image(&asked, err);
}
