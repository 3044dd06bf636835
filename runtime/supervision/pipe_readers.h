/*
 * Detects processes that read the output of the job's other processes, as gzip does in "exec >
 * >(gzip >log.gz)". They finish by themselves once the writers have ended, and an earlier signal
 * would truncate their output.
 */
#pragma once

#include "runtime/host/processes.h"

/*
 * Returns whether the process reads a pipe on standard input, or a named pipe, that it did not
 * inherit from berth.
 */
bool pipe_reader_is(pid_t pid);
bool pipe_reader_has_unread_input(pid_t pid);
/*
 * Returns whether the process is a known filter, which ends with its input and has no state to save
 * on a signal.
 */
bool pipe_reader_is_filter(pid_t pid);
