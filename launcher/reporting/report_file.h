/* The file of --report. It is opened before the job, lest hours of work end in a bad path. */
#pragma once

#include "launcher/schedulers/allocation.h"

/* {rank} and {index} in pattern become the task's rank and the array's index, or 0. */
int report_file_open(const char *pattern, const struct allocation *allocation, struct error *err);
/* Closes it too. Of ranks that share one file, the last has the word. Failure is in errno. */
int report_file_write(int fd, const char *text);
