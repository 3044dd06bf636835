/* Apptainer's inspect and run-help, which print what an image's /.singularity.d holds. */
#include <stdio.h>

#include "images/index/lookup.h"
#include "images/index/request.h"
#include "launcher/apptainer/flags.h"
#include "launcher/apptainer/images.h"
#include "launcher/apptainer/verbs.h"
#include "launcher/image/image.h"
#include "launcher/request/context.h"
#include "runtime/base/directory.h"
#include "runtime/base/file.h"
#include "runtime/base/json.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/root.h"
#include "runtime/base/scope.h"
#include "runtime/base/server_status.h"
#include "runtime/base/text.h"
#include "runtime/plan/apps.h"
#include "runtime/root/image_preview.h"

#define SCRIPTS "/.singularity.d"

/* The parts are printed in this order. */
static const struct part {
	const char *flag, *file;
} parts[] = { { "deffile", "Singularity" },
	      { "runscript", "runscript" },
	      { "startscript", "startscript" },
	      { "test", "test" },
	      { "helpfile", "runscript.help" } };

struct opened {
	struct image image;
	struct image_preview preview;
	int root;
};

static void close_image(struct opened *opened)
{
	close_fd(&opened->root);
	image_preview_close(&opened->preview);
}

#define UNOPENED                                                                                   \
	{                                                                                          \
		.preview = { .root = -1, .server.socket = -1 }, .root = -1                         \
	}

static int open_image(const struct invocation *invocation, struct opened *opened, struct error *err)
{
	const struct image_options options = apptainer_image_options(invocation);
	const struct image *image = &opened->image;
	struct context context;

	if (context_load(NULL, &context, err) < 0)
		return -1;

	struct image_request wanted = image_request_for(
		apptainer_image(invocation->operands.items[0]), &options, &context.config);

	/* Nothing of the image runs. */
	wanted.policy.signature_file = NULL;
	do {
		if (image_obtain(&wanted, &opened->image, err) < 0)
			return -1;
		/* This applies to the next attempt, which follows if FUSE is refused. */
		wanted.unpack = true;
	} while (image_preview_open(
			 &(struct plan){ .root = { .path = image->path,
						   .is_file = image->is_file,
						   .file = image->fd,
						   .offset = image->record.squashfs_offset },
					 .server = path_installed(MOUNT_HELPER),
					 .identity = context.user.identity },
			 &opened->preview, err) < 0);
	opened->root = open(opened->preview.path, O_PATH | O_CLOEXEC);
	return 0;
}

/* Returns the text without its trailing newlines, or NULL if that leaves nothing. */
static const char *read_text(const struct opened *opened, const char *path)
{
	struct bytes text;

	if (root_read(opened->root, path, MIB, &text) < 0)
		return NULL;
	while (text.size && text.data[text.size - 1] == '\n')
		text.data[--text.size] = 0;
	return text.size ? text.data : NULL;
}

static struct words names_in(const struct opened *opened, const char *path)
{
	auto_close int directory = root_open(opened->root, path, O_PATH);
	struct words names;

	directory_names(directory, ".", &names);
	return names;
}

static json_t *environment_of(const struct opened *opened, const char *directory)
{
	struct words names = names_in(opened, path_join(directory, "env"));
	json_t *scripts = json_object();

	list_each (name, &names) {
		const char *path = format("%s/env/%s", directory, *name);
		const char *text = text_matches(*name, "10-docker*.sh 9?-environment.sh")
					   ? read_text(opened, path)
					   : NULL;

		if (text)
			json_object_set_new(scripts, path, json_from_text(text));
	}
	return scripts;
}

static void put_unless_empty(json_t *object, const char *key, json_t *value)
{
	if (json_is_null(value) || (json_is_object(value) && !json_object_size(value)))
		json_decref(value);
	else
		json_object_set_new(object, key, value);
}

