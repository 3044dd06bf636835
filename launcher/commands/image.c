#include "launcher/commands/commands.h"

#include <unistd.h>

#include "launcher/image.h"
#include "runtime/base/say.h"

int command_image(const char *verb, const struct request *request, const struct words *operands)
{
	struct user user = user_find();
	struct config config;
	struct error err;

	if (config_load(&user, &config, &err) == 0) {
		struct image_request wanted = image_request_for(request, &config);

		wanted.images = *operands;

		struct words argv = image_request_encode(verb, &wanted);

		execv(argv.items[0], (char *const *)argv.items);
		error_set_errno(&err, "start %s", argv.items[0]);
	}
	say_error("%s", err.text);
	return STATUS_FAILED;
}
