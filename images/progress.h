/* How far the long work has come: a bar on a terminal, a few plain lines in a log. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "images/layers/stream.h"

/* In a log, work that is not announced says nothing unless it takes long. total may be 0. */
void progress_start(const char *activity, uint64_t total, bool announce);
void progress_stop(void);

/* From any thread. With 0 it is only a sign of life. */
void progress_add(uint64_t bytes);
/* The file whose time is renewed on signs of life, for those who wait for us; -1 for none. */
void progress_show_life_on(int fd);

/* Counts what passes, and gives up once another worker has failed. */
struct stream *stream_with_progress(struct stream *inner);
