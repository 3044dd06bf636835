#include "launcher/request/request.h"

#include <ctype.h>

#include "images/index/name.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

struct request request_from_operands(const struct job_options *options,
				     const struct words *operands)
{
	struct request request = { operands->items[0], .options = *options };
	size_t first = operands->count > 1 && equal(operands->items[1], "--") ? 2 : 1;

	words_add_some(&request.command, operands->items + first, operands->count - first);
	return request;
}

int request_check_operands(const struct request *request, struct error *err)
{
	const char *first_word = request->command.count ? request->command.items[0] : "";

	if (verbosity == VERBOSE && text_matches(request->image, "*:/*") &&
	    !text_matches(request->image, "*://* oci*:* docker-archive:*"))
		return fail(err, "-v means verbose; berth's form is --bind %s", request->image);
	if (*first_word == '-' && !request->options.command.use_entrypoint)
		return fail(err,
			    "%s follows the image, where the command is expected; put berth's "
			    "options before the image, or hand it to the image's entrypoint with "
			    "--use-entrypoint",
			    first_word);
	return 0;
}

const char *request_image_for_display(const struct request *request)
{
	return text_matches(request->image, "*://*@*/* http*://* *:*@*/*")
		       ? url_without_secrets(request->image)
		       : request->image;
}

size_t request_script_word(const struct request *request)
{
	const struct words *command = &request->command;

	return command->count > 1 &&
	       text_matches(path_name(command->items[0]), "sh bash zsh python python3") &&
	       *command->items[1] != '-';
}

const char *request_default_name(const struct request *request)
{
	enum { NAME_LENGTH_MAX = 64 };
	const char *word = path_name(request->command.count
					     ? request->command.items[request_script_word(request)]
					     : request_image_for_display(request));
	char *name = text_span(word, strnlen(word, NAME_LENGTH_MAX));

	for (char *c = name; *c; c++)
		*c = isalnum((unsigned char)*c) || (c > name && strchr(".-", *c)) ? *c : '_';
	return *name ? name : "berth";
}
