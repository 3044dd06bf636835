#include "images/registry/login.h"

#include <strings.h>

#include "runtime/base/json.h"
#include "runtime/base/text.h"

int login_fail_web_page(const char *origin, struct error *err)
{
	return fail(err,
		    "%s sent a web page, so it is no registry, or a proxy answers in its place; "
		    "check the image's name, and https_proxy",
		    origin);
}

int login_fail_redirected(const struct login *login, const char *origin, struct error *err)
{
	return fail(err,
		    "%s redirects to %s, which refuses access, and credentials follow no redirect; "
		    "if that is a registry too, name the image by it, and else ask your site "
		    "whether it blocks that host",
		    login->registry, origin);
}

int login_fail(const struct login *login, struct error *err)
{
	if (login->origin)
		return login_fail_redirected(login, login->origin, err);
	if (!login->repository)
		return fail(err, "the user name or password is wrong; nothing was stored");
	if (login->credentials.origin)
		return fail(
			err,
			"%s refused the credentials from %s: the user name or password is wrong, "
			"or gives no access to %s; correct them, or check the image's name",
			login->registry, login->credentials.origin, login->repository);
	return fail(err,
		    "%s wants a login for %s, or has no such image; check the name, or run "
		    "berth login %s, or set BERTH_REGISTRY_USER and BERTH_REGISTRY_PASSWORD",
		    login->registry, login->repository, login->registry);
}

/* Finds name in a challenge's parameters: NAME=TOKEN or NAME="TEXT", separated by commas. */
static const char *parameter(const char *list, const char *name)
{
	while (*(list += strspn(list, " ,"))) {
		size_t length = strcspn(list, "= ,");

		if (list[length] != '=')
			break;

		bool wanted = length == strlen(name) && strncasecmp(list, name, length) == 0;
		bool quoted = list[length + 1] == '"';
		const char *value = list + length + 1 + quoted;

		length = strcspn(value, quoted ? "\"" : ", ");
		if (wanted)
			return text_span(value, length);
		list = value + length + (quoted && value[length]);
	}
	return NULL;
}

static struct http_request token_request(const struct login *login, const char *realm,
					 const char *parameters)
{
	const char *service = parameter(parameters, "service"),
		   *requested = parameter(parameters, "scope");
	const struct credentials *credentials = &login->credentials;
	const char *query =
		!login->repository
			? "client_id=berth"
			: format("scope=%s",
				 url_escaped(format("repository:%s:pull%s", login->repository,
						    login->pushes ? ",push" : "")));
	struct http_request request = { .settings = login->settings, .url = realm };

	if (service)
		query = format("service=%s&%s", url_escaped(service), query);
	if (credentials->identity_token) {
		request.form =
			format("grant_type=refresh_token&client_id=berth&refresh_token=%s&%s",
			       url_escaped(credentials->identity_token), query);
		return request;
	}

	/* Add the challenge's scopes: behind a proxy, the repository may have a different name. */
	struct words scopes = text_split(requested ? requested : "", ' ');

	list_each (scope, &scopes)
		if (!strstr(query, url_escaped(*scope)))
			query = format("%s&scope=%s", query, url_escaped(*scope));
	request.url = format("%s%c%s", realm, strchr(realm, '?') ? '&' : '?', query);
	request.authorization = credentials->basic ? format("Basic %s", credentials->basic) : NULL;
	return request;
}

static int fetch_token(struct login *login, const char *parameters, struct error *err)
{
	const char *realm = parameter(parameters, "realm");

	if (!realm)
		return fail(err, "%s asks for a token and does not say where to get one",
			    login->registry);

	struct http_request request = token_request(login, realm, parameters);
	struct http_response response;
	auto_stream struct stream *body = download_open(&request, NULL, 0, &response, err);
	struct bytes text;

	if (!body && (response.status == 400 || response.status == 401 || response.status == 403))
		return login_fail(login, err);
	if (!body || stream_read_all(body, MIB, &text, err) < 0) {
		err->number = 0; /* download_open() has already retried */
		return fail_within(err, "get a token");
	}

	if (response.is_markup)
		return login_fail_web_page(response.origin, err);

	const json_t *grant = json_parse(&text, err);
	const char *token = json_text_at(grant, "token");

	if (!token && !(token = json_text_at(grant, "access_token")))
		return fail(err, "%s sent no token; tell the registry's administrator",
			    url_origin(realm));
	login->authorization = format("Bearer %s", token);
	return 1;
}

