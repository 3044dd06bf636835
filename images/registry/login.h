/* Answers a registry's challenges, Basic and Bearer. Shared by the threads of one pull. */
#pragma once

#include <pthread.h>

#include "images/registry/credentials.h"
#include "images/registry/download.h"

struct login {
	struct authorizer authorizer;
	const struct image_request *settings;
	const char *registry;
	const char *repository; /* NULL if only the password is being checked */
	bool is_mirror, pushes;
	pthread_mutex_t lock;
	bool searched;
	struct credentials credentials;
	const char *authorization;
	bool has_requested_base;
	const char *base_challenge; /* the challenge from /v2/ */
	/* NULL for the registry itself, and otherwise the host to which the registry redirects. */
	const char *origin;
	struct LIST_OF(struct login *) redirected;
};

void login_start(struct login *login, const struct image_request *settings, const char *registry,
		 const char *repository, bool is_mirror);

/* Sets the error for a web page that came instead of a token or a manifest. */
int login_fail_web_page(const char *origin, struct error *err);
/* Sets the error for a final 401 or 403. */
int login_fail(const struct login *login, struct error *err);
/* Sets the error for a final 401 or 403 from origin, to which the registry redirected. */
int login_fail_redirected(const struct login *login, const char *origin, struct error *err);
