/* Who the user is, even without a passwd entry or a HOME. */
#pragma once

#include "runtime/plan/plan.h"

struct user {
	struct identity identity; /* its home is the job's, and always set */
	const char *host_home;	  /* NULL if there is none */
};

struct user user_find(void);
