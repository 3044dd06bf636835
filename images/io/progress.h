/* Shows the progress of long operations: a bar on a terminal, a few plain lines in a log. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "images/io/stream.h"

/* Without announce, a log gets no line unless the activity takes long. total is 0 if unknown. */
void progress_start(const char *activity, uint64_t total, bool announce);
void progress_stop(void);

/* May be called from any thread. A call with 0 only renews the heartbeat. */
void progress_add(uint64_t bytes);
/*
 * Sets the file whose mtime progress_add() renews, so that waiting processes can see that this one
 * is not stalled. -1 turns the heartbeat off.
 */
void progress_set_heartbeat(int fd);

/* Wraps inner to count its bytes as progress. Reads fail once another worker has failed. */
struct stream *stream_with_progress(struct stream *inner);
