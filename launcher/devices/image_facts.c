#include "launcher/devices/image_facts.h"

#include "runtime/base/private.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

#define DIRECTORY "image-facts"
#define FACTS_MAX (256 * KIB)

/* Images are hashed onto a fixed number of files, so that no file ever has to be removed. */
enum { SLOTS = 256 };

static const char *key_for(int image, const struct hook *hook)
{
	struct stat file, program;

	if (fstat(image, &file) < 0 || stat(hook->program, &program) < 0)
		return NULL;
	return format("%s %s", file_stamp(&file), file_stamp(&program));
}

static const char *slot_for(const char *key)
{
	return format(DIRECTORY "/%u", (unsigned)(text_hash(key, 0) % SLOTS));
}

/* The hash also detects a file that two jobs wrote at once. */
static const char *heading_for(const char *key, const char *text)
{
	return format("%s %jx\n", key, (uintmax_t)text_hash(text, 0));
}

json_t *image_facts_read(const char *cache, int image, const struct hook *hook)
{
	const char *key = key_for(image, hook);
	struct error ignored;
	auto_close int directory = private_directory_open(cache, &ignored);
	struct bytes file;

	if (!key || file_read(directory, slot_for(key), FACTS_MAX, &file) < 0)
		return NULL;

	const char *newline = strchr(file.data, '\n');

	return newline && after(file.data, heading_for(key, newline + 1))
		       ? json_permanent(json_loads(newline + 1, 0, NULL))
		       : NULL;
}

void image_facts_write(const char *cache, int image, const struct hook *hook, const json_t *facts)
{
	const char *key = key_for(image, hook);
	auto_free char *text = json_is_object(facts) ? json_dumps(facts, JSON_COMPACT) : NULL;
	struct error ignored;

	if (!key || !text || strlen(text) > FACTS_MAX)
		return;

	auto_close int directory = private_directory_open(cache, &ignored);
	const char *file = format("%s%s", heading_for(key, text), text);

	mkdirat(directory, DIRECTORY, 0700);
	file_write(directory, slot_for(key), file, strlen(file), 0600);
}
