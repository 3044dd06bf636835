#include "launcher/reporting/bind_advice.h"

#include <sys/xattr.h>

#include "launcher/view/view.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"
#include "runtime/state/scratch_layout.h"

enum { OPTIONS_MAX = 3, PATHS_TRIED_MAX = 200 };

/* overlayfs marks a directory that it has copied up. A bind there would hide the image's files. */
static bool is_from_image(const char *directory, int scratch)
{
	return getxattr(format("%s/" SCRATCH_UPPER "%s", path_of_fd(scratch), directory),
			"user.overlay.origin", NULL, 0) >= 0;
}

/* Returns NULL if the file is directly in one of the image's own directories. */
static const char *option_for(const char *path, const char *home, int scratch)
{
	const char *in_home = path_below(path, home);

	if (in_home && !strchr(in_home, '/'))
		return "--home";
	if (in_home)
		return view_bind_option(path_join(home, text_before(in_home, "/")), NULL);
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		const char *directory = text_span(path, (size_t)(slash - path));

		if (!is_from_image(directory, scratch))
			return view_bind_option(path_name(directory), directory);
	}
	return NULL;
}

const char *bind_advice(const struct words *paths, const char *home, int scratch)
{
	struct words options = { 0 };
	bool has_bind = false;

	for (size_t i = 0; i < paths->count && i < PATHS_TRIED_MAX && options.count < OPTIONS_MAX;
	     i++) {
		const char *option = option_for(paths->items[i], home, scratch);

		if (option && !words_contain(&options, option))
			list_add(&options, option);
		has_bind |= option && after(option, "--bind");
	}
	if (!options.count)
		return "write results to the working directory, or to a --bind";
	return format("to have them written in place, add %s%s", text_join(&options, " "),
		      has_bind ? " (a bind's source has to exist)" : "");
}
