/* Locks ext3 overlay files, and starts berth-overlay for all other work on them. */
#pragma once

#include "runtime/base/file.h"
#include "runtime/base/words.h"
#include "runtime/plan/plan.h"

#define OVERLAY_HELPER "libexec/berth/berth-overlay"

/* A job that is only checked or printed takes no lock, as it may be queued behind a writer. */
enum overlay_use { OVERLAY_READ, OVERLAY_WRITTEN, OVERLAY_UNLOCKED };

/* A merge is refused if it would undo newer work, unless it is forced. */
enum overlay_write { WRITE_AFTER_JOB, WRITE_MERGE, WRITE_FORCED_MERGE };

/* Fails unless the programs that overlay files need are installed. */
int overlay_file_check_programs(struct error *err);

/* Returns whether the path is a file that starts with an ext2, ext3 or ext4 file system. */
bool overlay_file_is_ext3(const char *path);

/*
 * Opens and locks an overlay file, or a SIF that has an overlay, and checks that it can be used.
 * Returns the descriptor, which holds the lock. The lock is the one that Apptainer takes.
 */
int overlay_file_open(const char *path, enum overlay_use use, bool *has_scripts, struct error *err);

/*
 * Stores a workspace's changes in the file, and then removes the workspace. That goes on even if
 * berth is killed meanwhile.
 */
int overlay_file_write(int fd, const char *path, const char *workspace, enum overlay_write kind,
		       struct error *err);

struct new_overlay_file {
	const char *path; /* if this is a SIF, the overlay is added to it */
	uint64_t size;
	bool is_sparse, is_roots;
	struct words directories;
};

int overlay_file_create(const struct new_overlay_file *wanted, struct error *err);
