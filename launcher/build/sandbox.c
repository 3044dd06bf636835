#include "launcher/build/sandbox.h"

#include "images/index/output.h"
#include "launcher/build/operands.h"
#include "launcher/image/image.h"
#include "launcher/request/context.h"
#include "runtime/base/locked_dir.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

/* A sandbox may have a Dockerfile in its top directory too. */
static bool is_dockerfile_context(const char *path)
{
	return (file_exists(AT_FDCWD, path_join(path, "Dockerfile")) ||
		file_exists(AT_FDCWD, path_join(path, "Containerfile"))) &&
	       !is_directory(AT_FDCWD, path_join(path, ".singularity.d"));
}

static bool is_image(const struct build_request *asked)
{
	const char *source = asked->source;

	if (asked->only_definitions)
		return build_source_is_image(source);
	if (asked->options->file || asked->options->tags.count || is_dockerfile_context(source))
		return false;
	/* A misspelt recipe must not be looked up in a registry. */
	return build_source_is_image(source) ||
	       (!file_exists(AT_FDCWD, source) &&
		!text_matches(source, "*.def *.DEF *.txt *.yml *.yaml *Dockerfile*"));
}

static int unpack(const struct build_request *asked, const char *image, bool force,
		  const struct config *config, struct error *err)
{
	struct image_request wanted = image_request_for(image, &asked->options->job.image, config);
	struct bytes answer;

	wanted.output = path_absolute(asked->output);
	wanted.force = force;
	if (image_helper_ask("sandbox", &wanted, &answer, err) < 0)
		return -1;
	if (asked->json)
		json_print(
			json_permanent(json_pack("{so}", "path", json_from_text(wanted.output))));
	say("built %s", asked->output);
	return 0;
}

int build_sandbox(const struct build_request *asked, bool force, struct error *err)
{
	scoped(locked_dir_remove) struct locked_dir temporary = { .fd = -1 };
	struct build_request to_sif = *asked;
	struct context context;
	struct cache cache;

	if (output_check_sandbox(path_absolute(asked->output), force, err) < 0 ||
	    context_load(NULL, &context, err) < 0)
		return -1;
	if (is_image(asked))
		return unpack(asked, asked->source, force, &context.config, err);
	if (cache_open(context.config.cache, &cache, err) < 0)
		return -1;
	if (locked_dir_create(cache.fd, &temporary) < 0)
		return fail_errno(err, "write to the cache %s", cache.path);
	to_sif.output = format("%s/%s/image.sif", cache.path, temporary.name);
	to_sif.source_may_be_image = false;
	to_sif.is_unannounced = true;

	int status = build_image(&to_sif, err);

	return status ? status : unpack(asked, to_sif.output, force, &context.config, err);
}
