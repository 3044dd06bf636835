/* A GET that follows redirects, waits out a busy server, and resumes a cut connection.
 * A HEAD is tried only once. */
#pragma once

#include "images/registry/transfer.h"

/* Gives the Authorization header for one host. No other host gets it. */
struct authorizer {
	const char *(*current)(struct authorizer *self);
	/* After a refusal of what current gave. Returns whether it now has something else to offer.
	 */
	int (*renew)(struct authorizer *self, const char *refused, const struct http_answer *answer,
		     struct error *err);
	/* The one for another host, to which a redirect leads. It has no credentials. */
	struct authorizer *(*after_redirect)(struct authorizer *self, const char *url);
};

/*
 * authorizer may be NULL, and size 0 if it is not known. On failure answer->status is the server's
 * last; or 0 if it gave none, or a proxy gave it.
 */
struct stream *download_open(const struct http_request *request, struct authorizer *authorizer,
			     uint64_t size, struct http_answer *answer, struct error *err);
