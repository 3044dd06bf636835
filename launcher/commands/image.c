/* berth pull, push and image. berth-image does the work. */
#include <strings.h>
#include <unistd.h>

#include "images/index/request.h"
#include "launcher/build/image_variables.h"
#include "launcher/commands/commands.h"
#include "launcher/image/image.h"
#include "launcher/request/config.h"
#include "launcher/request/context.h"
#include "launcher/request/options.h"
#include "launcher/request/verb_options.h"
#include "launcher/retention/image_users.h"
#include "runtime/base/file.h"
#include "runtime/base/text.h"

enum { USERS_NAMED_MAX = 3 };

/* Returns one word for each image, as thousands of jobs would not fit on a command line. */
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

static int prepare(const struct command_line *line, struct context *context,
		   struct image_request *wanted, struct error *err)
{
	const struct store_options *options = &line->options.store;

	if (context_load(NULL, context, err) < 0)
		return -1;
	*wanted = image_request_base(&options->image, &context->config);
	list_each (operand, &line->operands)
		list_add(&wanted->images, image_word(&context->config, *operand));
	wanted->output = options->output;
	wanted->all = options->all;
	wanted->force = options->force;
	wanted->dry_run = options->dry_run;
	wanted->json = line->options.common.json;
	return 0;
}

/* With spares_used set, berth-image is told which images a queued job, a module or a kernel
 * needs. */
static int exec_helper(const char *verb, const struct command_line *line, bool spares_used,
		       struct error *err)
{
	struct image_request wanted;
	struct context context;

	if (prepare(line, &context, &wanted, err) < 0)
		return -1;
	if (spares_used && !wanted.force)
		wanted.in_use = summarise(image_users_find(&context.config, &context.user));
	return image_helper_exec(verb, &wanted, err);
}

int command_pull(const struct command_line *line, struct error *err)
{
	struct image_request wanted;
	struct context context;

	if (prepare(line, &context, &wanted, err) < 0)
		return -1;
	if (!wanted.output)
		image_make_site_library(&context.config);
	return image_helper_exec("pull", &wanted, err);
}

/* Only a job can run an image's scripts, so berth-image may ask for their result. */
static int run_export(const char *verb, const struct command_line *line,
		      const struct context *context, struct image_request wanted, struct error *err)
{
	struct request request = { .options.image = line->options.store.image };
	struct error ignored;
	struct bytes text;
	int status = image_helper_run(verb, &wanted, &text, err);
	const json_t *answer = status == 0 ? json_parse(&text, &ignored) : NULL;

	if (!json_object_get(answer, "needs_variables")) {
		if (answer)
			json_print(answer);
		return status;
	}
	request.image = json_text_at(answer, "digest") ? json_text_at(answer, "digest")
						       : wanted.images.items[0];
	wanted.variables = json_words_at(answer, "env");
	if (image_variables_read(&request, context, &wanted.variables, err) < 0)
		return fail_within(err, "image %s", url_without_secrets(request.image));
	return image_helper_exec(verb, &wanted, err);
}

/* The second operand is a new name or a file, so no alias applies to it. */
static int prepare_pair(const struct command_line *line, struct context *context,
			struct image_request *wanted, struct error *err)
{
	if (prepare(line, context, wanted, err) < 0)
		return -1;
	wanted->images.items[1] = line->operands.items[1];
	return 0;
}

int command_push(const struct command_line *line, struct error *err)
{
	struct image_request wanted;
	struct context context;

	if (prepare_pair(line, &context, &wanted, err) < 0)
		return -1;
	return strncasecmp(wanted.images.items[1], "docker://", strlen("docker://")) == 0
		       ? run_export("push-oci", line, &context, wanted, err)
		       : image_helper_exec("push", &wanted, err);
}

int command_image_export(const struct command_line *line, struct error *err)
{
	struct image_request wanted;
	struct context context;

	if (prepare_pair(line, &context, &wanted, err) < 0)
		return -1;
	wanted.output = wanted.images.items[1];
	return run_export("export", line, &context, wanted, err);
}

int command_image_tag(const struct command_line *line, struct error *err)
{
	struct image_request wanted;
	struct context context;

	if (prepare_pair(line, &context, &wanted, err) < 0)
		return -1;
	image_make_site_library(&context.config);
	return image_helper_exec("tag", &wanted, err);
}

int command_image_list(const struct command_line *line, struct error *err)
{
	return exec_helper("list", line, false, err);
}

int command_image_inspect(const struct command_line *line, struct error *err)
{
	return exec_helper("inspect", line, false, err);
}

int command_image_verify(const struct command_line *line, struct error *err)
{
	const struct store_options *options = &line->options.store;
	struct image_request wanted;
	struct context context;

	if (prepare(line, &context, &wanted, err) < 0)
		return -1;
	if (options->trusted && !wanted.policy.trusted_keys.count)
		return fail(err,
			    "--trusted: the config has no trusted_keys; name a key with --key");
	words_append(&wanted.keys, &options->keys);
	if (options->trusted)
		words_append(&wanted.keys, &wanted.policy.trusted_keys);
	return image_helper_exec("verify", &wanted, err);
}

int command_image_remove(const struct command_line *line, struct error *err)
{
	return exec_helper("remove", line, true, err);
}

int command_image_prune(const struct command_line *line, struct error *err)
{
	return exec_helper("prune", line, line->options.store.all, err);
}
