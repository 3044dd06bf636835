#include "launcher/build/image_variables.h"

#include "launcher/build/step_personality.h"
#include "launcher/request/modes.h"
#include "launcher/run/launch.h"
#include "runtime/base/locked_dir.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

#define HOME_MARK "/.berth-home"

#define RESULT "/dev/environment"

static int write_environment(const struct request *base, const struct context *context,
			     const struct words *known, const char *path, struct error *err)
{
	struct step_settings settings = { words_of("PATH=" STANDARD_PATH),
					  .runs_env_scripts = true };
	const struct personality personality = step_personality(&settings);
	struct request request = request_for_build(*base);

	words_append(&settings.variables, known);
	words_add(&request.command, "/bin/sh", "-c", "cat /proc/self/environ >" RESULT);
	list_add(&settings.mounts,
		 { MOUNT_BIND, path, RESULT, .origin = origin_of(ORIGIN_FEATURE, "the build") });

	struct launch *launch = launch_create(&request, context, &personality);
	int result = launch_plan(launch, err) < 0 ? -1 : launch_run_and_clean_up(launch, err);

	close_fd(&launch->image.fd);
	if (result == 0 && launch->outcome.exit_status)
		return fail(err, "that ended with status %d; its output is above",
			    launch->outcome.exit_status);
	return result;
}

/* A fixed value cannot follow each user's home, so it gets root's. */
static const char *without_home(const char *assignment)
{
	if (strstr(assignment, HOME_MARK))
		say_error(
			"the image's scripts make %s from $HOME, which the new image cannot do; it "
			"gets the value for /root",
			text_before(assignment, "="));
	return text_replace(assignment, HOME_MARK, "/root");
}

int image_variables_read(const struct request *base, const struct context *context,
			 struct words *variables, struct error *err)
{
	scoped(locked_dir_remove) struct locked_dir temporary = { .fd = -1 };
	struct cache cache;
	struct bytes text;

	if (cache_open(context->config.cache, &cache, err) < 0)
		return -1;
	if (locked_dir_create(cache.fd, &temporary) < 0)
		return fail_errno(err, "write to the cache %s", cache.path);

	const char *path = format("%s/%s/environment", cache.path, temporary.name);

	if (file_write(AT_FDCWD, path, "", 0, 0600) < 0)
		return fail_errno(err, "write %s", path);
	if (!words_value(variables, "HOME"))
		list_add(variables, "HOME=" HOME_MARK);
	if (write_environment(base, context, variables, path, err) < 0)
		return fail_within(err, "read the variables that the image's scripts set");
	if (file_read(AT_FDCWD, path, 16 * MIB, &text) < 0)
		return fail_errno(err, "read %s", path);
	*variables = (struct words){ 0 };

	const struct words strings = bytes_strings(&text);

	list_each (string, &strings)
		if (!text_matches(*string, "PWD=* OLDPWD=* SHLVL=* _=* PS1=* HOME=" HOME_MARK))
			list_add(variables, without_home(*string));
	if (!words_value(variables, "PATH"))
		list_add(variables, "PATH=" STANDARD_PATH);
	return 0;
}
