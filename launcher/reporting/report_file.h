/* Writes the file of --report atomically, and never over anything but another report. */
#pragma once

#include "launcher/schedulers/allocation.h"
#include "runtime/base/error.h"

struct report_file {
	const char *path; /* NULL: no report was asked for */
	int stream;	  /* open if path is a stream, such as /dev/stdout; otherwise -1 */
	const struct allocation *allocation;
	bool old_is_removed;
};

/* Fails unless a report may be written to path. Changes nothing. */
int report_file_check(const char *path, struct error *err);
/* Call this before the job, so that a bad path fails early. */
int report_file_open(const char *pattern, const struct allocation *allocation,
		     struct report_file *file, struct error *err);
/* Call this as the job starts, so that an earlier job's report is not mistaken for this job's. */
void report_file_remove_old(struct report_file *file);
/* If another task of the array has written the file, this task's index is added to the name. If
 * ranks share one file, the last to write wins. Sets errno on failure. */
int report_file_write(const struct report_file *file, const char *job_id, const char *text);
/* For an array: report.json becomes report.{index}.json, unless it has {index} already. */
const char *report_file_for_each_task(const char *path);
