#include "images/datasets/manifest_builder.h"

#include <limits.h>

#include "images/datasets/scan_archive.h"
#include "images/datasets/scan_directory.h"
#include "images/io/progress.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

static long depth_of(const char *path)
{
	long depth = 0;

	for (; (path = strchr(path, '/')); path++)
		depth++;
	return depth;
}

/* ".." may only start the target, so that other links on the way cannot lead outside. */
static bool link_stays_inside(const struct layer_entry *link)
{
	const char *rest = link->target;
	long depth = depth_of(link->path);

	while (text_matches(rest, ".. ../* . ./*")) {
		depth -= rest[1] == '.';
		rest += strspn(rest, ".");
		rest += strspn(rest, "/");
	}
	return *link->target && *link->target != '/' && depth >= 0 &&
	       !text_matches(rest, "*/.. */../*");
}

static int check(const struct layer_entry *entry, struct error *err)
{
	enum entry_kind kind = entry->attributes.kind;

	if (kind == ENTRY_FIFO || kind == ENTRY_DEVICE)
		return fail(err,
			    "%s is a device, a socket or a FIFO, which a dataset cannot hold; take "
			    "it out",
			    entry->path);
	if (kind == ENTRY_SYMLINK && (!entry->target || !link_stays_inside(entry)))
		return fail(err,
			    "the link %s points outside the dataset, to %s, so a version could "
			    "change; make it a plain relative link, or a copy",
			    entry->path, entry->target ? entry->target : "");
	return 0;
}

static int prescan_item(void *context, struct item *item, struct error *err)
{
	struct manifest_builder *self = context;

	self->expected_files += item->entry.attributes.kind != ENTRY_DIRECTORY;
	self->expected_bytes += item->entry.attributes.size;
	return check(&item->entry, err);
}

int manifest_builder_prescan(struct manifest_builder *builder, struct error *err)
{
	struct stat status;

	if (builder->is_directory) {
		if (scan_directory(
			    builder->source,
			    &(struct item_handlers){ .begin = prescan_item, .context = builder },
			    err) < 0)
			return -1;
		return builder->guarded && builder->expected_files
			       ? last_version_check_count(builder->guarded, builder->expected_files,
							  err)
			       : 0;
	}
	if (fstat(builder->source, &status) < 0)
		return fail_errno(err, "read it");
	builder->expected_bytes = (uint64_t)status.st_size;
	return 0;
}

static int call_output(item_handler *handler, const struct manifest_builder *self,
		       struct item *item, struct error *err)
{
	return handler ? handler(self->output->context, item, err) : 0;
}

static int begin(void *context, struct item *item, struct error *err);

/* An archive need not list its directories, and must not write through a link. */
static int add_parent(struct manifest_builder *self, const char *path, struct error *err)
{
	const char *slash = strrchr(path, '/');
	auto_free char *name = slash ? strndup(path, (size_t)(slash - path)) : NULL;
	const struct path_info *known =
		name ? path_table_find(&self->paths, path_key(name, 0)) : NULL;

	if (name && !known)
		return begin(
			self,
			&(struct item){ .entry = { name, .attributes.kind = ENTRY_DIRECTORY } },
			err);
	if (known && known->kind != ENTRY_DIRECTORY)
		return fail(err,
			    "%s would be written through %s, which is a link or a file; do not "
			    "trust this archive",
			    path, name);
	return 0;
}

static int begin(void *context, struct item *item, struct error *err)
{
	struct manifest_builder *self = context;
	const struct layer_entry *entry = &item->entry;
	struct path_info own = path_key(entry->path, 0);
	const struct path_info *earlier = path_table_find(&self->paths, own);
	const struct path_info *linked =
		entry->attributes.kind == ENTRY_HARD_LINK
			? path_table_find(&self->paths, path_key(entry->target, 0))
			: NULL;

	own.kind = linked ? ENTRY_FILE : entry->attributes.kind;
	if (depth_of(entry->path) >= PATH_DEPTH_MAX)
		return fail(err, "%.200s is past the limit of %d levels", entry->path,
			    PATH_DEPTH_MAX);
	if (earlier)
		return earlier->kind == ENTRY_DIRECTORY && own.kind == ENTRY_DIRECTORY
			       ? 0
			       : fail(err,
				      "it holds %s twice; unpack it, and publish the directory",
				      entry->path);
	if (entry->attributes.kind == ENTRY_HARD_LINK && (!linked || linked->kind != ENTRY_FILE))
		return fail(err, "%s is a hard link to %s, which is no file of the archive",
			    entry->path, entry->target);
	if (check(entry, err) < 0 ||
	    (!self->is_directory && add_parent(self, entry->path, err) < 0))
		return -1;
	path_table_put(&self->paths, own);
	return call_output(self->output->begin, self, item, err);
}

