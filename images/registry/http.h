/* One HTTP exchange through libcurl, read as a stream. It never follows a redirect or retries. */
#pragma once

#include "images/index/request.h"
#include "images/io/stream.h"

struct http_request {
	const struct image_request *settings;
	const char *url;
	const char *accept, *authorization, *form; /* each may be NULL */
	uint64_t from;				   /* the first byte wanted */
	const char *method;			   /* NULL: GET, or POST for a form */
	struct upload {
		const char *type; /* NULL: nothing is sent */
		/* The body. If it is NULL, the body is read from fd. */
		const char *text;
		int fd;
		uint64_t size;
	} upload;
};

/* The strings are permanent. */
struct http_response {
	long status;
	const char *origin; /* the responding server, from url_origin() */
	const char *type;   /* Content-Type */
	/* The body is HTML or XML, which a registry itself never sends. */
	bool is_markup;
	const char *location;  /* absolute */
	const char *challenge; /* WWW-Authenticate */
	const char *digest;    /* Docker-Content-Digest */
	const char *validator; /* ETag, or else Last-Modified */
	double retry_after;    /* seconds, or 0 */
	uint64_t from;	       /* the offset of the body's first byte */
};

/*
 * Returns the body once the headers have arrived. If this or a later read fails, err->number is
 * EHOSTUNREACH if the server could not be reached, ETIMEDOUT if it stalled, and ECONNRESET if the
 * connection was cut.
 */
struct stream *transfer_start(const struct http_request *request, struct http_response *response,
			      struct error *err);

/* Fails if the response looks like a refusal by a proxy or a firewall. Otherwise returns 0. */
int transfer_check_proxy_refusal(const struct http_response *response, struct error *err);

/* Returns "scheme://host:port" in canonical form, or NULL if url is malformed. */
const char *url_origin(const char *url);
/* A URL is allowed if it is HTTPS or on loopback, or if plain HTTP was allowed for its host. */
bool url_is_allowed(const struct image_request *settings, const char *url);
const char *url_escaped(const char *text);
