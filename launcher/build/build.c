#include "launcher/build/build.h"

#include "images/index/name.h"
#include "images/index/steps.h"
#include "launcher/build/operands.h"
#include "launcher/build/recipe_check.h"
#include "launcher/build/recipe_file.h"
#include "launcher/build/result.h"
#include "launcher/build/stages.h"
#include "launcher/image/image.h"
#include "launcher/run/workspace.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

static int check_names(const struct words *names, const struct config *config, struct error *err)
{
	struct image_name name;

	if (names->count && !config->library.count)
		return fail(err, "there is no library, as there is no home; set BERTH_LIBRARY, or "
				 "use -o FILE");
	list_each (word, names) {
		if (image_name_parse(format("docker://%s", *word), config->default_registry, NULL,
				     &name, err) < 0)
			return fail_within(err, "-t %s", *word);
		if (name.digest || ends_with(*word, ".sif"))
			return fail(err,
				    "-t %s: give a name, as in lab/tool:1.0; a file goes after -o",
				    *word);
	}
	if (names->count)
		image_make_site_library(config);
	return 0;
}

static int check_agent(const char *option, struct error *err)
{
	if (option && !equal(option, "default"))
		return fail(err,
			    "--ssh %s is not supported; add the key to your agent, and give --ssh "
			    "default",
			    option);
	if (option && !getenv_filled("SSH_AUTH_SOCK"))
		return fail(
			err,
			"--ssh: SSH_AUTH_SOCK is not set; start ssh-agent, or log in with ssh -A");
	return 0;
}

static int run_recipe(const struct build *build, const struct recipe_file *file,
		      struct recipe recipe, struct build_result *result, struct error *err)
{
	struct bases bases = bases_new(build, file->is_definition);
	struct recipe_inputs inputs = file->inputs;

	inputs.bases = &bases.reader;
	/* A path in a Dockerfile may depend on a variable of its base. */
	if ((!file->is_definition && file->read(&inputs, &recipe, err) < 0) ||
	    recipe_check(&bases, &recipe, err) < 0)
		return -1;

	json_t *stage = stages_run(build, &recipe, &bases, err);

	return stage ? result_store(build, &recipe.items[recipe.count - 1], stage, result, err)
		     : -1;
}

/* With --json, standard output is kept for the result. */
static int run_with_output(const struct build *build, const struct recipe_file *file,
			   const struct recipe *recipe, bool json, struct build_result *result,
			   struct error *err)
{
	auto_close int output = json ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : -1;

	if (output >= 0)
		dup2(STDERR_FILENO, STDOUT_FILENO);

	int status = run_recipe(build, file, *recipe, result, err);

	if (output >= 0)
		dup2(output, STDOUT_FILENO);
	return status;
}

static int build_from_recipe(const struct build_request *asked, struct build build,
			     struct build_result *result, struct error *err)
{
	const struct build_options *options = asked->options;
	scoped(locked_dir_remove) struct locked_dir temporary = { .fd = -1 };
	struct recipe_file file;
	struct recipe recipe;

	if (recipe_file_open(asked->source, options, asked->only_definitions, &file, err) < 0 ||
	    (asked->output && build_check_distinct(asked->output, file.inputs.path, err) < 0) ||
	    file.read(&file.inputs, &recipe, err) < 0 ||
	    check_names(&options->tags, &build.context->config, err) < 0 ||
	    check_agent(options->ssh, err) < 0 ||
	    secrets_read(&options->secrets, &build.secrets, err) < 0 ||
	    cache_open(build.context->config.cache, &build.cache, err) < 0)
		return -1;
	if (locked_dir_create(build.cache.fd, &temporary) < 0)
		return error_set_errno(err, "write to the cache %s", build.cache.path),
		       fail_advice(err,
				   "make room with berth image prune, or move it with BERTH_CACHE");
	build.directory = file.directory;
	build.ignore_file = file.ignore_file;
	build.arguments = file.inputs.arguments;
	build.steps = steps_place(&build.cache);
	build.temporary = path_join(build.cache.path, temporary.name);
	return run_with_output(&build, &file, &recipe, asked->json, result, err);
}

static int convert(const struct build_request *asked, const struct config *config,
		   struct error *err)
{
	struct image_request wanted =
		image_request_for(asked->source, &asked->options->job.image, config);

	wanted.output = asked->output;
	wanted.json = asked->json;
	return image_helper_exec("pull", &wanted, err);
}

static int only_check(const struct build_request *asked, struct error *err)
{
	struct recipe_file file;
	struct recipe recipe;

	if (recipe_file_open(asked->source, asked->options, false, &file, err) < 0 ||
	    file.read(&file.inputs, &recipe, err) < 0)
		return -1;
	recipe_print(&recipe, asked->json);
	return 0;
}

static void print_result(const struct build_result *result, bool json)
{
	json_t *document = json_permanent(json_object());

	if (result->output)
		json_object_set_new(document, "path",
				    json_from_text(path_absolute(result->output)));
	if (result->digest) {
		json_object_set_new(document, "names", json_from_words(&result->names));
		json_object_set_new(document, "digest", json_string(result->digest));
		say("built %s (%.19s)", text_join(&result->names, ", "), result->digest);
	}
	if (json)
		json_print(document);
	if (result->output)
		say("built %s", result->output);
}

int build_image(const struct build_request *asked, struct error *err)
{
	const struct request base = { .options = asked->options->job,
				      .policy.view.binds = asked->binds,
				      .policy.devices.kinds = asked->device_kinds };
	struct build_result result = { asked->options->tags, asked->output, NULL };
	struct context context;
	int status;

	if (asked->options->check)
		return only_check(asked, err);
	if ((asked->output &&
	     (asked->source_may_be_image
		      ? build_check_operands(asked->output, asked->source, false, err)
		      : saving_check_output(asked->output, false, err)) < 0) ||
	    context_load(NULL, &context, err) < 0 ||
	    context_read_allocation(&base, &context, err) < 0)
		return -1;
	if (asked->source_may_be_image && workspace_was_kept(asked->source))
		status = workspace_save_kept(path_absolute(asked->source), &base.options.image,
					     &context.config, asked->output, err);
	else if (asked->source_may_be_image && build_source_is_image(asked->source))
		status = convert(asked, &context.config, err);
	else
		status = build_from_recipe(
			asked, (struct build){ &base, asked->options, .context = &context },
			&result, err);
	if (status == 0 && !asked->is_unannounced)
		print_result(&result, asked->json);
	return status;
}
