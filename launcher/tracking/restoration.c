#include "launcher/tracking/restoration.h"

#include <math.h>

#include "launcher/image/image.h"
#include "launcher/image/pinning.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/text.h"

int restoration_check(const json_t *record, struct error *err)
{
	const struct job_description job = job_description_of(record);
	const struct words left_out = json_words_at(record, "left_out");

	if (words_contain(&left_out, "command") || words_contain(&left_out, "options"))
		return fail(err, "its command line was too long to record; type it again");
	if (!job.verb || !job.image)
		return fail(err, "its record lacks the command line; type it again");
	if (!text_matches(job.verb, "run submit"))
		return fail(
			err,
			"it was %s, and berth repeats only what berth run and berth submit started",
			equal(job.verb, "shell") ? "a shell" : "started by another command");

	const char *line = format("berth %s %s %s %s", job.verb, text_shell_line(&job.options),
				  text_shell_word(job.image), text_shell_line(&job.command));

	if (strstr(line, HIDDEN))
		return fail(
			err,
			"its command line held a secret, which was not recorded; type it again: %s",
			line);
	return 0;
}

static bool is_stored(const char *digest, const struct config *config)
{
	const struct image_request wanted =
		image_request_base(&(struct image_options){ 0 }, config);
	struct image_record record;
	struct image_name name;
	struct error ignored;
	struct cache cache;

	return digest && image_name_parse(digest, NULL, NULL, &name, &ignored) == 0 &&
	       cache_open(config->cache, &cache, &ignored) == 0 &&
	       lookup_record(&wanted, &cache, &name, &record);
}

static bool was_named_here(struct image_name name, const char *digest, const struct config *config)
{
	const struct image_request wanted =
		image_request_base(&(struct image_options){ 0 }, config);
	bool has_local_name = image_is_local(&wanted, &name);

	/* The name of a built image may since have been removed. */
	name.digest = digest;
	return has_local_name || image_is_local(&wanted, &name);
}

const char *restoration_image(const json_t *record, const struct config *config,
			      struct words *caveats, struct error *err)
{
	const struct job_description job = job_description_of(record);
	const struct words options = job.options;
	struct image_name name;
	bool exists = image_name_parse(job.image, config->default_registry,
				       words_value(&options, "--platform"), &name, err) == 0;
	const char *digest = exists && name.digest ? name.digest : job.image_digest;

	if (exists && name.kind == IMAGE_REGISTRY && digest && was_named_here(name, digest, config))
		return digest;
	if (exists && name.kind == IMAGE_REGISTRY)
		return digest ? format("docker://%s@%s", text_before(name.text, "@"), digest)
			      : job.image;
	if (exists && (name.kind == IMAGE_DIRECTORY || words_contain(&options, "--writable"))) {
		list_add(caveats,
			 format("the image %s is %s, and is used as it is now", job.image,
				name.kind == IMAGE_DIRECTORY ? "a directory" : "written to"));
		return job.image;
	}

	const char *stamp = image_stamp_at(job.image, HUGE_VAL);

	if (stamp && job.image_stamp && equal(stamp, job.image_stamp))
		return job.image;
	if (is_stored(digest, config))
		return digest;
	error_set(err, "its image, %s, %s; bring that back, or name another with --image",
		  json_exact_at(record, "image_as_typed") ? json_exact_at(record, "image_as_typed")
							  : job.image,
		  !exists		      ? "is gone"
		  : name.kind == IMAGE_DIGEST ? format("is not in the library, as %s", digest)
					      : "has changed since");
	return NULL;
}

static int restore_script(const json_t *script, const char *workdir, struct restoration *self,
			  struct error *err)
{
	const char *path = json_exact_at(script, "path"), *text = json_exact_at(script, "text"),
		   *hash = json_text_at(script, "hash"),
		   *withheld = json_text_at(script, "withheld");
	struct bytes present;

	if (!path)
		return 0;
	if (!text && hash &&
	    file_read(AT_FDCWD, path_normal(workdir, path), FROZEN_SCRIPT_MAX, &present) == 0 &&
	    equal(hash, record_hash_of(present.data)))
		text = present.data;
	if (!text)
		return fail(err,
			    "its script %s has changed, and was left out of the record for %s; "
			    "bring it "
			    "back, or run it as it is now with --current-code",
			    path, withheld ? withheld : "being too large");
	self->pins.script = (struct frozen_script){ text, path, json_count_at(script, "word") };
	return 0;
}

int restoration_code(json_t *record, const char *workdir, struct restoration *self,
		     struct error *err)
{
	json_t *code = json_object_get(record, "code");
	const char *commit = json_text_at(code, "commit"),
		   *changes = json_exact_at(code, "changes"),
		   *identity = json_text_at(code, "identity"),
		   *withheld = json_text_at(code, "withheld"),
		   *changed = json_exact_at(record, "changed_code");

	if (restore_script(json_object_get(record, "script"), workdir, self, err) < 0)
		return -1;
	/* An exported job brings all its files. */
	if ((self->source.patches = json_exact_words_at(code, "patches")).count) {
		self->pins.recorded_code = code;
		return 0;
	}
	if (!commit) {
		list_add(&self->caveats, format("no commit of git's is recorded, so all files%s "
						"are used as they are now",
						self->pins.script.text ? " but the script" : ""));
		return 0;
	}
	if (changed)
		list_add(&self->caveats, format("%s changed as the job started, so it may have run "
						"an earlier version",
						changed));

	const struct code present = git_read_code(workdir);

	if (identity && code_identity(&present) && equal(identity, code_identity(&present)))
		return 0;
	if (!changes)
		return fail(err,
			    "its code has changed, and its uncommitted changes were left out of "
			    "the record "
			    "for %s; run the code as it is now with --current-code",
			    withheld ? withheld : "being too large");
	self->source = (struct code_source){ commit,
					     json_number_value(json_object_get(
						     record, json_object_get(record, "submitted_at")
								     ? "submitted_at"
								     : "started_at")),
					     words_of(changes) };
	self->pins.recorded_code = code;
	return 0;
}

void restoration_inputs(const json_t *record, const struct job_options *options,
			struct restoration *self)
{
	const struct job_description job = job_description_of(record);
	struct words named = { 0 };

	list_each (dataset, &options->datasets) {
		list_add(&named, text_before(*dataset, "@"));
		if (!strchr(*dataset, '@') && !words_value(&job.datasets, *dataset))
			list_add(&self->caveats,
				 format("the dataset %s had no version, and is used as it is now",
					*dataset));
	}
	/* A named dataset has its version in its option, where a retired one is refused. */
	list_each (pair, &job.datasets)
		if (strchr(*pair, '=') && !words_contain(&named, text_before(*pair, "=")))
			list_add(&self->pins.datasets, *pair);
	list_each (variable, &options->environment.env)
		if (!strchr(*variable, '='))
			list_add(&self->caveats,
				 format("the value of %s was not recorded, %s", *variable,
					getenv(*variable) ? "so your present one is used"
							  : "and you have not set it"));
	list_each (overlay, &options->root.overlays)
		list_add(&self->caveats, format("the overlay %s is used as it is now", *overlay));
	list_each (file, &options->environment.env_files)
		list_add(&self->caveats, format("%s is read as it is now", *file));
	list_add(&self->caveats,
		 "your shell's variables, the files that git does not track, and all files outside "
		 "the working directory are used as they are now");
}
