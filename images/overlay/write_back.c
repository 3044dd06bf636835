#include "images/overlay/write_back.h"

#include "images/ext3/e2fsprogs.h"
#include "images/ext3/fuse2fs.h"
#include "images/ext3/layout.h"
#include "images/ext3/listing.h"
#include "images/ext3/times.h"
#include "images/overlay/apply.h"
#include "images/overlay/baseline.h"
#include "images/overlay/commit.h"
#include "images/sources/changes.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"
#include "runtime/base/units.h"
#include "runtime/base/workspace_layout.h"

static int count_entry(const struct visit *visit, void *count)
{
	(void)visit;
	++*(uint64_t *)count;
	return WALK_ON;
}

static int explain_full(const struct ext3 *ext3, const char *path, const char *workspace,
			struct error *err)
{
	const char *upper = path_join(workspace, WORKSPACE_UPPER), *name = text_shell_word(path);
	uint64_t bytes = tree_disk_usage(AT_FDCWD, upper), files = 0;

	tree_walk(AT_FDCWD, upper, count_entry, &files);
	if (ext3_has_small_inodes(ext3))
		bytes += files * ext3->block_size;
	error_set(err, "it is full: it has room for %s and %s, and the changes are %s and %s",
		  human_size(ext3->free_bytes).text, human_count(ext3->free_inodes, "file").text,
		  human_size(bytes).text, human_count(files, "file").text);
	if (ext3->offset)
		return fail_advice(err,
				   "make a larger one with berth overlay create FILE, and merge "
				   "into that FILE with --force");

	/* resize2fs adds inodes in proportion to the size. */
	uint64_t for_files = ext3->inodes ? files * (ext3->size / ext3->inodes) : 0;
	uint64_t needed = for_files > bytes ? for_files : bytes;

	return fail_advice(err, "enlarge it with e2fsck -f %s && resize2fs %s %juM", name, name,
			   (uintmax_t)((ext3->size + needed + needed / 4) / MIB + 32));
}

/*
 * Apptainer can change only the files of one owner: root's with --fakeroot, and else the user's.
 * The upper directory shows which of the two an overlay is for.
 */
static int choose_owner(const struct ext3 *ext3, struct inner_ids *ids, struct error *err)
{
	struct ext3_directories top = { 0 };

	list_add(&top, { "", .inode = EXT3_TOP_INODE });
	if (ext3_list(ext3, &top, err) < 0)
		return fail_advice(err, "check it with e2fsck -f");
	*ids = (struct inner_ids){ geteuid(), getegid() };
	list_each (entry, &top.items->entries)
		if (equal(entry->name, LAYOUT_UPPER) && !entry->uid && !(entry->mode & S_IWOTH))
			*ids = (struct inner_ids){ 0, 0 };
	return 0;
}

static int apply_to_shadow(const struct shadow *shadow, const char *path, const char *workspace,
			   struct error *err)
{
	scoped(fuse2fs_stop) struct fuse2fs mounted = FUSE2FS_NONE;
	struct words not_in_image = { 0 };
	struct inner_ids ids;
	struct layer changes;

	file_read_strings(AT_FDCWD, path_join(workspace, WORKSPACE_NOT_IN_IMAGE), &not_in_image);
	words_sort(&not_in_image);
	if (changes_open(workspace, &(struct source){ 0 }, &changes, err) < 0 ||
	    choose_owner(shadow->original, &ids, err) < 0 ||
	    fuse2fs_mount_writable(shadow->file, ids, &mounted, err) < 0)
		return -1;

	bool is_applied =
		overlay_apply(&changes, &not_in_image, shadow->original, mounted.root, err) == 0 &&
		fuse2fs_finish(&mounted, err) == 0;

	/* If the shadow has failed, that is the cause of whatever fuse2fs reported. */
	if (shadow_flush(shadow, err) < 0)
		return -1;
	if (!is_applied && err->number == ENOSPC)
		return explain_full(shadow->original, path, workspace, err);
	return is_applied ? 0 : -1;
}

