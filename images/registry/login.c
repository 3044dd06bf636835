#include "images/registry/login.h"

#include <strings.h>

#include "runtime/base/json.h"
#include "runtime/base/text.h"

int login_fail(const struct login *login, struct error *err)
{
	if (login->credentials.origin)
		return fail(
			err,
			"%s refused the credentials from %s: the user name or password is wrong, "
			"or gives no access to %s; correct them, or check the image's name",
			login->registry, login->credentials.origin, login->repository);
	return fail(
		err,
		"%s wants a login for %s, or has no such image; check the name, or set "
		"BERTH_REGISTRY_USER and BERTH_REGISTRY_PASSWORD, or log in with docker or podman",
		login->registry, login->repository);
}

/* From the start of a scheme's parameters: NAME=TOKEN or NAME="TEXT", with commas between. */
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
		   *asked = parameter(parameters, "scope");
	const struct credentials *credentials = &login->credentials;
	const char *query =
		format("scope=%s", url_escaped(format("repository:%s:pull%s", login->repository,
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

	/* Behind a proxy, the repository may go by another name than ours. */
	struct words scopes = text_split(asked ? asked : "", ' ');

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
	struct http_answer answer;
	auto_stream struct stream *body = download_open(&request, NULL, 0, &answer, err);
	struct bytes text;

	if (!body && (answer.status == 400 || answer.status == 401 || answer.status == 403))
		return login_fail(login, err);
	if (!body || stream_read_all(body, MIB, &text, err) < 0) {
		err->number = 0; /* it has had its retries */
		return fail_within(err, "get a token");
	}

	const json_t *grant = json_parse(&text, err);
	const char *token = json_text_at(grant, "token");

	if (!token && !(token = json_text_at(grant, "access_token")))
		return fail(err, "%s sent no token; tell the registry's administrator",
			    url_origin(realm));
	login->authorization = format("Bearer %s", token);
	return 0;
}

static int answer_challenge(struct login *login, const char *challenge, struct error *err)
{
	const struct credentials *credentials = &login->credentials;
	const char *bearer = challenge ? strcasestr(challenge, "Bearer ") : NULL;

	if (!login->searched && credentials_find(login->registry, login->repository,
						 !login->is_mirror, &login->credentials, err) < 0)
		return -1;
	login->searched = true;
	if (bearer && !credentials->registry_token)
		return fetch_token(login, bearer + strlen("Bearer "), err);
	if (login->authorization || (!bearer && !credentials->basic))
		return login_fail(login, err);
	login->authorization = bearer ? format("Bearer %s", credentials->registry_token)
				      : format("Basic %s", credentials->basic);
	return 0;
}

static int renew(struct authorizer *authorizer, const char *refused, const char *challenge,
		 struct error *err)
{
	struct login *login = (struct login *)authorizer;

	pthread_mutex_lock(&login->lock);

	/* When a token expires, every thread is refused, and one new token does for all. */
	int result = login->authorization == refused ? answer_challenge(login, challenge, err) : 0;

	pthread_mutex_unlock(&login->lock);
	return result;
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
	*login = (struct login){ .authorizer = { current, renew },
				 .settings = settings,
				 .registry = registry,
				 .repository = repository,
				 .is_mirror = is_mirror,
				 .lock = PTHREAD_MUTEX_INITIALIZER };
}
