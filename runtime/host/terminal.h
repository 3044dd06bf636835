/*
 * Terminal handling. The caller's terminal has no name inside the job, so an exec session gets a
 * pseudo-terminal from the job's /dev/pts, and berth relays between the two.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Returns whether input and output are a terminal, with this process in the foreground. */
bool terminal_is_ours(void);
/*
 * Call this inside the job. It opens a new controlling terminal and sends the master over the
 * socket. Failures are reported in errno.
 */
int terminal_open_inside(int socket);
/*
 * Call this outside the job, with all signals blocked. It relays until child ends, and returns the
 * child's status as waitpid does.
 */
int terminal_relay(int master, pid_t child);

/* Prints both lines and waits for one key. Returns 0 on a timeout, or without a terminal. */
int terminal_ask_for_key(const char *situation, const char *question, int seconds);
