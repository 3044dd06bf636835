#include "launcher/commands/commands.h"

#include <unistd.h>

#include "launcher/image/image.h"
#include "launcher/retention/image_users.h"
#include "runtime/base/text.h"

enum { USERS_NAMED_MAX = 3 };

/* One word for each image, as thousands of jobs would not fit a command line. */
static struct words summarise(struct words users)
{
	struct words summary = { 0 };

	list_each (user, &users) {
		const char *digest = text_before(*user, "=");

		if (words_value(&summary, digest))
			continue;

		struct words all = words_values(&users, digest), named = { 0 };

		words_sort(&all);
		list_each (each, &all)
			if (named.count < USERS_NAMED_MAX && !words_contain(&named, *each))
				list_add(&named, *each);
		list_add(&summary, format("%s=%s%s", digest, text_join(&named, ", "),
					  named.count == USERS_NAMED_MAX && all.count > named.count
						  ? " and more"
						  : ""));
	}
	return summary;
}

/* All users have to read it, and what is put into it follows its modes. */
static void make_site_library(const struct config *config)
{
	if (!config->library.count ||
	    !words_contain(&config->site_library, config->library.items[0]))
		return;

	mode_t users_umask = umask(022);

	make_directories(AT_FDCWD, config->library.items[0], 0777);
	umask(users_umask);
}

int command_image(const struct request *request, const struct words *operands, struct error *err)
{
	struct user user = user_find();
	struct config config;

	if (config_load(&user, &config, err) < 0)
		return -1;

	struct image_request wanted = image_request_for(request, &config);

	wanted.images = config_resolve_aliases(&config, operands);
	if (!request->force && (equal(request->verb, "remove") || request->all))
		wanted.in_use = summarise(image_users_find(&config, &user));
	if (equal(request->verb, "pull") && !request->output)
		make_site_library(&config);
	return image_helper_exec(request->verb, &wanted, err);
}
