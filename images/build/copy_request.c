#include "images/build/copy_request.h"

#include "images/build/delta_writer.h"
#include "images/io/digest.h"
#include "images/io/progress.h"
#include "images/registry/registry.h"
#include "runtime/base/account_file.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

static const char *read_accounts(struct file_tree *image, const char *path)
{
	const char *real = file_tree_resolve(image, path);
	auto_stream struct stream *file = real ? image->open(image, real, 0) : NULL;
	struct bytes text;
	struct error ignored;

	return !file || stream_read_all(file, ACCOUNT_FILE_MAX, &text, &ignored) < 0 ? ""
										     : text.data;
}

/* Sets *group too, unless that is NULL. A number stands for itself in both. */
static int find_id(struct file_tree *image, const char *path, const char *name, uint32_t *id,
		   uint32_t *group, struct error *err)
{
	const struct accounts accounts = accounts_parse(read_accounts(image, path));
	bool is_number = account_parse_id(name, id);
	const struct account *account = is_number ? NULL : accounts_find(&accounts, name);

	if (!is_number && !account)
		return fail(
			err,
			"the image's %s has no '%s'; add it in an earlier step, or give a number",
			path, name);
	*id = account ? account->id : *id;
	if (group)
		*group = account ? account->gid : *id;
	return 0;
}

static int find_owner(struct copy *copy, const char *text, struct error *err)
{
	struct owner *owner = allocate_permanent(sizeof *owner);
	const char *user = text_before(text, ":"), *group = after(text + strlen(user), ":");

	copy->owner = owner;
	if (*user && find_id(copy->image, "/etc/passwd", user, &owner->uid, &owner->gid, err) < 0)
		return -1;
	return group && *group ? find_id(copy->image, "/etc/group", group, &owner->gid, NULL, err)
			       : 0;
}

static int add_host_file(struct copy *copy, const char *path, struct error *err)
{
	struct file_tree *tree = file_tree_of_directory(path_parent(path), NULL, err);

	if (!tree)
		return -1;
	list_add(&copy->sources, { tree, .path = format("/%s", path_name(path)) });
	return 0;
}

static int download(const struct image_request *request, const char *url, int fd, struct error *err)
{
	struct image_request settings = *request;
	const char *digest;

	/* The recipe has asked for plain HTTP in so many words. */
	if (after(url, "http://"))
		settings.plain_http_hosts = words_of("*");
	progress_start(format("fetching %s", url_without_secrets(url)), 0, false);

	auto_stream struct stream *stream = registry_open_url(&settings, url, err);
	int result = stream ? stream_write_to(stream = stream_with_progress(stream), fd, err) : -1;

	progress_stop();
	if (result < 0 || !request->step.checksum)
		return result;
	if (digest_of_file(fd, &digest, err) < 0)
		return -1;
	return equal(digest, request->step.checksum)
		       ? 0
		       : fail(err,
			      "it has the digest %s, and not %s; check the address and --checksum",
			      digest, request->step.checksum);
}

static int add_url(const struct image_request *request, const struct store *store, const char *url,
		   struct copy *copy, struct error *err)
{
	const char *shown = url_without_secrets(url), *name = strrchr(shown, '/') + 1;
	bool has_name = name[-2] != '/' && *name && !text_matches(name, ". ..");
	const char *path = format("%s/%s/%zu/%s", store->cache.path, store->staging.name,
				  copy->sources.count, has_name ? name : "download");
	auto_close int fd = mkdir(path_parent(path), 0700) < 0
				    ? -1
				    : open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0 || fchmod(fd, 0600) < 0)
		return fail_errno(err, "make room for %s", shown);
	return download(request, url, fd, err) < 0 ? fail_within(err, "fetch %s", shown)
						   : add_host_file(copy, path, err);
}

static struct file_tree *open_sources(const struct step_request *step, const struct store *store,
				      struct error *err)
{
	struct source stage;

	if (!step->from_part)
		return file_tree_of_directory(step->context, step->ignore_file, err);
	return part_open(store, step->from_part, &stage, err) < 0
		       ? NULL
		       : file_tree_of_image(stage.squashfs, "the stage that it copies from");
}

int copy_from_request(const struct image_request *request, const struct store *store,
		      struct squashfs *image, struct copy *copy, struct error *err)
{
	const struct step_request *step = &request->step;
	struct file_tree *tree = step->sources.count ? open_sources(step, store, err) : NULL;

	*copy = (struct copy){ .image = image ? file_tree_of_image(image, "the image") : NULL,
			       .destination = step->destination,
			       .mode = step->mode ? (int)(strtoul(step->mode, NULL, 8) & ALLPERMS)
						  : -1,
			       .keeps_parents = step->keeps_parents };
	/* With one pattern that matches several files, the last one becomes the destination. */
	if (step->sources.count + step->files.count > 1 || step->keeps_parents)
		copy->destination = format("%s/", step->destination);
	if (ignore_parse(text_join(&step->exclusions, "\n"), &copy->exclusions, err) < 0)
		return fail_within(err, "--exclude");
	if (step->sources.count && !tree)
		return -1;
	if (step->owner && copy->image && find_owner(copy, step->owner, err) < 0) {
		if (step->sources.count || step->files.count)
			return -1;
		/*
		 * USER may name someone who exists only at run time. WORKDIR then works for root.
		 */
		copy->owner = NULL;
	}
	list_each (source, &step->sources)
		if ((step->is_add && step_source_is_url(*source)
			     ? add_url(request, store, *source, copy, err)
			     : copy_add_sources(copy, tree, *source, step->is_add, err)) < 0)
			return -1;
	list_each (file, &step->files)
		if (add_host_file(copy, *file, err) < 0)
			return -1;
	return 0;
}
