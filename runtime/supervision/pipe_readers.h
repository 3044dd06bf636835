/*
 * Processes that read what others of the job write, as gzip does in exec > >(gzip >log.gz). They
 * finish by themselves once the writers have ended, and a signal before that cuts their output.
 */
#pragma once

#include "runtime/host/processes.h"

/* Its standard input is a pipe, or it reads a named one; and it did not get that from berth. */
bool pipe_reader_is(pid_t pid);
bool pipe_reader_has_unread_input(pid_t pid);
/* A reader that is known to end with its input, and to have nothing to save at a signal. */
bool pipe_reader_is_filter(pid_t pid);
