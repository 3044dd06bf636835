/* berth sign. berth-image does the work. */
#include "launcher/commands/commands.h"
#include "launcher/image/image.h"
#include "launcher/request/context.h"

int command_sign(const struct command_line *line, struct error *err)
{
	const struct store_options *options = &line->options.store;
	struct context context;

	if (options->keys.count != 1)
		return fail(err, "name one private key with --key FILE; berth does not support PGP "
				 "or keyless signing");
	if (context_load(NULL, &context, err) < 0)
		return -1;

	struct image_request wanted =
		image_request_for(line->operands.items[0], &options->image, &context.config);

	wanted.keys = options->keys;
	wanted.json = line->options.common.json;
	return image_helper_exec("sign", &wanted, err);
}
