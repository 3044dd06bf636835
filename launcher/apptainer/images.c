#include "launcher/apptainer/images.h"

#include <stdlib.h>

#include "images/index/platform.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

bool apptainer_is_uri(const char *word)
{
	return text_matches(word, "*://* oci:* oci-archive:* docker-archive:* docker-daemon:*");
}

const char *apptainer_image(const char *word)
{
	return apptainer_is_uri(word) ? word : path_absolute(word);
}

struct image_options apptainer_image_options(const struct invocation *invocation)
{
	const char *architecture = flag_value(invocation, "arch"),
		   *variant = flag_value(invocation, "arch-variant");
	struct image_options options = {
		.pull = flag_is_on(invocation, "disable-cache") ? PULL_ALWAYS : PULL_MISSING,
		.unpack = flag_is_on(invocation, "unsquash"),
		.plain_http =
			flag_is_on(invocation, "no-https") || flag_is_on(invocation, "nohttps"),
	};
	struct error ignored;

	if (architecture)
		platform_parse(format("linux/%s%s%s", architecture, variant ? "/" : "",
				      variant ? variant : ""),
			       &options.platform, &ignored);
	if (flag_value(invocation, "authfile"))
		setenv("REGISTRY_AUTH_FILE", flag_value(invocation, "authfile"), true);
	return options;
}
