#include "images/index/platform.h"

#include <ctype.h>

#include "runtime/base/path.h"
#include "runtime/base/text.h"

#if defined(__x86_64__)
#define NATIVE "linux/amd64"
#define NATIVE_32_BIT "linux/386"
#elif defined(__aarch64__)
#define NATIVE "linux/arm64"
#define NATIVE_32_BIT "linux/arm"
#else
#error "berth runs on x86-64 and AArch64"
#endif

const char *platform_of_host(void)
{
	return NATIVE;
}

/* Drops a baseline variant, which means the same as no variant. */
static const char *without_baseline(const char *platform)
{
	return text_matches(platform, "*/arm64/v8 */amd64/v1") ? path_parent(platform) : platform;
}

int platform_parse(const char *text, const char **platform, struct error *err)
{
	static const struct {
		const char *spellings, *architecture;
	} aliases[] = { { "x86_64 x86-64", "amd64" },
			{ "aarch64", "arm64" },
			{ "i[36]86", "386" } };
	char *lower = format("%s%s", strchr(text, '/') ? "" : "linux/", text);

	for (char *c = lower; *c; c++)
		*c = (char)tolower((unsigned char)*c);

	struct words parts = text_split(lower, '/');

	if (parts.count > 3 || words_contain(&parts, ""))
		return fail(err, "'%s' is not a platform; write it like linux/arm64", text);
	array_each (alias, aliases)
		if (text_matches(parts.items[1], alias->spellings))
			parts.items[1] = alias->architecture;
	*platform = without_baseline(text_join(&parts, "/"));
	return 0;
}

bool platform_matches(const char *wanted, const char *offered)
{
	return path_below(offered, wanted) != NULL;
}

bool platform_runs_here(const char *platform)
{
	return !platform || platform_matches(NATIVE, platform) ||
	       platform_matches(NATIVE_32_BIT, platform);
}