/* This finds both older damage and any that fuse2fs has just done. */
static int check_shadow(const struct shadow *shadow, const char *path, struct error *err)
{
	struct words argv = { 0 };
	struct spawned check;
	struct ext3 changed;

	words_add(&argv, "e2fsck", "-fn", e2fsprogs_path(shadow->file));
	if (ext3_read(shadow->file, &changed, err) < 0 || e2fsprogs_run(argv, &check, err) < 0)
		return -1;
	if (!check.status && changed.is_clean)
		return 0;

	struct words lines = text_split(check.answer.data, '\n');
	const char *finding = NULL;

	list_each (line, &lines)
		if (!finding && **line && !text_matches(*line, "e2fsck?[0-9]* Pass?[0-9]*"))
			finding = *line;
	return fail(err, "e2fsck finds errors in it (%.200s); repair it with e2fsck -f %s",
		    finding ? finding : "", ext3_shell_name(shadow->original, path));
}

static int check_same_file(int fd, const char *path, struct error *err)
{
	struct stat held, named;

	if (fstat(fd, &held) < 0 || stat(path, &named) < 0 || held.st_ino != named.st_ino ||
	    held.st_dev != named.st_dev)
		return fail(err, "it was removed, renamed or replaced while the job ran");
	return 0;
}

static int write_through_shadow(const struct ext3 *ext3, const char *path, const char *workspace,
				bool *is_damaged, struct error *err)
{
	auto_close int directory = open(workspace, O_LIST);
	scoped(shadow_close) struct shadow shadow = SHADOW_NONE;
	const char *free_blocks;

	if (directory < 0)
		return fail_errno(err, "open %s", workspace);
	if (shadow_open(ext3, directory, &shadow, err) < 0 ||
	    !(free_blocks = shadow_list_free_blocks(&shadow, err)) ||
	    apply_to_shadow(&shadow, path, workspace, err) < 0 ||
	    check_shadow(&shadow, path, err) < 0 || check_same_file(ext3->fd, path, err) < 0)
		return -1;
	return shadow_commit(&shadow, free_blocks, is_damaged, err);
}

static int write_checked(const struct ext3 *ext3, const char *path, const char *workspace,
			 enum attempt attempt, bool *is_damaged, struct error *err)
{
	struct error ignored;

	/* Without a baseline, a later merge only needs --force. */
	if (attempt == FIRST_ATTEMPT)
		baseline_begin(ext3, path, workspace, &ignored);
	if (ext3_check_clean(ext3, path, err) < 0 ||
	    (attempt == LATER_ATTEMPT && baseline_check(ext3, path, workspace, err) < 0))
		return -1;
	if (write_through_shadow(ext3, path, workspace, is_damaged, err) == 0)
		return 0;
	if (attempt == FIRST_ATTEMPT && !*is_damaged &&
	    overlay_check_unchanged(ext3, &ignored) == 0)
		baseline_complete(ext3, path, workspace, &ignored);
	return -1;
}

static int stop_at_entry(struct entry_sink *sink, struct layer_entry *entry,
			 struct stream *contents, struct error *err)
{
	(void)sink, (void)contents;
	return fail(err, "/%s has changed", entry->path);
}

/* berth has found the upper directory not empty, but all of that may be from links_copy_up. */
static bool has_changes(const char *workspace)
{
	struct error ignored;
	struct layer changes;

	return !file_exists(AT_FDCWD, path_join(workspace, WORKSPACE_UNCHANGED)) ||
	       changes_open(workspace, &(struct source){ 0 }, &changes, &ignored) < 0 ||
	       changes.read(&changes, &(struct entry_sink){ stop_at_entry }, &ignored) < 0;
}

int overlay_write_back(int fd, const char *path, const char *workspace, enum attempt attempt,
		       struct error *err)
{
	bool is_damaged = false;
	struct ext3 ext3;

	if (!has_changes(workspace) ||
	    (ext3_read(fd, &ext3, err) == 0 &&
	     write_checked(&ext3, path, workspace, attempt, &is_damaged, err) == 0)) {
		tree_remove(AT_FDCWD, workspace);
		return 0;
	}
	if (!is_damaged)
		return fail_within(err, "the overlay %s is left as it was", path);
	error_prepend(err, "the overlay %s is half written", path);
	return fail_advice(err, "repair it with e2fsck -f %s", ext3_shell_name(&ext3, path));
}
