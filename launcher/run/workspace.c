#include "launcher/run/workspace.h"

#include <stdio.h>

#include "images/index/output.h"
#include "launcher/image/image.h"
#include "launcher/planning/scratch_directory.h"
#include "runtime/base/path.h"
#include "runtime/base/private.h"
#include "runtime/base/quoting.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"
#include "runtime/base/workspace_layout.h"

enum { RECORD_FORMAT = 1 };

int saving_check_output(const char *output, bool force, struct error *err)
{
	if (output_check_replaceable(output, force, err) < 0)
		return -1;
	if (access(path_parent(output), W_OK | X_OK) < 0)
		return error_set_errno(err, "write %s", output),
		       fail_advice(err, "choose another place");
	return 0;
}

int workspace_create(const struct context *context, struct workspace *workspace, struct error *err)
{
	/* On a node's first job the cache does not exist yet, and the choice would pass it over. */
	auto_close int cache = private_directory_open(context->config.cache, err);
	const char *scratch = scratch_directory_choose(context, err);
	int parent = scratch ? private_directory_open(scratch, err) : -1;

	*workspace = (struct workspace){ .locked_dir.fd = -1 };

	if (parent < 0)
		return -1;
	/* The mode of the upper directory becomes the mode of the job's root. */
	if (locked_dir_create(parent, &workspace->locked_dir) < 0 ||
	    mkdirat(workspace->locked_dir.fd, WORKSPACE_UPPER, 0700) < 0 ||
	    fchmodat(workspace->locked_dir.fd, WORKSPACE_UPPER, 0755, 0) < 0 ||
	    mkdirat(workspace->locked_dir.fd, WORKSPACE_WORK, 0700) < 0)
		return error_set_errno(err, "make a directory for the changes in %s", scratch),
		       fail_advice(err,
				   "set BERTH_SCRATCH to a directory on a local disk with room");
	workspace->path = path_join(scratch, workspace->locked_dir.name);
	return 0;
}

/* A file is named by its descriptor, as its path may lead to another file by now. */
static const char *base_of(const struct image *image)
{
	return image->is_file ? format("/proc/%d/fd/%d", getpid(), image->fd) : image->path;
}

static const char *stamp_of(const struct image *image)
{
	struct stat status = { 0 };

	stat(base_of(image), &status);
	return image->record.digest || !image->is_file
		       ? ""
		       : format("%jd %jd", (intmax_t)status.st_size, (intmax_t)status.st_mtime);
}

void labels_name_base(json_t *labels, const char *reference, const char *digest)
{
	/* Only the last part of a path is recorded, as the rest is specific to this host. */
	json_object_set_new(labels, "org.opencontainers.image.base.name",
			    json_from_text(*reference == '/' ? path_name(reference) : reference));
	json_object_del(labels, "org.opencontainers.image.base.digest");
	if (digest)
		json_object_set_new(labels, "org.opencontainers.image.base.digest",
				    json_string(digest));
}

int workspace_describe(const struct workspace *workspace, const struct image *base,
		       const struct words *overlays, json_t *labels, struct error *err)
{
	bool is_stored = base->place == PLACE_CACHE || base->place == PLACE_LIBRARY;

	labels_name_base(labels, base->record.reference, NULL);

	const char *text = json_format(json_permanent(
		json_pack("{si so ss? ss sO so}", "format", RECORD_FORMAT, "image",
			  json_from_text(is_stored ? base->record.digest : base->path), "digest",
			  base->record.digest, "stamp", stamp_of(base), "labels", labels,
			  "overlays", json_from_words(overlays))));

	if (file_write(workspace->locked_dir.fd, WORKSPACE_RECORD, text, strlen(text), 0600) < 0)
		return fail_errno(err, "write to %s", workspace->path);
	return 0;
}

int workspace_save(const struct workspace *workspace, const struct image *base,
		   const struct image_options *options, const struct config *config,
		   const char *output, struct error *err)
{
	struct image_request wanted = image_request_base(options, config);
	struct bytes answer;

	words_add(&wanted.images, workspace->path, base_of(base));
	wanted.output = output;
	return image_helper_ask("save", &wanted, &answer, err);
}

const char *workspace_set_aside(struct workspace *workspace)
{
	const char *kept =
		format("%s/kept-%s", path_parent(workspace->path), workspace->locked_dir.name);

	/* overlayfs leaves a directory of mode 0 there, on which rm -r would fail. */
	tree_remove(workspace->locked_dir.fd, WORKSPACE_WORK);
	if (rename(workspace->path, kept) < 0)
		kept = workspace->path;
	close_fd(&workspace->locked_dir.fd);
	return kept;
}

int workspace_keep(struct workspace *workspace, struct error *err)
{
	return fail_advice(err,
			   "the changes are still on this node: save them with berth build FILE "
			   "%s, or remove that directory",
			   text_shell_word(workspace_set_aside(workspace)));
}

void workspace_discard(struct workspace *workspace)
{
	locked_dir_remove(&workspace->locked_dir);
}

bool workspace_was_kept(const char *path)
{
	return file_exists(AT_FDCWD, path_join(path, WORKSPACE_RECORD)) &&
	       is_directory(AT_FDCWD, path_join(path, WORKSPACE_UPPER));
}

int workspace_save_kept(const char *path, const struct image_options *options,
			const struct config *config, const char *output, struct error *err)
{
	struct bytes text;

	if (file_read(AT_FDCWD, path_join(path, WORKSPACE_RECORD), 16 * MIB, &text) < 0)
		return fail_errno(err, "read %s/" WORKSPACE_RECORD, path);

	const json_t *record = json_parse(&text, err);
	const char *base = json_text_at(record, "image"), *stamp = json_text_at(record, "stamp");

	if (json_count_at(record, "format") != RECORD_FORMAT || !base)
		return fail(err,
			    "%s/" WORKSPACE_RECORD
			    " is damaged; the changed files are in %s/" WORKSPACE_UPPER,
			    path, path);

	struct image_request wanted = image_request_for(base, options, config);
	struct image image;

	/* Nothing runs, and a newer policy must not cost the user these changes. */
	wanted.policy = (struct image_policy){ 0 };
	if (image_obtain(&wanted, &image, err) < 0)
		return fail_within(err, "the image that the changes in %s were made to", path);
	if (stamp && *stamp_of(&image) && !equal(stamp, stamp_of(&image)))
		return fail(err,
			    "%s has been replaced since the changes in %s were made to it; put the "
			    "old one back",
			    base, path);
	if (workspace_save(&(struct workspace){ .path = path }, &image, options, config, output,
			   err) < 0)
		return fail_advice(err, "the changes are still in %s", path);
	tree_remove(AT_FDCWD, path);
	return 0;
}
