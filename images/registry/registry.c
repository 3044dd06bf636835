#include "images/registry/registry.h"

#include <stdatomic.h>

#include "images/index/reference.h"
#include "images/io/digest.h"
#include "images/registry/login.h"
#include "images/registry/manifest_cache.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

#define MANIFEST_TYPES                                                                             \
	"application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, "    \
	"application/vnd.docker.distribution.manifest.list.v2+json, "                              \
	"application/vnd.docker.distribution.manifest.v2+json"
#define SCHEMA_1_TYPES "application/vnd.docker.distribution.manifest.v1+"

struct endpoint {
	const char *host;
	_Atomic(const char *) scheme; /* NULL until it is known */
	struct login *login;
	atomic_bool skipped;
};

struct registry {
	struct repository repository;
	const struct image_request *settings;
	struct LIST_OF(struct endpoint) endpoints; /* the mirrors, then the registry itself */
};

/* A server for which plain HTTP is allowed may still use TLS. It then answers HTTP with a 400. */
static const char *find_scheme(const struct image_request *settings, const char *host)
{
	struct http_request request = { .settings = settings,
					.url = format("http://%s/v2/", host) };
	struct http_response response;
	struct error err;

	if (!url_is_allowed(settings, request.url))
		return "https";

	auto_stream struct stream *body = transfer_start(&request, &response, &err);

	if (body)
		return response.status == 400 || response.status / 100 == 3 ? "https" : "http";
	return err.number == ECONNRESET || !strchr(host, ':') ? "https" : "http";
}

static int explain(const struct endpoint *endpoint, const struct descriptor *wanted,
		   const struct http_response *response, struct error *err)
{
	const struct login *login = endpoint->login;
	const char *repository = login->repository;
	long status = response->status;

	/* A registry that keeps no lists of referrers answers with one of several statuses. */
	if (wanted->is_optional &&
	    (status == 404 || (wanted->lists_referrers && status / 100 == 4 && status != 429))) {
		error_set(err, "%s does not have it", endpoint->host);
		err->number = ENOENT;
		return -1;
	}
	if (status == 401 || status == 403)
		return equal(response->origin,
			     url_origin(format("%s://%s", endpoint->scheme, endpoint->host)))
			       ? login_fail(login, err)
			       : login_fail_redirected(login, response->origin, err);
	if (status == 429 && !login->credentials.origin)
		return fail_advice(err, "without a login, all users behind the site's address may "
					"share one limit, so run berth login");
	if (status == 404 && wanted->name)
		return fail(err, "%s has no tag '%s' of %s (not found); check the name and the tag",
			    endpoint->host, wanted->name, repository);
	if (status == 404)
		return fail(err,
			    "%s has no %s %s of %s (not found); check the digest, or push the "
			    "image again",
			    endpoint->host, wanted->is_manifest ? "manifest" : "blob",
			    wanted->digest, repository);
	return -1;
}

static struct stream *send_request(const struct registry *self, struct endpoint *endpoint,
				   const char *method, const struct descriptor *wanted,
				   struct http_response *response, struct error *err)
{
	if (!endpoint->scheme)
		endpoint->scheme = find_scheme(self->settings, endpoint->host);

	struct http_request request = {
		.settings = self->settings,
		.method = method,
		.url = format("%s://%s/v2/%s/%s/%s", endpoint->scheme, endpoint->host,
			      endpoint->login->repository,
			      wanted->lists_referrers ? "referrers"
			      : wanted->is_manifest   ? "manifests"
						      : "blobs",
			      wanted->digest ? wanted->digest : wanted->name),
		.accept = wanted->is_manifest || wanted->lists_referrers ? MANIFEST_TYPES : NULL,
	};

	return download_open(&request, &endpoint->login->authorizer, wanted->size, response, err);
}

/*
 * A tag's Docker-Content-Digest is not checked. It comes from the same server as the manifest, and
 * proxies that rewrite manifests leave it wrong.
 */
static struct stream *open_at(const struct registry *self, struct endpoint *endpoint,
			      const struct descriptor *wanted, struct error *err)
{
	struct http_response response;
	struct stream *body = send_request(self, endpoint, NULL, wanted, &response, err);

	if (!body)
		explain(endpoint, wanted, &response, err);
	else if (wanted->is_manifest && response.is_markup)
		login_fail_web_page(response.origin, err);
	/* Refuse schema 1 here, because a signed manifest would fail the digest check first. */
	else if (wanted->is_manifest && response.type && after(response.type, SCHEMA_1_TYPES))
		repository_refuse_schema_1(err);
	else
		return body;
	release_stream(&body);
	return NULL;
}

/*
 * Sends a HEAD even for a digest, so that a pull learns whether the registry still has the manifest
 * and lets this user read it.
 */
