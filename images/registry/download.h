/*
 * A GET that follows redirects, waits out a busy server, and resumes a cut connection. A HEAD is
 * tried only once.
 */
#pragma once

#include "images/registry/http.h"

/* Supplies the Authorization header for one host. The header is never sent to another host. */
struct authorizer {
	const char *(*current)(struct authorizer *self);
	/*
	 * Called when the server refuses the current header. Returns 1 if there is a new header to
	 * try, 0 if not, and -1 on failure.
	 */
	int (*renew)(struct authorizer *self, const char *refused,
		     const struct http_response *response, struct error *err);
	/* Returns the authorizer for the host that a redirect leads to. It has no credentials. */
	struct authorizer *(*after_redirect)(struct authorizer *self, const char *url);
};

/*
 * authorizer may be NULL, and size is 0 if unknown. On failure, response->status is the server's
 * last status, or 0 if there was none or it came from a proxy.
 */
struct stream *download_open(const struct http_request *request, struct authorizer *authorizer,
			     uint64_t size, struct http_response *response, struct error *err);
