/* Apptainer's pull, push, build and cache, mapped to berth's own commands. */
#include <stdio.h>

#include "images/index/request.h"
#include "launcher/apptainer/action.h"
#include "launcher/apptainer/binds.h"
#include "launcher/apptainer/flags.h"
#include "launcher/apptainer/images.h"
#include "launcher/apptainer/variables.h"
#include "launcher/apptainer/verbs.h"
#include "launcher/build/build.h"
#include "launcher/build/operands.h"
#include "launcher/build/sandbox.h"
#include "launcher/image/image.h"
#include "launcher/request/config.h"
#include "launcher/request/context.h"
#include "launcher/request/verb_options.h"
#include "launcher/run/workspace.h"
#include "runtime/base/file.h"
#include "runtime/base/json.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

struct transfer {
	const char *verb; /* a verb of berth-image */
	struct words images;
	const char *output;
	bool json;
};

/* If berth-image fails, it says why. */
static int run_helper(const struct invocation *invocation, struct transfer transfer,
		      struct bytes *answer, struct error *err)
{
	const struct image_options options = apptainer_image_options(invocation);
	struct context context;

	if (context_load(NULL, &context, err) < 0)
		return -1;

	struct image_request wanted = image_request_base(&options, &context.config);

	list_each (image, &transfer.images)
		list_add(&wanted.images, config_resolve_alias(&context.config, *image));
	wanted.output = transfer.output;
	wanted.json = transfer.json;
	wanted.force = flag_is_on(invocation, "force");

	int status = image_helper_run(transfer.verb, &wanted, answer, err);

	return status > 0 ? STATUS_FATAL : status;
}

static int refuse_to_replace(const struct invocation *invocation, const char *path,
			     struct error *err)
{
	if (file_exists(AT_FDCWD, path) && !flag_is_on(invocation, "force"))
		return fail(err,
			    "Image file already exists: \"%s\" - will not overwrite; give --force",
			    path);
	return 0;
}

static const char *default_name(const char *uri)
{
	const char *last =
		path_name(after(uri, "docker-daemon:") ? after(uri, "docker-daemon:") : uri);
	size_t length = strcspn(last, ":@");

	if (after(uri, "http"))
		return text_before(last, "?");
	return format("%.*s_%s.sif", (int)length, last,
		      last[length] ? text_replace(last + length + 1, ":", ".") : "latest");
}

static int to_sandbox(const struct invocation *invocation, const struct build_request *asked,
		      struct error *err)
{
	bool force = flag_is_on(invocation, "force");

	if (!force && is_directory(AT_FDCWD, path_join(asked->output, ".singularity.d")))
		return refuse_to_replace(invocation, asked->output, err);
	return build_sandbox(asked, force, err);
}

static int pull_to(const struct invocation *invocation, const char *image, const char *output,
		   struct error *err)
{
	const struct transfer pull = { "pull", words_of(image), .output = output };
	const struct build_options options = { .job.image = apptainer_image_options(invocation) };
	struct bytes answer;

	if (flag_is_on(invocation, "sandbox"))
		return to_sandbox(invocation,
				  &(struct build_request){ output, image, &options,
							   .only_definitions = true },
				  err);
	return refuse_to_replace(invocation, output, err) < 0
		       ? -1
		       : run_helper(invocation, pull, &answer, err);
}

int verb_pull(const struct invocation *invocation, struct error *err)
{
	const struct words *operands = &invocation->operands;
	const char *uri = operands->items[operands->count - 1],
		   *directory = flag_value(invocation, "dir");
	const char *name = flag_value(invocation, "name") ? flag_value(invocation, "name")
			   : operands->count == 2	  ? operands->items[0]
							  : default_name(uri);

	if (!apptainer_is_uri(uri))
		return fail(err,
			    "%s would come from library://, which berth does not support; write "
			    "docker://%s or oras://",
			    uri, uri);
	return pull_to(invocation, uri, directory ? path_join(directory, name) : name, err);
}

