/* A GET that follows redirects, waits out a busy server, and resumes a cut connection. */
#pragma once

#include "images/registry/transfer.h"

/* Gives the Authorization header for the first host of a download. No other host gets it. */
struct authorizer {
	const char *(*current)(struct authorizer *self);
	/* After a 401 to what current gave. Fails if there is nothing better to offer. */
	int (*renew)(struct authorizer *self, const char *refused, const char *challenge,
		     struct error *err);
};

/*
 * authorizer may be NULL, and size 0 if it is not known. On failure answer->status is the server's
 * last, or 0.
 */
struct stream *download_open(const struct http_request *request, struct authorizer *authorizer,
			     uint64_t size, struct http_answer *answer, struct error *err);
