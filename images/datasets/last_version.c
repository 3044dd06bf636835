#include "images/datasets/last_version.h"

#include "images/datasets/scan_archive.h"
#include "images/datasets/scan_directory.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

static void record(void *recorded, const struct sums_line *line)
{
	struct path_info entry = path_key(line->path, 0);

	entry.kind = line->is_link ? ENTRY_SYMLINK : ENTRY_FILE;
	entry.sum = line->sum;
	path_table_put(recorded, entry);
}

int last_version_read(const struct dataset_version *version, struct path_table *recorded,
		      struct error *err)
{
	if (sums_read(catalog_manifest(version), record, recorded, err) < 0)
		return -1;
	if (recorded->count != version->files)
		return fail(err, "%s names %zu files and should name %ju; restore it from a backup",
			    catalog_manifest(version), recorded->count, (uintmax_t)version->files);
	return 0;
}

int last_version_scan(const struct dataset_version *version, const struct item_handlers *handlers,
		      struct error *err)
{
	bool is_packed = version->form == FORM_PACKED;
	const char *path = catalog_contents(version);
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return fail_errno(err, "open %s", path);
	return (is_packed ? scan_pack : scan_directory)(fd, handlers, err);
}

static int check_lost(const struct dataset_version *version, uint64_t lost, struct error *err)
{
	if (2 * lost <= version->files)
		return 0;
	return fail(err,
		    "it lacks most of the %ju files of version %s, or has them empty, and new jobs "
		    "would get only it; "
		    "give --add to keep those too, or --force if they are meant to go",
		    (uintmax_t)version->files, version->version);
}

int last_version_check_count(const struct dataset_version *version, uint64_t files,
			     struct error *err)
{
	return files < version->files ? check_lost(version, version->files - files, err) : 0;
}

struct comparison {
	const struct path_table *next;
	struct path_table contents; /* the files of next, keyed by sum */
	struct sum empty;
	uint64_t lost;
};

static struct path_info key_of_sum(const struct sum *sum)
{
	struct path_info entry = { 0 };

	memcpy(entry.key, sum->bytes, sizeof entry.key);
	return entry;
}

static void compare(void *context, const struct sums_line *line)
{
	struct comparison *self = context;

	const struct path_info *same_name = path_table_find(self->next, path_key(line->path, 0));

	/* An empty file does not count as kept, because a failed copy leaves empty files. */
	if (same_name && memcmp(&same_name->sum, &self->empty, sizeof self->empty) != 0)
		return;
	if (!self->contents.count)
		for (size_t i = 0; i < self->next->count; i++)
			path_table_put(&self->contents, key_of_sum(&self->next->entries[i].sum));
	self->lost += !path_table_find(&self->contents, key_of_sum(&line->sum));
}

int last_version_check_kept(const struct dataset_version *version, const struct path_table *next,
			    struct error *err)
{
	struct comparison comparison = { .next = next, .empty = sum_of_bytes("", 0) };
	struct error ignored;

	/* A missing or unreadable manifest must not block a good new version. */
	int result = sums_read(catalog_manifest(version), compare, &comparison, &ignored);

	path_table_free(&comparison.contents);
	return result < 0 ? 0 : check_lost(version, comparison.lost, err);
}
