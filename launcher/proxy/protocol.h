/*
 * What berth-proxy, which stands for a scheduler's command in a job, and the berth outside say to
 * each other on a stream socket. Both come from one installation.
 *
 * berth sends PROXY_ACCEPTED. The proxy answers with a struct proxy_call, its strings, and its
 * three standard descriptors. It then obeys berth's orders until PROXY_ENDED. Each descriptor
 * travels with one byte, as in descriptor.h.
 */
#pragma once

#include <stdint.h>

/* Every berth that serves this root has a socket here, and any of them may be called. */
#define PROXY_SOCKETS "/.berth/scheduler/sockets"

/* The strings each end in a NUL: the working directory, the arguments, and the variables. */
struct proxy_call {
	uint32_t umask, arguments, bytes;
};

enum proxy_order_kind {
	PROXY_ACCEPTED,
	/* A path follows, and value has the flags. A byte without a descriptor means a failure. */
	PROXY_OPEN,
	/* The proxy sends a 0 once it catches signals, and then each signal as one byte. */
	PROXY_STARTING,
	/* value is the command's status, as from waitpid. */
	PROXY_ENDED,
};

enum { PROXY_PATH_MAX = 4096 };

struct proxy_order {
	int32_t kind, value;
	uint32_t path_bytes; /* with the NUL */
};
