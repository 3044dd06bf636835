/* The circumstances of a request: who makes it, with which settings, and in which allocation. */
#pragma once

#include "launcher/request/config.h"
#include "launcher/request/request.h"
#include "launcher/request/user.h"
#include "launcher/schedulers/allocation.h"

struct context {
	struct user user;
	struct config config;
	struct allocation allocation; /* zeroed, as outside a scheduler, until it is read */
};

/* Finds the user, enters start_directory unless it is NULL, and reads the config. */
int context_load(const char *start_directory, struct context *context, struct error *err);
/* request is NULL for a command that starts no job. */
int context_read_allocation(const struct request *request, struct context *context,
			    struct error *err);
