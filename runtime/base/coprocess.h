/* A program that stays, and answers each line that it is sent with one line. It dies with us. */
#pragma once

#include "runtime/base/spawn.h"

/* As spawn_start, but with a socket for its input and output. */
int coprocess_start(struct spawn spawn, struct spawned *child, struct error *err);
/* line has no newline. A program that has ended is found out by coprocess_receive. */
void coprocess_send(struct spawned *child, const char *line);
/* Fills in child->answer with the oldest line. If the program ends instead, this is spawn_finish,
 * and output is -1. */
int coprocess_receive(struct spawned *child, struct error *err);
/* Kills it, and leaves it to be reaped. */
void coprocess_end(struct spawned *child);
