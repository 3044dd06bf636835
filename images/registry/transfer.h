/* One HTTP exchange through libcurl, pulled like a stream. It follows no redirect and never
 * retries. */
#pragma once

#include "images/index/request.h"
#include "images/layers/stream.h"

struct http_request {
	const struct image_request *settings;
	const char *url;
	const char *accept, *authorization, *form; /* each may be NULL */
	uint64_t from;				   /* the first byte wanted */
	const char *method;			   /* NULL: GET, or POST for a form */
	struct upload {
		const char *type; /* NULL: nothing is sent */
		const char *text; /* or NULL, and then: */
		int fd;
		uint64_t size;
	} upload;
};

/* Its strings are lasting. */
struct http_answer {
	long status;
	const char *origin;    /* who gave it, as url_origin has it */
	const char *type;      /* Content-Type */
	bool is_markup;	       /* the body is HTML or XML, which no registry's own answer is */
	const char *location;  /* absolute */
	const char *challenge; /* WWW-Authenticate */
	const char *digest;    /* Docker-Content-Digest */
	const char *validator; /* ETag, or else Last-Modified */
	double retry_after;    /* seconds, or 0 */
	uint64_t from;	       /* the first byte of the body */
};

/*
 * Returns the body once the headers are there. In a failure, here or in a read, err->number is
 * EHOSTUNREACH if the server could not be reached, ETIMEDOUT if it stalled, and ECONNRESET if the
 * connection was cut.
 */
struct stream *transfer_start(const struct http_request *request, struct http_answer *answer,
			      struct error *err);

/* For an answer that a proxy or a firewall may have given in the server's place; else 0. */
int transfer_blame_proxy(const struct http_answer *answer, struct error *err);

/* "scheme://host:port" in one spelling, or NULL if url is malformed. */
const char *url_origin(const char *url);
/* Whether a URL may be used: it is HTTPS, or on loopback, or its host was allowed plain HTTP. */
bool url_is_allowed(const struct image_request *settings, const char *url);
const char *url_escaped(const char *text);
