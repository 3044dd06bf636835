#include "runtime/state/scratch_sweep.h"

#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/locked_dir.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/workspace_layout.h"
#include "runtime/state/scratch_layout.h"
#include "runtime/state/written_files.h"

#define PRESERVED_PREFIX "kept-"
/* The retention period starts at this file's mtime. A directory without the file never expires. */
#define PRESERVED_SINCE "preserved-since"
#define SECONDS_PER_DAY 86400

/* The default has no marker file, so most jobs need not create one. */
static const char *const keeping_marks[] = {
	[KEEP_NOTHING] = "keep-nothing", [KEEP_RESULTS] = NULL, [KEEP_ALL] = "keep-all"
};

int scratch_sweep_note_keeping(int scratch, enum keeping keeping)
{
	return keeping_marks[keeping] ? mknodat(scratch, keeping_marks[keeping], S_IFREG | 0600, 0)
				      : 0;
}

static enum keeping noted_keeping(int scratch)
{
	/* The workspace of a build or of --save lies beside the jobs' directories. */
	if (file_exists(scratch, keeping_marks[KEEP_NOTHING]) ||
	    file_exists(scratch, WORKSPACE_INJECTED))
		return KEEP_NOTHING;
	return file_exists(scratch, keeping_marks[KEEP_ALL]) ? KEEP_ALL : KEEP_RESULTS;
}

/* Empty files and links may be no more than berth's own mount points. */
static int stop_at_file_to_keep(const struct written_file *file, void *keeping)
{
	const struct stat *status = &file->visit->status;
	bool has_data = S_ISREG(status->st_mode) && status->st_size;

	return has_data && keeping_takes(*(enum keeping *)keeping, file->kind) ? -1 : 0;
}

static bool may_hold_files_to_keep(int scratch, const char *home)
{
	const struct written_places places = { scratch, -1, home, NULL };
	enum keeping keeping = noted_keeping(scratch);

	return keeping != KEEP_NOTHING &&
	       written_files_walk(&places, stop_at_file_to_keep, &keeping) < 0;
}

const char *scratch_sweep_postpone(int parent, const char *name)
{
	const char *preserved = format(PRESERVED_PREFIX "%s", name);

	/*
	 * The overlay's work directory contains a directory of mode 0, on which rm -r would fail.
	 */
	tree_remove(parent, path_join(name, SCRATCH_WORK));
	tree_remove(parent, path_join(name, SCRATCH_TMP));
	file_write(parent, path_join(name, PRESERVED_SINCE), "", 0, 0600);
	return renameat(parent, name, parent, preserved) == 0 ? preserved : name;
}

static bool has_expired(int parent, const char *name)
{
	struct stat since;

	return after(name, PRESERVED_PREFIX) &&
	       fstatat(parent, path_join(name, PRESERVED_SINCE), &since, 0) == 0 &&
	       clock_unix() >
		       clock_seconds(since.st_mtim) + SCRATCH_PRESERVED_DAYS * SECONDS_PER_DAY;
}

/*
 * The sweep stops when berth exits. The marker goes last, so that a later sweep resumes the work.
 */
static void remove_with_mark_last(int parent, const char *name)
{
	tree_remove(parent, path_join(name, SCRATCH_UPPER));
	tree_remove(parent, path_join(name, SCRATCH_HOME));
	tree_remove(parent, name);
}

void scratch_sweep_one(int parent, const char *parent_path, const char *name, const char *home)
{
	auto_close int abandoned = locked_dir_take_abandoned(parent, name);

	if (abandoned >= 0 && may_hold_files_to_keep(abandoned, home))
		say_error(
			"an earlier job of yours on this node was killed before its files could be "
			"kept; they stay for %d days in %s",
			SCRATCH_PRESERVED_DAYS,
			path_join(parent_path, scratch_sweep_postpone(parent, name)));
	else if (abandoned >= 0 || has_expired(parent, name))
		remove_with_mark_last(parent, name);
}
