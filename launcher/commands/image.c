#include "launcher/commands/commands.h"

#include <unistd.h>

#include "launcher/image.h"

int command_image(const struct request *request, const struct words *operands, struct error *err)
{
	struct user user = user_find();
	struct config config;

	if (config_load(&user, &config, err) < 0)
		return -1;

	struct image_request wanted = image_request_for(request, &config);

	wanted.images = *operands;

	struct words argv = image_request_encode(request->verb, &wanted);

	execv(argv.items[0], (char *const *)argv.items);
	return fail_errno(err, "start %s", argv.items[0]);
}
