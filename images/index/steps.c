/* An entry is the result, a NUL and the whole key, so one that was cut off matches no key. */
#include "images/index/steps.h"

#include <sys/file.h>

#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

#define ENTRY_MAX (64 * MIB)

const char *steps_place(const struct cache *cache)
{
	return path_join(cache->path, CACHE_STEPS);
}

bool steps_hold_part(const char *place, const char *name)
{
	static struct words held;

	if (words_contain(&held, name))
		return true;

	const char *path = library_part_path(place, name);
	auto_close int fd = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	/* A link leads to a library, from which nothing is evicted. */
	if (fd < 0)
		return errno == ELOOP && stat(path, &status) == 0;
	if (flock(fd, LOCK_SH) < 0 || fstat(fd, &status) < 0 || !status.st_nlink)
		return false;
	futimens(take_fd(&fd), NULL); /* records the last use */
	list_add(&held, name);
	return true;
}

bool steps_hold_parts(const char *place, const json_t *result)
{
	struct words parts = json_words_at(result, "parts");

	list_each (name, &parts)
		if (!steps_hold_part(place, *name))
			return false;
	return parts.count;
}

static const char *entry_path(const char *place, const char *key)
{
	return format("%s/" STEP_KEYS "/%016jx", place, (uintmax_t)text_hash(key, 0));
}

json_t *steps_find(const char *place, const char *key)
{
	const char *path = entry_path(place, key);
	struct bytes entry;
	struct error ignored;

	if (file_read(AT_FDCWD, path, ENTRY_MAX, &entry) < 0 ||
	    entry.size != strlen(entry.data) + 1 + strlen(key) ||
	    !equal(entry.data + strlen(entry.data) + 1, key))
		return NULL;

	json_t *result = json_parse_text(entry.data, &ignored);

	if (!steps_hold_parts(place, result))
		return NULL;
	utimensat(AT_FDCWD, path, NULL, 0);
	return result;
}

void steps_add(const char *place, const char *key, const json_t *result)
{
	const char *path = entry_path(place, key), *text = json_format(result);
	char *temporary = format("%s.XXXXXX", path);
	auto_close int fd = make_directories(AT_FDCWD, path_parent(path), 0700) < 0
				    ? -1
				    : mkostemp(temporary, O_CLOEXEC);

	if (fd >= 0 && (write_all(fd, text, strlen(text) + 1) < 0 ||
			write_all(fd, key, strlen(key)) < 0 || rename(temporary, path) < 0))
		unlink(temporary);
}