/* Docker requests /v2/ first, so some registries send their challenge only there. */
static const char *base_challenge(struct login *login, const char *origin)
{
	struct http_request request = { .settings = login->settings,
					.url = format("%s/v2/", origin) };
	struct http_response response;
	struct error ignored;

	if (!login->has_requested_base) {
		auto_stream struct stream *body = transfer_start(&request, &response, &ignored);

		login->has_requested_base = body;
		login->base_challenge = body ? response.challenge : NULL;
	}
	return login->base_challenge;
}

static bool may_use_variables(const struct login *login)
{
	const char *only = login->settings->login_registry;

	return !login->is_mirror && (!only || equal(only, login->registry));
}

static int answer_challenge(struct login *login, const struct http_response *response,
			    struct error *err)
{
	const struct credentials *credentials = &login->credentials;
	const char *challenge =
		response->challenge ? response->challenge : base_challenge(login, response->origin);
	const char *bearer = challenge ? strcasestr(challenge, "Bearer ") : NULL;

	if (!challenge && response->status != 401)
		return 0;
	if (!login->searched &&
	    credentials_find(login->registry, login->repository, may_use_variables(login),
			     &login->credentials, err) < 0)
		return -1;
	login->searched = true;
	if (bearer && !credentials->registry_token)
		return fetch_token(login, bearer + strlen("Bearer "), err);
	if (login->authorization || (!bearer && !credentials->basic))
		return 0;
	login->authorization = bearer ? format("Bearer %s", credentials->registry_token)
				      : format("Basic %s", credentials->basic);
	return 1;
}

static int renew(struct authorizer *authorizer, const char *refused,
		 const struct http_response *response, struct error *err)
{
	struct login *login = (struct login *)authorizer;

	pthread_mutex_lock(&login->lock);

	/* When a token expires every thread is refused, and only the first fetches a new token. */
	int result = login->authorization == refused ? answer_challenge(login, response, err) : 1;

	pthread_mutex_unlock(&login->lock);
	return result;
}

/* A gateway may keep the image under another name. */
static const char *repository_in(const char *url, const char *otherwise)
{
	const char *start = strstr(url, "/v2/"),
		   *end = start ? strstr(start + 4, "/manifests/") : NULL;

	end = start && !end ? strstr(start + 4, "/blobs/") : end;
	return end ? text_span(start + 4, (size_t)(end - start - 4)) : otherwise;
}

static struct authorizer *after_redirect(struct authorizer *authorizer, const char *url)
{
	struct login *login = (struct login *)authorizer, *found = NULL;
	const char *origin = url_origin(url);

	pthread_mutex_lock(&login->lock);
	list_each (other, &login->redirected)
		if (equal((*other)->origin, origin))
			found = *other;
	if (!found) {
		found = allocate_permanent(sizeof *found);
		login_start(found, login->settings, login->registry,
			    repository_in(url, login->repository), login->is_mirror);
		found->origin = origin;
		found->searched = true; /* so that no credentials are looked up */
		list_add(&login->redirected, found);
	}
	pthread_mutex_unlock(&login->lock);
	return &found->authorizer;
}

static const char *current(struct authorizer *authorizer)
{
	struct login *login = (struct login *)authorizer;

	pthread_mutex_lock(&login->lock);

	const char *authorization = login->authorization;

	pthread_mutex_unlock(&login->lock);
	return authorization;
}

void login_start(struct login *login, const struct image_request *settings, const char *registry,
		 const char *repository, bool is_mirror)
{
	*login = (struct login){ .authorizer = { current, renew, after_redirect },
				 .settings = settings,
				 .registry = registry,
				 .repository = repository,
				 .is_mirror = is_mirror,
				 .lock = PTHREAD_MUTEX_INITIALIZER };
}