int verb_push(const struct invocation *invocation, struct error *err)
{
	struct transfer push = { .verb = "push" };
	struct bytes answer;

	words_add(&push.images, apptainer_image(invocation->operands.items[0]),
		  invocation->operands.items[1]);
	return run_helper(invocation, push, &answer, err);
}

int verb_build(const struct invocation *invocation, struct error *err)
{
	const char *output = invocation->operands.items[0], *recipe = invocation->operands.items[1];
	const struct build_options options = {
		.job.image = apptainer_image_options(invocation),
		.job.environment.env = variables_with_prefixes(),
		.arguments = flag_items(invocation, "build-arg"),
		.argument_files = flag_values(invocation, "build-arg-file"),
		.no_test = flag_is_on(invocation, "notest"),
		/* Apptainer runs every section each time. */
		.no_cache = true,
	};
	struct build_request asked = { output,
				       recipe,
				       .options = &options,
				       .device_kinds = apptainer_device_kinds(invocation),
				       .source_may_be_image = true,
				       .only_definitions = true };
	bool is_sandbox = flag_is_on(invocation, "sandbox");
	struct binds binds;

	if (!is_sandbox && build_check_operands(output, recipe, true, err) < 0)
		return -1;
	if (build_source_is_image(recipe) && !workspace_was_kept(recipe))
		return pull_to(invocation, apptainer_image(recipe), output, err);
	if ((!is_sandbox && refuse_to_replace(invocation, output, err) < 0) ||
	    binds_parse(invocation, &binds, err) < 0)
		return -1;
	list_each (bind, &binds) {
		if (bind->inside_image)
			return fail(err,
				    "image-src is not supported by berth in a build; unpack %s, "
				    "and bind that",
				    bind->source);
		list_add(&asked.binds,
			 { MOUNT_BIND, bind->source, bind->target,
			   origin_of(ORIGIN_OPTION, "--bind"), .read_only = bind->read_only });
	}
	return is_sandbox ? to_sandbox(invocation, &asked, err) : build_image(&asked, err);
}

/* Lists only the node's cache. The library holds what the user has pulled on purpose. */
static int list_cache(const struct invocation *invocation, bool each, struct error *err)
{
	uint64_t count = 0, bytes = 0;
	struct bytes answer;
	const json_t *image;
	size_t index;

	int status =
		run_helper(invocation, (struct transfer){ "list", .json = true }, &answer, err);
	const json_t *images = status ? NULL : json_parse(&answer, err);

	json_array_foreach (images, index, image) {
		struct words names = json_words_at(image, "names");

		if (!equal(json_text_at(image, "place"), "cache"))
			continue;
		count++;
		bytes += json_count_at(image, "size_bytes");
		if (each)
			printf("%s  %s  %s\n", json_text_at(image, "last_used"),
			       human_size(json_count_at(image, "size_bytes")).text,
			       text_printable(text_join(&names, " ")));
	}
	if (!status)
		printf("There are %ju container file(s) using %s and 0 oci blob file(s) using 0.00 "
		       "KiB of space\nTotal space used: %s\n",
		       (uintmax_t)count, human_size(bytes).text, human_size(bytes).text);
	return status;
}

int verb_cache_list(const struct invocation *invocation, struct error *err)
{
	return list_cache(invocation, flag_is_on(invocation, "verbose"), err);
}

int verb_cache_clean(const struct invocation *invocation, struct error *err)
{
	struct bytes answer;

	if (flag_is_on(invocation, "dry-run"))
		return list_cache(invocation, true, err);
	if (!flag_is_on(invocation, "force")) {
		fputs("This will delete every image in this node's cache that is not in use.\nDo "
		      "you want to continue? [y/N] ",
		      stdout);
		fflush(stdout);

		int key = getchar();

		if (key == EOF)
			return fail(err, "there was no answer; give --force");
		if (key != 'y' && key != 'Y')
			return 0;
	}
	return run_helper(invocation, (struct transfer){ .verb = "prune" }, &answer, err);
}
