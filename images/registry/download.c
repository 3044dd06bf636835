#include "images/registry/download.h"

#include <sys/param.h>

#include "images/index/name.h"
#include "images/io/progress.h"
#include "images/io/workers.h"
#include "runtime/base/clock.h"
#include "runtime/base/json.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

/* Limits on consecutive tries that bring no new byte, and on the total seconds between them. */
enum { TRIES_MAX = 6, STALLS_MAX = 2, REDIRECTS_MAX = 10 };
#define WAITING_MAX 120.0
#define FIRST_PAUSE 0.25

struct download {
	struct stream stream;
	/* request.from counts the bytes delivered so far. */
	struct http_request request;
	struct authorizer *authorizer;
	uint64_t size;
	struct stream *body;
	struct http_response response;
	const char *first_validator;
	uint64_t skip; /* bytes to drop if the server ignored the range */
	unsigned tries, stalls;
	double waited;
	/* Once this is set, every read fails with the error below. */
	bool given_up;
	struct error error;
};

static int refuse_url(const char *url, struct error *err)
{
	if (!url || !url_origin(url))
		return fail(err, "'%s' is not an address", url ? url_without_secrets(url) : "");
	return fail(err,
		    "%s is not HTTPS; allow plain HTTP with --plain-http, or as "
		    "plain_http_hosts in berth.json",
		    url_origin(url));
}

/* Some registries hide a private repository behind 403 or 404 until the client has logged in. */
static bool may_want_login(long status, const char *authorization, bool at_first_host)
{
	return status == 401 ||
	       (at_first_host && !authorization && (status == 403 || status == 404));
}

/* Sends the request to one host and answers any challenge. self->body stays open for any status. */
static int request_from_host(struct download *self, struct http_request request, struct error *err)
{
	bool at_first_host = equal(url_origin(request.url), url_origin(self->request.url));
	struct authorizer *authorizer = self->authorizer;

	if (!at_first_host) {
		request.authorization = request.form = NULL;
		authorizer =
			authorizer ? authorizer->after_redirect(authorizer, request.url) : NULL;
	}
	for (bool renewed = false;; renewed = true) {
		if (authorizer)
			request.authorization = authorizer->current(authorizer);
		release_stream(&self->body);
		self->response = (struct http_response){ 0 };
		if (!(self->body = transfer_start(&request, &self->response, err)))
			return -1;
		if (!authorizer || renewed ||
		    !may_want_login(self->response.status, request.authorization, at_first_host))
			return 0;

		int result =
			authorizer->renew(authorizer, request.authorization, &self->response, err);

		if (result < 0)
			self->response.status = 0;
		if (result <= 0)
			return result;
	}
}

static int follow_redirects(struct download *self, struct error *err)
{
	struct http_request request = self->request;

	for (int redirects = 0; redirects <= REDIRECTS_MAX; redirects++) {
		if (!request.url || !url_is_allowed(request.settings, request.url))
			return refuse_url(request.url, err);
		if (request_from_host(self, request, err) < 0)
			return -1;
		if (self->response.status / 100 != 3)
			return 0;
		request.url = self->response.location;
	}
	return fail(err, "%s redirects more than %d times", url_origin(self->request.url),
		    REDIRECTS_MAX);
}

static int fail_by_status(struct download *self, struct error *err)
{
	struct bytes body;
	const char *message = NULL;
	long status = self->response.status;

	if (transfer_check_proxy_refusal(&self->response, err) < 0) {
		self->response.status = 0;
		return -1;
	}
	/* Never quote the body of a refusal or of a token service: it may echo the credentials. */
	if (status != 401 && status != 403 && self->authorizer &&
	    stream_read_all(self->body, 64 * KIB, &body, err) == 0)
		message = json_text_at(
			json_array_get(json_object_get(json_parse(&body, err), "errors"), 0),
			"message");
	error_set(err, "%s answered HTTP %ld%s", self->response.origin, status,
		  message	  ? format(" (%.200s)", message)
		  : status == 429 ? " (too many requests)"
				  : "");
	err->number = status == 429 || status == 408 || status / 100 == 5 ? EBUSY : 0;
	return -1;
}

