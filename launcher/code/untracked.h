/*
 * Keeps what git does not track the same in a snapshot and in the working directory.
 *
 * A directory is mounted into the job. A file has three hard links: in the working directory, in
 * the snapshot's copy, and in its baseline. Writing to the file changes all three. Whichever side
 * differs from the baseline later has replaced or removed the file.
 */
#pragma once

#include "runtime/base/error.h"
#include "runtime/base/memory.h"

/* A file that cannot have a hard link gets a symbolic link to here, the real working directory. */
#define SNAPSHOT_LIVE "/.berth/project"

struct untracked_sync {
	const char *workdir, *copy, *baseline;
	const char *suffix;  /* for the job's version of a file that both sides have written */
	struct words frozen; /* sorted; each is in the copy, or is hidden from the job */
	double frozen_at;    /* by the file server's clock */
};

/* All paths are relative. */
struct untracked_result {
	struct words directories; /* to be mounted */
	struct words changed;	  /* frozen files that a job has written */
	struct words set_aside;	  /* the job's versions, under their new names */
	struct words spared;	  /* older files that a job removed, and that stay */
};

/* The caller must keep other tasks from doing this at the same time. */
int untracked_sync(const struct untracked_sync *sync, struct untracked_result *result,
		   struct error *err);
