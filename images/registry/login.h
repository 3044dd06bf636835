/* Answers a registry's challenges, Basic and Bearer. Shared by the threads of one pull. */
#pragma once

#include <pthread.h>

#include "images/registry/credentials.h"
#include "images/registry/download.h"

struct login {
	struct authorizer authorizer;
	const struct image_request *settings;
	const char *registry, *repository;
	bool is_mirror, pushes;
	pthread_mutex_t lock;
	bool searched;
	struct credentials credentials;
	const char *authorization;
};

void login_start(struct login *login, const struct image_request *settings, const char *registry,
		 const char *repository, bool is_mirror);

/* The error for a last 401 or 403. */
int login_fail(const struct login *login, struct error *err);
