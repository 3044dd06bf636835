/* A guest's terminal. The caller's has no name in the job, so it gets one of the job's own, and a
 * relay. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Whether input and output are a terminal of which we are the foreground. */
bool terminal_is_ours(void);
/* In the job: makes a new one this process's, and sends its other end. Failure is in errno. */
int terminal_open_inside(int socket);
/* Outside, with all signals blocked: until child ends. Returns its status, as from waitpid. */
int terminal_relay(int master, pid_t child);

/* Says both lines and waits for one key. 0 if none comes, or if nobody is there to ask. */
int terminal_ask_for_key(const char *situation, const char *question, int seconds);
