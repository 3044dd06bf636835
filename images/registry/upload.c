#include "images/registry/upload.h"

#include <errno.h>
#include <sys/param.h>

#include "images/io/progress.h"
#include "images/registry/registry.h"
#include "runtime/base/clock.h"
#include "runtime/base/json.h"
#include "runtime/base/text.h"

#define BLOB_TYPE "application/octet-stream"

enum { TRIES_MAX = 4, REDIRECTS_MAX = 10, PAUSE_SECONDS_MAX = 30 };

const struct image_request *upload_settings(const struct image_request *request,
					    const struct image_name *target)
{
	struct image_request *settings = allocate_permanent(sizeof *settings);

	*settings = *request;
	settings->login_registry = target->registry;
	return settings;
}

void uploader_start(struct uploader *uploader, const struct image_request *settings,
		    const struct image_name *name)
{
	login_start(&uploader->login, settings, name->registry, name->repository, false);
	uploader->login.pushes = true;
	uploader->bytes_sent = 0;
	uploader->repository_url =
		format("%s/v2/%s", registry_address(settings, name), name->repository);
}

static int refuse(const struct uploader *self, const struct http_response *response,
		  struct stream *body, struct error *err)
{
	struct bytes text;

	if (transfer_check_proxy_refusal(response, err) < 0)
		return -1;
	if (response->status == 401 || response->status == 403)
		return equal(response->origin, url_origin(self->repository_url))
			       ? login_fail(&self->login, err)
			       : login_fail_redirected(&self->login, response->origin, err);

	const char *message =
		stream_read_all(body, 64 * KIB, &text, err) < 0
			? NULL
			: json_text_at(
				  json_array_get(json_object_get(json_parse(&text, err), "errors"),
						 0),
				  "message");

	error_set(err,
		  "%s answered HTTP %ld (%.200s); check that the repository exists, has room, and "
		  "takes OCI images and artifacts",
		  response->origin, response->status, message ? message : "no reason given");
	err->number = response->status == 429 || response->status / 100 == 5 ? EBUSY : 0;
	return -1;
}

/*
 * Fails on any status but 2xx, and leaves the status in response. Credentials are sent only to the
 * registry's own host.
 */
static int exchange_once(struct uploader *self, struct http_request request,
			 struct http_response *response, struct error *err)
{
	struct authorizer *authorizer = &self->login.authorizer;

	*response = (struct http_response){ 0 };
	request.settings = self->login.settings;
	if (!url_is_allowed(request.settings, request.url))
		return fail(err, "%s is not HTTPS; allow plain HTTP with --plain-http",
			    url_without_secrets(request.url));

	bool is_registry = equal(url_origin(request.url), url_origin(self->repository_url));

	for (bool renewed = false;; renewed = true) {
		request.authorization = is_registry ? authorizer->current(authorizer) : NULL;

		auto_stream struct stream *body = transfer_start(&request, response, err);

		if (!body)
			return -1;
		if (response->status != 401 || renewed || !is_registry)
			return response->status / 100 == 2 ? 0 : refuse(self, response, body, err);

		int result = authorizer->renew(authorizer, request.authorization, response, err);

		if (result <= 0)
			return result < 0 ? -1 : refuse(self, response, body, err);
	}
}

static int exchange(struct uploader *self, struct http_request request,
		    struct http_response *response, struct error *err)
{
	for (int redirects = 0; exchange_once(self, request, response, err) < 0; redirects++) {
		if (response->status / 100 != 3 || !response->location ||
		    redirects == REDIRECTS_MAX)
			return -1;
		/* A redirect to storage proves the blob exists, and may be signed for GET only. */
		if (equal(request.method, "HEAD") && !strstr(response->location, "/blobs/sha256:"))
			return 0;
		request.url = response->location;
	}
	return 0;
}

static int find_blob(struct uploader *self, const char *digest, struct http_response *response,
		     struct error *err)
{
	const struct http_request request = {
		.method = "HEAD", .url = format("%s/blobs/%s", self->repository_url, digest)
	};

	return exchange(self, request, response, err) == 0 ? 1 : response->status == 404 ? 0 : -1;
}

static int start_upload(struct uploader *self, const char *query, struct http_response *response,
			struct error *err)
{
	const struct http_request request = {
		.method = "POST",
		.url = format("%s/blobs/uploads/%s", self->repository_url, query),
		.upload = { BLOB_TYPE, .text = "" },
	};

	return exchange(self, request, response, err);
}

static int send_blob(struct uploader *self, const char *digest, struct upload blob,
		     struct http_response *response, struct error *err)
{
	int found = find_blob(self, digest, response, err);

	if (found)
		return found < 0 ? -1 : 0;
	if (start_upload(self, "", response, err) < 0)
		return -1;
	if (!response->location)
		return fail(err,
			    "%s does not say where to send it; tell the registry's administrator",
			    url_origin(self->repository_url));
	blob.type = BLOB_TYPE;
	progress_start(format("sending to %s", self->login.registry), blob.size, false);

	int result = exchange(
		self,
		(struct http_request){ .method = "PUT",
				       .url = format("%s%cdigest=%s", response->location,
						     strchr(response->location, '?') ? '&' : '?',
						     url_escaped(digest)),
				       .upload = blob },
		response, err);

	progress_stop();
	self->bytes_sent += result == 0 ? blob.size : 0;
	return result;
}

static bool wait_for_retry(unsigned tries, const struct http_response *response,
			   const struct error *err)
{
	if (tries == TRIES_MAX || (err->number != EBUSY && err->number != ECONNRESET))
		return false;
	clock_sleep(MIN(MAX(response->retry_after, 0.25 * (1 << tries)), PAUSE_SECONDS_MAX));
	return true;
}

int upload_is_needless(struct uploader *uploader, const char *digest, struct error *err)
{
	struct http_response response;

	for (unsigned tries = 1;; tries++) {
		int found = find_blob(uploader, digest, &response, err);

		if (found >= 0 || !wait_for_retry(tries, &response, err))
			return found;
	}
}

bool upload_by_mounting(struct uploader *uploader, const char *digest, const char *repository)
{
	struct http_response response;
	struct error ignored;

	if (start_upload(uploader,
			 format("?mount=%s&from=%s", url_escaped(digest), url_escaped(repository)),
			 &response, &ignored) < 0)
		return false;
	if (response.status == 201)
		return true;
	/* A registry that cannot mount the blob has started an upload instead. */
	if (response.location)
		exchange(uploader,
			 (struct http_request){ .method = "DELETE", .url = response.location },
			 &response, &ignored);
	return false;
}

int upload_blob(struct uploader *uploader, const char *digest, struct upload blob,
		struct error *err)
{
	struct http_response response;

	for (unsigned tries = 1; send_blob(uploader, digest, blob, &response, err) < 0; tries++)
		if (!wait_for_retry(tries, &response, err))
			return -1;
	return 0;
}

int upload_manifest(struct uploader *uploader, const char *tag, struct upload manifest,
		    struct error *err)
{
	struct http_request request = { .method = "PUT",
					.url = format("%s/manifests/%s", uploader->repository_url,
						      tag),
					.upload = manifest };
	struct http_response response;

	for (unsigned tries = 1; exchange(uploader, request, &response, err) < 0; tries++)
		if (!wait_for_retry(tries, &response, err))
			return -1;
	return 0;
}