static int try_once(struct download *self, struct error *err)
{
	if (follow_redirects(self, err) < 0)
		return -1;
	if (self->response.status != 200 && self->response.status != 206)
		return fail_by_status(self, err);
	if (!self->request.from)
		self->first_validator = self->response.validator;
	/* If the size is known then so is a digest, which detects a change more reliably. */
	if (self->response.from > self->request.from ||
	    (!self->size && self->first_validator && self->response.validator &&
	     !equal(self->first_validator, self->response.validator)))
		return fail(err, "it changed on %s while it was fetched; try again",
			    url_origin(self->request.url));
	self->skip = self->request.from - self->response.from;
	return 0;
}

/* Called after a failure. Waits and returns 0 if a retry makes sense, and otherwise returns -1. */
static int pause_for_retry(struct download *self, struct error *err)
{
	int cause = err->number;
	double pause = MAX(self->response.retry_after, FIRST_PAUSE * (1 << self->tries));

	/* On a node that is offline, fail at once instead of retrying. */
	if (cause == EHOSTUNREACH && !self->request.from)
		return fail_advice(err,
				   "check the name and any proxy; for a node that is offline, run "
				   "berth pull where there is a network");
	if ((cause != EHOSTUNREACH && cause != ECONNRESET && cause != ETIMEDOUT &&
	     cause != EBUSY) ||
	    (self->request.method && equal(self->request.method, "HEAD")))
		return -1;
	if ((self->waited += pause) > WAITING_MAX)
		return fail_advice(err, "it asks for a pause of %s, so try again later",
				   human_duration(pause).text);
	if (++self->tries == TRIES_MAX || (cause == ETIMEDOUT && ++self->stalls == STALLS_MAX))
		return fail_advice(err, "berth tried %u times; try again later", self->tries);
	(pause > 2 ? say : say_detail)("%s; trying again in %s", err->text,
				       human_duration(pause).text);
	for (double end = clock_now() + pause; clock_now() < end && !workers_cancelled();
	     progress_add(0))
		clock_sleep(0.05);
	return workers_cancelled() ? -1 : 0;
}

static int connect_with_retries(struct download *self, struct error *err)
{
	while (try_once(self, err) < 0)
		if (pause_for_retry(self, err) < 0)
			return -1;
	return 0;
}

static int read_some(struct download *self, struct chunk *chunk, struct error *err)
{
	for (;;) {
		/* A cut after the last byte does no harm, and no range could resume there. */
		if (self->body->read(self->body, chunk, err) < 0) {
			*chunk = (struct chunk){ 0 };
			return self->size && self->request.from == self->size ? 0 : -1;
		}
		if (!chunk->size && (self->skip || self->request.from < self->size)) {
			error_set(err, "%s sent only %ju bytes of it",
				  url_origin(self->request.url),
				  (uintmax_t)(self->request.from - self->skip));
			err->number = ECONNRESET;
			return -1;
		}
		if (!chunk->size || chunk->size > self->skip)
			break;
		self->skip -= chunk->size;
	}
	if (self->skip)
		*chunk = (struct chunk){ (const char *)chunk->data + self->skip,
					 chunk->size - self->skip };
	self->skip = 0;
	return 0;
}

static int read_download(struct stream *stream, struct chunk *chunk, struct error *err)
{
	struct download *self = (struct download *)stream;

	while (!self->given_up && read_some(self, chunk, &self->error) < 0)
		self->given_up = pause_for_retry(self, &self->error) < 0 ||
				 connect_with_retries(self, &self->error) < 0;
	if (self->given_up) {
		*err = self->error;
		return -1;
	}
	self->request.from += chunk->size;
	self->tries = self->stalls = 0;
	self->waited = 0;
	if (self->size && self->request.from > self->size)
		return fail(err, "it is corrupt: %s sends more than the %ju bytes of the manifest",
			    url_origin(self->request.url), (uintmax_t)self->size);
	return 0;
}

static void close_download(struct stream *stream)
{
	release_stream(&((struct download *)stream)->body);
	free(stream);
}

struct stream *download_open(const struct http_request *request, struct authorizer *authorizer,
			     uint64_t size, struct http_response *response, struct error *err)
{
	struct download *self = allocate(sizeof *self);

	*self = (struct download){ .stream = { read_download, close_download },
				   .request = *request,
				   .authorizer = authorizer,
				   .size = size };

	int result = connect_with_retries(self, err);

	*response = self->response;
	if (result == 0)
		return &self->stream;
	close_download(&self->stream);
	return NULL;
}
