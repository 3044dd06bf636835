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

	wanted.images = config_resolve_aliases(&config, operands);
	return image_helper_exec(request->verb, &wanted, err);
}
