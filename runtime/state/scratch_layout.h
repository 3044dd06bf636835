/* The names of the entries in a job's scratch directory. */
#pragma once

#define SCRATCH_UPPER "upper"
#define SCRATCH_WORK "work"
/* A layer with copies of the files in the plan's list of owners. */
#define SCRATCH_OWNERS "owners"
#define SCRATCH_TMP "tmp"
/* Exists only if the home is a mount of its own, and not a directory of the root. */
#define SCRATCH_HOME "home"
/* Exists if hooks or berth write to the root. Files older than this one are not the job's. */
#define SCRATCH_ROOT_READY "root-ready"
/* Lists the files that berth put in the home before the job started. */
#define SCRATCH_HOME_AT_START "home-at-start"
/* berth exec creates this, so that a job without exec sessions need not search /proc for them. */
#define SCRATCH_EXEC_SESSIONS "exec-sessions"
/* Exists if the job may call its supervisors; see listener.h. */
#define SCRATCH_SOCKETS "sockets"

/* Files that could not be kept stay on the node for this many days. */
enum { SCRATCH_PRESERVED_DAYS = 7 };
