/* A coprocess keeps running and answers each input line with one line. It dies with the caller. */
#pragma once

#include "runtime/base/spawn.h"

/* Works like spawn_start, but connects the program's input and output to a socket. */
int coprocess_start(struct spawn spawn, struct spawned *child, struct error *err);
/* The line must not contain a newline. If the program has ended, coprocess_receive reports that. */
void coprocess_send(struct spawned *child, const char *line);
/*
 * Stores the oldest unread line in child->answer. If the program ends instead, this acts as
 * spawn_finish and sets child->output to -1.
 */
int coprocess_receive(struct spawned *child, struct error *err);
/* Kills the program but does not reap it. */
void coprocess_end(struct spawned *child);
