/* Records which blocks of its image a job reads, and in what order. */
#pragma once

#include "images/caching/read_log.h"

/* Returns the descriptor of the log's memory, or -1. Nothing is recorded without it. */
int recorder_start(void);
const struct read_log *recorder_log(void);

/* Notes that the image is being read. */
void recorder_touch(void);
/* Adds a read, unless the log has it or is full. */
void recorder_add(const struct block_read *read);
/* Waits until the log has more than count reads and the job has then read nothing for a while. */
void recorder_wait(size_t count, double quiet_seconds);
