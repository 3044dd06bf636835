#include "launcher/wrapping/wrapping.h"

#include "launcher/image/image.h"
#include "launcher/image/pinning.h"
#include "launcher/request/options.h"
#include "launcher/run/launch.h"
#include "launcher/run/preflight.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/sharing.h"
#include "runtime/base/text.h"

static const char not_passed_on[] = "output pull json quiet verbose";
static const char of_one_job[] = "chdir dry-run save";

static const char *from_anywhere(const struct typed_option *typed)
{
	const char *value = typed->value;

	if (!text_matches(typed->option->name,
			  "bind overlay workdir env-file xclbin keep report") ||
	    *value == '/')
		return value;
	if (!text_matches(typed->option->name, "bind overlay"))
		return path_absolute(value);

	size_t length = strcspn(value, ":");
	const char *source = path_absolute(text_span(value, length));

	return format("%s%s",
		      equal(typed->option->name, "bind") ? text_replace(source, ":", "\\:")
							 : source,
		      value + length);
}

static int find_image(struct wrapping *self, struct error *err)
{
	const struct planner *planner = &self->planner;
	struct image_request wanted = image_request_for(&planner->request, &planner->config);
	struct image_record record;
	struct image_name name;
	const char *pinned;

	if (image_name_parse(wanted.images.items[0], wanted.default_registry, wanted.platform,
			     &name, err) < 0)
		return -1;
	self->image = name.text;
	if (name.path)
		return 0;
	if (image_pin(&planner->request, &planner->config, &pinned, err) < 0)
		return -1;

	const char *digest = strrchr(pinned, '@') ? strrchr(pinned, '@') + 1 : pinned;
	const char *library = lookup_library(&wanted, digest, &record);

	if (!library)
		return fail(err, "image %s is in no library; run berth pull first", name.text);
	self->image = library_sif_path(library, digest);
	return 0;
}

int wrapping_prepare(const struct request *request, const struct words *operands,
		     struct wrapping *wrapping, struct error *err)
{
	*wrapping = (struct wrapping){ .planner.request = *request };
	wrapping->planner.request.output = NULL;
	words_add(&wrapping->options, path_installed("bin/berth"), "run");
	list_each (typed, &request->typed) {
		const char *name = typed->option->name;

		if (text_matches(name, of_one_job))
			return fail(err, "--%s is for a single job; leave it out", name);
		if (!text_matches(name, not_passed_on))
			list_add(&wrapping->options,
				 typed->value ? format("--%s=%s", name, from_anywhere(typed))
					      : format("--%s", name));
	}
	if (launch_begin(&wrapping->planner, operands, err) < 0 || find_image(wrapping, err) < 0)
		return -1;
	return preflight_plan(&wrapping->planner, err);
}

int wrapping_check_program(const struct wrapping *wrapping, const char *program, struct error *err)
{
	struct planner planner = wrapping->planner;
	struct preflight result;

	planner.request.command = words_of(program);
	if (preflight_run(&planner, wrapping->image, &result, err) == 0)
		return 0;
	err->number = result.status == STATUS_NOT_FOUND ? ENOENT : 0;
	return -1;
}

int wrapping_status_of(const struct wrapping *wrapping, const struct words *command)
{
	struct planner planner = wrapping->planner;
	struct preflight result;
	struct error ignored;

	planner.request.command = *command;
	planner.request.preflight = false;
	planner.request.gpus = planner.request.fpgas = (struct device_spec){ .text = "none" };
	planner.request.devices = planner.request.xclbins = (struct words){ 0 };
	planner.request.no_keep = true;
	planner.request.keep = NULL;
	preflight_run(&planner, wrapping->image, &result, &ignored);
	return result.status;
}

const char *wrapping_modules_directory(const struct user *user)
{
	return path_join(user->identity.home, "modulefiles");
}

const char *wrapping_kernels_directory(const struct user *user)
{
	if (getenv_filled("JUPYTER_DATA_DIR"))
		return path_join(path_absolute(getenv_filled("JUPYTER_DATA_DIR")), "kernels");
	if (getenv_filled("XDG_DATA_HOME"))
		return path_join(path_absolute(getenv_filled("XDG_DATA_HOME")), "jupyter/kernels");
	return path_join(user->identity.home, ".local/share/jupyter/kernels");
}

int wrapping_write(const char *place, const char *path, const char *text, const char *mark,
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
