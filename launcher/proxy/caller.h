/* The process in the job that has called a scheduler's command, and the files that it sees. */
#pragma once

#include "launcher/proxy/protocol.h"
#include "runtime/plan/plan.h"

struct caller {
	int channel;
	const struct plan *plan;
	struct words arguments, variables;
	mode_t umask;
	const char *directory;	    /* in the job */
	const char *host_directory; /* NULL if only the job has that directory */
};

/* Reads the call, and makes the caller's standard streams those of this process. */
int caller_receive(int channel, const struct plan *plan, struct caller *caller);
void caller_order(const struct caller *caller, enum proxy_order_kind kind, int value);

/* The caller opens the path itself, so even its /dev/fd/63 works. Returns -1 on any failure. */
int caller_open(const struct caller *caller, const char *path, int flags);
/* Returns the host's path for a path in one of the job's binds, and NULL for any other. */
const char *caller_path_on_host(const struct caller *caller, const char *path);
/* Whether a path on the host, which may be NULL, names the open file. */
bool is_same_file(const char *path, int fd);
