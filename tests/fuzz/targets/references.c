/* An image's name, a platform, a registry's challenge, and the login file that answers it. */
#include "images/index/name.h"
#include "images/index/platform.h"
#include "images/index/record.h"
#include "images/registry/login.h"
#include "runtime/base/spawn.h"
#include "tests/fuzz/harness.h"

__typeof__(download_open) __wrap_download_open;
__typeof__(spawn_start) __wrap_spawn_start;

/* These stubs ensure that no address from the input is contacted, and no program is run. */
struct stream *__wrap_download_open(const struct http_request *request,
				    struct authorizer *authorizer, uint64_t size,
				    struct http_response *response, struct error *err)
{
	(void)authorizer, (void)size, (void)err;
	*response = (struct http_response){ .status = 200 };
	url_is_allowed(request->settings, request->url);
	return stream_from_memory("{}", 2);
}

int __wrap_spawn_start(struct spawn spawn, struct spawned *child, struct error *err)
{
	(void)child;
	return fail(err, "%s", spawn.argv[0]);
}

void fuzz(struct bytes input)
{
	struct words words = input_words(input);
	struct image_name name, again;
	const char *platform;
	struct login login;
	struct error err;

	words_add(&words, "", "", "");
	if (platform_parse(words.items[1], &platform, &err) < 0)
		platform = NULL;
	if (image_name_parse(words.items[0], NULL, platform, &name, &err) < 0)
		return;
	assert(!name.key || !strchr(after(record_path(name.key), "names/"), '/'));
	if (name.kind != IMAGE_REGISTRY)
		return;
	assert(image_name_parse(format("docker://%s", name.text), NULL, platform, &again, &err) ==
		       0 &&
	       equal(again.key, name.key));
	setenv("REGISTRY_AUTH_FILE", input_file("auth.json", input_from_text(words.items[3])),
	       true);
	login_start(&login, &(struct image_request){ 0 }, name.registry, name.repository, false);

	struct http_response refusal = { .status = 401,
					 .origin = format("https://%s", name.registry),
					 .challenge = words.items[2] };

	login.authorizer.renew(&login.authorizer, NULL, &refusal, &err);
}
