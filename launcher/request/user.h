/* Identifies the user, even without a passwd entry or a HOME. */
#pragma once

#include "runtime/plan/plan.h"

struct user {
	struct identity identity; /* identity.home is the home in the job, and is always set */
	const char *host_home;	  /* NULL if there is none */
};

struct user user_find(void);
