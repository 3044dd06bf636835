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

/*
 * ".." is allowed only at the start of the target, so other links on the way cannot lead outside.
 */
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

static int expect(void *context, struct item *item, struct error *err)
{
	struct census *self = context;

	self->expected_files += item->entry.attributes.kind != ENTRY_DIRECTORY;
	self->expected_bytes += item->entry.attributes.size;
	return check(&item->entry, err);
}

int census_survey(struct census *census, struct error *err)
{
	struct stat status;

	if (census->is_directory) {
		if (intake_directory(census->source,
				     &(struct receiver){ .admit = expect, .context = census },
				     err) < 0)
			return -1;
		return census->guarded && census->expected_files
			       ? last_version_check_count(census->guarded, census->expected_files,
							  err)
			       : 0;
	}
	if (fstat(census->source, &status) < 0)
		return fail_errno(err, "read it");
	census->expected_bytes = (uint64_t)status.st_size;
	return 0;
}

static int pass(item_handler *handler, const struct census *self, struct item *item,
		struct error *err)
{
	return handler ? handler(self->keeper->context, item, err) : 0;
}

static int admit(void *context, struct item *item, struct error *err);

/* An archive need not list its directories, and must not write through a link. */
static int admit_parent(struct census *self, const char *path, struct error *err)
{
	const char *slash = strrchr(path, '/');
	auto_free char *name = slash ? strndup(path, (size_t)(slash - path)) : NULL;
	const struct ledger_entry *known =
		name ? ledger_find(&self->paths, ledger_key(name, 0)) : NULL;

	if (name && !known)
		return admit(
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

static int admit(void *context, struct item *item, struct error *err)
{
	struct census *self = context;
	const struct layer_entry *entry = &item->entry;
	struct ledger_entry own = ledger_key(entry->path, 0);
	const struct ledger_entry *earlier = ledger_find(&self->paths, own);
	const struct ledger_entry *linked =
		entry->attributes.kind == ENTRY_HARD_LINK
			? ledger_find(&self->paths, ledger_key(entry->target, 0))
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
	    (!self->is_directory && admit_parent(self, entry->path, err) < 0))
		return -1;
	ledger_put(&self->paths, own);
	return pass(self->keeper->admit, self, item, err);
}

static int take(void *context, struct item *item, struct error *err)
{
	const struct census *self = context;

	return pass(self->keeper->take, self, item, err);
}

static int note(void *context, struct item *item, struct error *err)
{
	struct census *self = context;
	const struct layer_entry *entry = &item->entry;
	enum entry_kind kind = entry->attributes.kind;

	if (pass(self->keeper->note, self, item, err) < 0)
		return -1;
	if (kind == ENTRY_DIRECTORY)
		return 0;

	struct ledger_entry *own = ledger_find(&self->paths, ledger_key(entry->path, 0));
	const struct ledger_entry *linked =
		kind == ENTRY_HARD_LINK ? ledger_find(&self->paths, ledger_key(entry->target, 0))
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
static int admit_carried(void *context, struct item *item, struct error *err)
{
	struct census *self = context;
	struct ledger_entry key = ledger_key(item->entry.path, 0);
	const struct ledger_entry *newer = ledger_find(&self->paths, key);
	struct ledger_entry *recorded = ledger_find(&self->recorded, key);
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
	return newer ? 0 : admit(self, item, err);
}

static int carry_over(struct census *self, struct error *err)
{
	const struct receiver receiver = { admit_carried, take, note, .context = self };
	size_t missing = 0;

	if (last_version_read(self->base, &self->recorded, err) < 0 ||
	    last_version_intake(self->base, &receiver, err) < 0)
		return -1;
	for (size_t i = 0; i < self->recorded.count; i++)
		missing += !self->recorded.entries[i].seen &&
			   !ledger_find(&self->paths, self->recorded.entries[i]);
	return missing ? fail(err, "it has lost %zu of its files", missing) : 0;
}

static int add_base(struct census *self, struct error *err)
{
	const struct dataset_version *base = self->base;

	progress_start(format("adding version %s", base->version), base->bytes, false);

	int result = carry_over(self, err);

	progress_stop();
	ledger_free(&self->recorded);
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

int census_take(struct census *census, const struct receiver *keeper, const char *activity,
		struct error *err)
{
	const struct receiver self = { admit, take, note, .context = census };

	census->keeper = keeper;
	progress_start(activity, census->expected_bytes, false);

	int result = (census->is_directory ? intake_directory : intake_archive)(census->source,
										&self, err);

	progress_stop();
	if (result < 0)
		return -1;
	if (census->is_directory &&
	    (census->files != census->expected_files || census->bytes != census->expected_bytes))
		return fail(err,
			    "it changed while it was read, from %ju files to %ju; wait until the "
			    "source is complete",
			    (uintmax_t)census->expected_files, (uintmax_t)census->files);
	if (!census->files)
		return fail(err, "it holds no file; check its path, and that it is mounted");
	if (census->base)
		return add_base(census, err);
	return census->guarded ? last_version_check_kept(census->guarded, &census->paths, err) : 0;
}