static int process(void *context, struct item *item, struct error *err)
{
	const struct manifest_builder *self = context;

	return call_output(self->output->process, self, item, err);
}

static int finish(void *context, struct item *item, struct error *err)
{
	struct manifest_builder *self = context;
	const struct layer_entry *entry = &item->entry;
	enum entry_kind kind = entry->attributes.kind;

	if (call_output(self->output->finish, self, item, err) < 0)
		return -1;
	if (kind == ENTRY_DIRECTORY)
		return 0;

	struct path_info *own = path_table_find(&self->paths, path_key(entry->path, 0));
	const struct path_info *linked =
		kind == ENTRY_HARD_LINK ? path_table_find(&self->paths, path_key(entry->target, 0))
					: NULL;

	own->size = linked ? linked->size : entry->attributes.size;
	own->sum = linked		   ? linked->sum
		   : kind == ENTRY_SYMLINK ? sum_of_bytes(entry->target, strlen(entry->target))
					   : item->sum;
	if (item->recorded && memcmp(item->recorded, &own->sum, sizeof own->sum) != 0)
		return fail(err, "%s has changed since it was published", entry->path);
	self->files++;
	self->bytes += own->size;
	if (sums_write(self->manifest,
		       &(struct sums_line){ entry->path, own->sum, kind == ENTRY_SYMLINK }) < 0)
		return fail_errno(err, "write the manifest");
	return 0;
}

/*
 * Handles an entry of the base version. The source was read first, and its files replace base files
 * of the same name.
 */
static int begin_carried(void *context, struct item *item, struct error *err)
{
	struct manifest_builder *self = context;
	struct path_info key = path_key(item->entry.path, 0);
	const struct path_info *newer = path_table_find(&self->paths, key);
	struct path_info *recorded = path_table_find(&self->recorded, key);
	bool is_directory = item->entry.attributes.kind == ENTRY_DIRECTORY;

	if (!is_directory && !recorded)
		return fail(err, "%s is not in its manifest", item->entry.path);
	if (newer && (newer->kind == ENTRY_DIRECTORY) != is_directory) {
		error_set(err,
			  "'%s' is %s directory there, unlike in the source; rename it in the "
			  "source, or publish a whole copy",
			  item->entry.path, is_directory ? "a" : "no");
		err->number = EEXIST;
		return -1;
	}
	if (recorded) {
		recorded->seen = true;
		item->recorded = &recorded->sum;
	}
	item->is_skipped = newer;
	return newer ? 0 : begin(self, item, err);
}

static int carry_over(struct manifest_builder *self, struct error *err)
{
	const struct item_handlers handlers = { begin_carried, process, finish, .context = self };
	size_t missing = 0;

	if (last_version_read(self->base, &self->recorded, err) < 0 ||
	    last_version_scan(self->base, &handlers, err) < 0)
		return -1;
	for (size_t i = 0; i < self->recorded.count; i++)
		missing += !self->recorded.entries[i].seen &&
			   !path_table_find(&self->paths, self->recorded.entries[i]);
	return missing ? fail(err, "it has lost %zu of its files", missing) : 0;
}

static int add_base(struct manifest_builder *self, struct error *err)
{
	const struct dataset_version *base = self->base;

	progress_start(format("adding version %s", base->version), base->bytes, false);

	int result = carry_over(self, err);

	progress_stop();
	path_table_free(&self->recorded);
	if (result == 0)
		return 0;
	error_prepend(err, "add it to version %s", base->version);
	return err->number
		       ? -1
		       : fail_advice(
				 err,
				 "check that with berth dataset verify %s, or publish a whole copy",
				 base->name);
}

int manifest_builder_run(struct manifest_builder *builder, const struct item_handlers *output,
			 const char *activity, struct error *err)
{
	const struct item_handlers self = { begin, process, finish, .context = builder };

	builder->output = output;
	progress_start(activity, builder->expected_bytes, false);

	int result = (builder->is_directory ? scan_directory : scan_archive)(builder->source, &self,
									     err);

	progress_stop();
	if (result < 0)
		return -1;
	if (builder->is_directory && (builder->files != builder->expected_files ||
				      builder->bytes != builder->expected_bytes))
		return fail(err,
			    "it changed while it was read, from %ju files to %ju; wait until the "
			    "source is complete",
			    (uintmax_t)builder->expected_files, (uintmax_t)builder->files);
	if (!builder->files)
		return fail(err, "it holds no file; check its path, and that it is mounted");
	if (builder->base)
		return add_base(builder, err);
	return builder->guarded ? last_version_check_kept(builder->guarded, &builder->paths, err)
				: 0;
}