static json_t *attributes_of(const struct invocation *invocation, const struct opened *opened,
			     const char *directory)
{
	bool all = flag_is_on(invocation, "all"),
	     any = flag_is_on(invocation, "environment") || flag_is_on(invocation, "list-apps");
	const char *labels = read_text(opened, path_join(directory, "labels.json"));
	json_t *attributes = json_object(), *own = opened->image.record.labels;
	struct error ignored;

	array_each (part, parts) {
		any |= flag_is_on(invocation, part->flag);
		if (all || flag_is_on(invocation, part->flag))
			put_unless_empty(attributes, part->flag,
					 json_from_text(read_text(
						 opened, path_join(directory, part->file))));
	}
	if (all || flag_is_on(invocation, "environment"))
		put_unless_empty(attributes, "environment", environment_of(opened, directory));
	own = labels ? json_parse_text(labels, &ignored) : equal(directory, SCRIPTS) ? own : NULL;
	if (all || !any || flag_is_on(invocation, "labels"))
		put_unless_empty(attributes, "labels",
				 json_is_object(own) ? json_incref(own) : json_null());
	return attributes;
}

/* The text comes from the image and may go to a terminal, so it is made printable. */
static void print_lines(const char *text)
{
	struct words lines = text_split(text, '\n');

	list_each (line, &lines) {
		struct words cells = text_split(*line, '\t');

		list_each (cell, &cells)
			*cell = text_printable(*cell);
		puts(text_join(&cells, "\t"));
	}
}

static void print_attributes(json_t *attributes)
{
	struct words labels = { 0 };
	const char *key;
	json_t *value;

	array_each (part, parts)
		if (json_text_at(attributes, part->flag))
			print_lines(json_text_at(attributes, part->flag));
	json_object_foreach (json_object_get(attributes, "environment"), key, value)
		print_lines(format("=== %s ===\n%s\n", key, json_string_value(value)));
	json_object_foreach (json_object_get(attributes, "labels"), key, value)
		list_add(&labels, key);
	words_sort(&labels);
	list_each (label, &labels) {
		const char *text = json_text_at(json_object_get(attributes, "labels"), *label);

		print_lines(format("%s: %s", *label, text ? text : ""));
	}
}

static const char *directory_of(const char *app)
{
	return app ? format(APPS_DIRECTORY "/%s/scif", app) : SCRIPTS;
}

int verb_inspect(const struct invocation *invocation, struct error *err)
{
	scoped(close_image) struct opened opened = UNOPENED;
	const char *app = flag_value(invocation, "app");

	if (open_image(invocation, &opened, err) < 0)
		return -1;

	json_t *own = json_permanent(attributes_of(invocation, &opened, directory_of(app))),
	       *apps = json_object();
	json_t *attributes = app ? json_permanent(json_object()) : own;
	struct words names = flag_is_on(invocation, "list-apps") || flag_is_on(invocation, "all")
				     ? names_in(&opened, APPS_DIRECTORY)
				     : (struct words){ 0 };

	list_each (name, &names)
		json_object_set_new(apps, text_printable(*name),
				    attributes_of(invocation, &opened, directory_of(*name)));
	if (app)
		json_object_set(apps, text_printable(app), own);
	put_unless_empty(attributes, "apps", apps);
	if (flag_is_on(invocation, "json") || flag_is_on(invocation, "all")) {
		json_print(json_permanent(json_pack("{s{sO} ss}", "data", "attributes", attributes,
						    "type", "container")));
		return 0;
	}
	list_each (name, &names)
		print_lines(*name);
	print_attributes(own);
	return 0;
}

int verb_run_help(const struct invocation *invocation, struct error *err)
{
	scoped(close_image) struct opened opened = UNOPENED;

	if (open_image(invocation, &opened, err) < 0)
		return -1;

	const char *help = read_text(
		&opened, path_join(directory_of(flag_value(invocation, "app")), "runscript.help"));

	print_lines(help ? help : "No help sections were defined for this image");
	return 0;
}
