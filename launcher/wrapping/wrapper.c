#include "launcher/wrapping/wrapper.h"

#include <errno.h>
#include <unistd.h>

#include "images/index/lookup.h"
#include "images/index/name.h"
#include "images/index/places.h"
#include "images/index/record.h"
#include "images/index/request.h"
#include "launcher/image/image.h"
#include "launcher/image/pinning.h"
#include "launcher/planning/native.h"
#include "launcher/planning/planner.h"
#include "launcher/request/modes.h"
#include "launcher/run/launch.h"
#include "launcher/run/preflight.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/sharing.h"
#include "runtime/base/text.h"

static int find_image(struct wrapper *self, struct error *err)
{
	const struct image_request wanted = image_request_for(
		self->request.image, &self->request.options.image, &self->context.config);
	struct image_record record;
	struct image_name name;
	const char *pinned;

	if (image_name_parse(wanted.images.items[0], wanted.default_registry, wanted.platform,
			     &name, err) < 0)
		return -1;
	self->image = name.text;
	if (name.path)
		return 0;
	if (image_pin(&wanted, false, &pinned, err) < 0)
		return -1;

	const char *digest = strrchr(pinned, '@') ? strrchr(pinned, '@') + 1 : pinned;
	const char *library = lookup_library(&wanted, digest, &record);

	if (!library)
		return fail(err, "image %s is in no library; run berth pull first", name.text);
	self->image = library_sif_path(library, digest);
	return 0;
}

int wrapper_prepare(const struct command_line *line, struct wrapper *wrapper, struct error *err)
{
	const struct job_options *options = &line->options.wrapper.job;
	const struct option *refused = options_first_with(&line->typed, ONE_JOB_ONLY);
	const struct typed_options absolute = options_with_absolute_paths(&line->typed);
	const struct words operands = { line->operands.items + 1, line->operands.count - 1 };
	struct planned_job job;

	if (refused)
		return fail(err, "--%s is for a single job; leave it out", refused->name);
	*wrapper = (struct wrapper){ .request = request_from_operands(options, &operands) };
	words_add(&wrapper->options, path_installed("bin/berth"), "run");
	options_write(&absolute, DROP_IN_WRAPPER, &wrapper->options);
	if (request_check_operands(&wrapper->request, err) < 0 ||
	    context_load(NULL, &wrapper->context, err) < 0 || find_image(wrapper, err) < 0)
		return -1;
	return preflight_plan(&wrapper->request, &wrapper->context, &job, err);
}

static struct request request_to_run(const struct wrapper *wrapper, struct words command)
{
	struct request request = wrapper->request;

	request.image = wrapper->image;
	request.command = command;
	return request;
}

int wrapper_check_program(const struct wrapper *wrapper, const char *program, struct error *err)
{
	const struct request request = request_to_run(wrapper, words_of(program));
	struct preflight result;

	if (preflight_run(&request, &wrapper->context, &result, err) == 0)
		return 0;
	err->number = result.status == STATUS_NOT_FOUND ? ENOENT : 0;
	return -1;
}

int wrapper_status_of(const struct wrapper *wrapper, const struct words *command)
{
	const struct request request = request_for_probe(request_to_run(wrapper, *command));
	struct launch *launch = launch_create(&request, &wrapper->context, &native_personality);
	struct error ignored;

	if (launch_plan(launch, &ignored) == 0)
		launch_run_and_clean_up(launch, &ignored);
	return launch->outcome.exit_status;
}

const char *wrapper_modules_directory(const struct user *user)
{
	return path_join(user->identity.home, "modulefiles");
}

const char *wrapper_kernels_directory(const struct user *user)
{
	if (getenv_filled("JUPYTER_DATA_DIR"))
		return path_join(path_absolute(getenv_filled("JUPYTER_DATA_DIR")), "kernels");
	if (getenv_filled("XDG_DATA_HOME"))
		return path_join(path_absolute(getenv_filled("XDG_DATA_HOME")), "jupyter/kernels");
	return path_join(user->identity.home, ".local/share/jupyter/kernels");
}

int wrapper_write(const char *place, const char *path, const char *text, const char *mark,
		  mode_t mode, struct error *err)
{
	const char *draft = format("%s/.berth-%d", path_parent(path), getpid());
	struct bytes present;

	if (file_read(AT_FDCWD, path, MIB, &present) == 0 ? !strstr(present.data, mark)
							  : errno == EFBIG)
		return fail(
			err,
			"%s exists, and berth did not write it; choose another name, or remove it",
			path);
	if (share_directories(place, path_parent(path)) == 0 &&
	    file_write(AT_FDCWD, draft, text, strlen(text), mode) == 0) {
		share_like(place, draft);
		if (rename(draft, path) == 0)
			return 0;
	}
	error_set_errno(err, "write %s", path);
	unlink(draft);
	return fail_advice(err, "choose another directory with -o");
}