static bool is_current(const struct registry *self, struct endpoint *endpoint,
		       const struct descriptor *wanted, const struct bytes *known,
		       struct error *err)
{
	struct http_response response;
	auto_stream struct stream *body =
		send_request(self, endpoint, "HEAD", wanted, &response, err);
	const char *digest = wanted->digest ? wanted->digest : response.digest;

	err->number = body ? 0 : err->number;
	return body && digest && equal(digest, digest_of_bytes(known));
}

static struct stream *open_manifest_at(const struct registry *self, struct endpoint *endpoint,
				       const struct descriptor *wanted, struct error *err)
{
	const char *cache = self->settings->cache;
	const char *key = format("%s/%s %s", endpoint->host, endpoint->login->repository,
				 wanted->digest ? wanted->digest : wanted->name);
	struct bytes text;

	if (manifest_cache_read(cache, key, &text)) {
		if (is_current(self, endpoint, wanted, &text, err))
			return stream_from_memory(text.data, text.size);
		/* A GET would only run into the same timeout. */
		if (err->number == EHOSTUNREACH || err->number == ETIMEDOUT)
			return NULL;
	}

	auto_stream struct stream *body = open_at(self, endpoint, wanted, err);

	if (!body || stream_read_all(body, MANIFEST_DOCUMENT_MAX, &text, err) < 0)
		return NULL;
	manifest_cache_write(cache, key, &text);
	return stream_from_memory(text.data, text.size);
}

static void skip_mirror(struct endpoint *mirror, const struct error *err)
{
	if (!atomic_exchange(&mirror->skipped, true))
		say("the mirror is passed over: %s", err->text);
}

static struct stream *open_anywhere(struct repository *repository, const struct descriptor *wanted,
				    struct error *err)
{
	const struct registry *self = (const struct registry *)repository;

	list_each (endpoint, &self->endpoints) {
		struct stream *body = endpoint->skipped
					      ? NULL
					      : (wanted->is_manifest ? open_manifest_at : open_at)(
							self, endpoint, wanted, err);

		if (body || !endpoint->login->is_mirror)
			return body;
		if (!endpoint->skipped && !(wanted->is_optional && err->number == ENOENT))
			skip_mirror(endpoint, err);
	}
	return NULL;
}

static const char *serving_host(const char *registry)
{
	return equal(registry, DOCKER_HUB) ? "registry-1.docker.io" : registry;
}

const char *registry_address(const struct image_request *settings, const struct image_name *name)
{
	return format("%s://%s", find_scheme(settings, serving_host(name->registry)),
		      serving_host(name->registry));
}

int registry_check_login(const struct image_request *settings, const char *registry,
			 const char *basic, struct error *err)
{
	const struct image_name name = { .registry = registry };
	const struct http_request request = {
		.settings = settings, .url = format("%s/v2/", registry_address(settings, &name))
	};
	struct http_response response;
	struct login login;

	login_start(&login, settings, registry, NULL, false);
	login.credentials = (struct credentials){ basic, .origin = "the login" };
	login.searched = true;

	auto_stream struct stream *body =
		download_open(&request, &login.authorizer, 0, &response, err);

	if (body)
		return response.is_markup ? login_fail_web_page(response.origin, err) : 0;
	if (response.status != 401 && response.status != 403)
		return -1;
	return equal(response.origin, url_origin(request.url))
		       ? login_fail(&login, err)
		       : login_fail_redirected(&login, response.origin, err);
}

/* address is [SCHEME://]HOST[/PREFIX]. */
static void add_endpoint(struct registry *self, const char *address, const struct image_name *name,
			 bool is_mirror)
{
	const char *scheme_end = strstr(address, "://"),
		   *rest = scheme_end ? scheme_end + 3 : address;
	const char *host = text_before(rest, "/");
	const char *repository = path_normal(rest + strlen(host), name->repository) + 1;
	struct login *login = allocate_permanent(sizeof *login);

	login_start(login, self->settings, registry_canonical(host), repository, is_mirror);
	list_add(&self->endpoints,
		 { .host = serving_host(host),
		   .scheme = scheme_end ? text_span(address, (size_t)(scheme_end - address)) : NULL,
		   .login = login });
}

struct repository *registry_open(const struct image_request *settings,
				 const struct image_name *name)
{
	struct registry *self = allocate_permanent(sizeof *self);

	*self = (struct registry){ .repository.open = open_anywhere, .settings = settings };
	list_each (mirror, &settings->mirrors) {
		size_t length = strcspn(*mirror, "=");

		if (equal(registry_canonical(text_span(*mirror, length)), name->registry))
			add_endpoint(self, *mirror + length + 1, name, true);
	}
	add_endpoint(self, name->registry, name, false);
	return &self->repository;
}

struct stream *registry_open_url(const struct image_request *settings, const char *url,
				 struct error *err)
{
	struct http_request request = { .settings = settings, .url = url };
	struct http_response response;
	struct stream *body = download_open(&request, NULL, 0, &response, err);

	if (!body && response.status / 100 == 4)
		error_append(err, "check the address, and that it needs no login");
	return body;
}
