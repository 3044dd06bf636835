/* The file of --report. It appears whole, and never in place of anything but another report. */
#pragma once

#include "launcher/schedulers/allocation.h"
#include "runtime/base/error.h"

struct report_file {
	const char *path; /* NULL: no report was asked for */
	int stream;	  /* open if it is no file of its own, as /dev/stdout is not; or -1 */
	const struct allocation *allocation;
	bool old_is_removed;
};

/* Whether a report may be written there. Changes nothing. */
int report_file_check(const char *path, struct error *err);
/* Before the job, lest hours of work end in a bad path. */
int report_file_open(const char *pattern, const struct allocation *allocation,
		     struct report_file *file, struct error *err);
/* As the job starts, so that the report of an earlier one is not taken for its. */
void report_file_remove_old(struct report_file *file);
/*
 * If another task of the array has written that file, this one's gets its index in its name. Of
 * ranks that share one file, the last has the word. Failure is in errno.
 */
int report_file_write(const struct report_file *file, const char *job_id, const char *text);
/* For an array: report.json becomes report.{index}.json, unless it has {index} already. */
const char *report_file_for_each_task(const char *path);
