/*
 * A snapshot is a copy of a working directory's tracked files, which a job sees in place of that
 * directory. It lies in the working directory, where every node reaches it:
 *
 *   .berth-snapshots/KEY/code/          the copy, with all that git does not track
 *   .berth-snapshots/KEY/baseline/      see untracked.h
 *   .berth-snapshots/KEY/snapshot.json  which files are frozen, and how many tasks there are
 *   .berth-snapshots/KEY/ended/         a file for each task that has ended
 */
#pragma once

#include "launcher/code/git.h"
#include "launcher/code/untracked.h"
#include "launcher/request/submitted_job.h"

#define SNAPSHOTS ".berth-snapshots"
#define SNAPSHOT_CODE "code"

/* Where a snapshot's files come from. With neither a commit nor a patch, they are copied. */
struct code_source {
	const char *commit;
	double time;	      /* when that was the code, in Unix time */
	struct words patches; /* applied in this order */
};

static inline bool code_source_is_given(const struct code_source *source)
{
	return source->commit || source->patches.count;
}

struct snapshot_request {
	const char *workdir, *key;
	const struct code *present; /* the working directory's code as it is now */
	struct code_source source;
	const struct frozen_script *script;
	uint64_t endings; /* the number of tasks times the number of ranks */
};

/* Returns the snapshot's directory, or NULL. */
const char *snapshot_create(const struct snapshot_request *request, struct error *err);
/* Call this before each task. Sets the directories that the job must mount, as relative paths. */
int snapshot_refresh(const char *snapshot, struct words *directories, struct error *err);
/*
 * Gives the working directory the files that jobs have made in the snapshot. task is a name for
 * this task, or NULL if it may run again. The last task removes the snapshot, unless a job has
 * changed a frozen file.
 */
int snapshot_finish_task(const char *snapshot, const char *task, struct error *err);
void snapshot_remove(const char *snapshot);
/* For a path in a snapshot's copy, returns the path in the working directory. Others stay. */
const char *snapshot_live_path(const char *path);
