/* berth warm. berth-image does the work. */
#include "launcher/commands/commands.h"

#include "launcher/datasets/selection.h"
#include "launcher/datasets/staging.h"
#include "launcher/image/image.h"
#include "launcher/request/context.h"
#include "launcher/request/verb_options.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"
#include <sys/file.h>

struct warming {
	const struct warm_options *options;
	const struct config *config;
	json_t *results;
};

struct result {
	const char *kind, *name;
	const char *form; /* how the node now has it */
	const char *path, *note;
	uint64_t bytes;
};

static void report(const struct warming *self, struct result result)
{
	json_array_append_new(self->results,
			      json_pack("{ss so ss so sI so}", "kind", result.kind, "name",
					json_from_text(result.name), "form", result.form, "path",
					json_from_text(result.path), "size_bytes",
					(json_int_t)result.bytes, "note",
					json_from_text(result.note)));
	say("the %s %s is on this node (%s%s%s)%s%s", result.kind, result.name, result.form,
	    result.bytes ? ", " : "", result.bytes ? human_size(result.bytes).text : "",
	    result.note ? "; " : "", result.note ? result.note : "");
}

/* An image that is unpacked in this user's cache may still have a file that others would mount. */
static const char *file_of(const struct image_request *wanted, struct image *image)
{
	const char *library = image->record.digest
				      ? lookup_library(wanted, image->record.digest, &image->record)
				      : NULL;

	return library ? library_sif_path(library, image->record.digest) : NULL;
}

static int find_file(const struct warming *self, const struct image_request *wanted,
		     struct image *image, const char **file, struct error *err)
{
	const char *name = image->record.reference;

	if (image->place == PLACE_DIRECTORY)
		return fail(err,
			    "it is a directory, which jobs use in place; make a SIF of it with "
			    "berth pull -o");
	*file = image->is_file ? image->path : NULL;
	if (*file || !self->options->for_all)
		return 0;
	*file = image->record.file_size && *name == '/' ? name : file_of(wanted, image);
	return *file ? 0
		     : fail(err,
			    "only a SIF can be shared by all users; put the image in the site's "
			    "library with berth pull");
}

static int copy_file(const struct warming *self, struct image_request wanted, struct result *result,
		     struct error *err)
{
	const struct config *config = self->config;
	const char *refusal =
		wanted.for_all ? staging_refusal(config->shared_cache, "shared_cache in berth.json")
			       : staging_refusal(config->cache, "BERTH_CACHE");
	struct bytes text;

	if (refusal)
		return fail(err, "%s", refusal);

	const json_t *answer =
		image_helper_ask("warm", &wanted, &text, err) < 0 ? NULL : json_parse(&text, err);

	result->form = json_text_at(answer, "form");
	result->path = json_text_at(answer, "path");
	result->note = json_text_at(answer, "note");
	result->bytes = json_count_at(answer, "size_bytes");
	/* The lock lasts until berth ends, so that the datasets do not evict the image. */
	if (result->path && !wanted.for_all)
		flock(open(result->path, O_LIST), LOCK_SH);
	return answer ? 0 : -1;
}

static int warm_image(const struct warming *self, const char *word, struct error *err)
{
	struct image_request wanted = image_request_for(word, &self->options->image, self->config);
	struct image image;
	const char *file;

	wanted.for_all = self->options->for_all;
	wanted.checks_copy = true;
	wanted.unpack &= !wanted.for_all;
	if (image_obtain(&wanted, &image, err) < 0)
		return -1;

	struct result result = { "image", image.record.reference, "unpacked", .path = image.path };

	if (find_file(self, &wanted, &image, &file, err) < 0)
		return fail_within(err, "image %s", result.name);
	wanted.images = words_of(file);
	wanted.offset = (double)image.record.squashfs_offset;
	if (file && copy_file(self, wanted, &result, err) < 0)
		return fail_within(err, "image %s", result.name);
	report(self, result);
	return 0;
}

static int warm_dataset(const struct warming *self, const struct dataset *dataset,
			struct error *err)
{
	struct result result = { "dataset",
				 dataset->version ? format("%s@%s", dataset->name, dataset->version)
						  : dataset->name,
				 .form = "whole" };
	bool for_all = self->options->for_all;
	struct staged_dataset staged;

	if (for_all && dataset->form != FORM_PACKED)
		return fail(err,
			    "only a packed dataset can be shared by all users; publish it with "
			    "--pack, or leave out --for-all");
	if (dataset->form == FORM_PACKED && !for_all && !fuse_is_available()) {
		result.form = "unpacked";
		result.path = image_unpack(format("%s/" VERSION_PACK, dataset_path(dataset)),
					   self->config, err);
		if (!result.path)
			return -1;
	} else {
		if (dataset_stage(dataset, self->config, for_all ? WARM_FOR_ALL : WARM_FOR_USER,
				  &staged, err) < 0)
			return -1;
		if (staged.declined)
			return fail(err, "%s", staged.declined);
		result.path = staged.path;
		result.bytes = staged.bytes;
		result.note = staged.note;
	}
	report(self, result);
	return 0;
}

/* Copies for all users are not locked, so a later one may have taken an earlier one's room. */
static int check_all_are_there(const json_t *results, struct error *err)
{
	const json_t *result;
	size_t index;

	json_array_foreach (results, index, result)
		if (!file_exists(AT_FDCWD, json_text_at(result, "path")))
			return fail(err,
				    "the %s %s was removed again to make room for the rest; raise "
				    "cache_limit in berth.json, or warm less",
				    json_text_at(result, "kind"), json_text_at(result, "name"));
	return 0;
}

int command_warm(const struct command_line *line, struct error *err)
{
	const struct warm_options *options = &line->options.warm;
	struct datasets datasets = { 0 };
	struct site_datasets site;
	struct context context;

	if (!line->operands.count && !options->datasets.count)
		return fail(err, "there is nothing to warm; give an IMAGE, or --dataset NAME");
	if (context_load(NULL, &context, err) < 0)
		return -1;

	const struct warming self = { options, &context.config, json_permanent(json_array()) };

	if (options->datasets.count) {
		site_datasets_read(self.config, &site);
		if (datasets_select(&site, &options->datasets, &datasets, err) < 0)
			return -1;
	}
	if (line->operands.count && warm_image(&self, line->operands.items[0], err) < 0)
		return -1;
	list_each (dataset, &datasets)
		if (warm_dataset(&self, dataset, err) < 0)
			return fail_within(err, "--dataset %s", dataset->name);
	if (check_all_are_there(self.results, err) < 0)
		return -1;
	if (line->options.common.json)
		json_print(self.results);
	return 0;
}
