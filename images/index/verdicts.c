#include "images/index/verdicts.h"

#include "images/index/places.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/sharing.h"
#include "runtime/base/text.h"
#include "runtime/base/user_text.h"

#define KEY_FILE_MAX (64 * KIB)

enum { VERDICT_VERSION = 1 };

int key_file_read(const char *path, char **text, struct error *err)
{
	if (user_text_read(path, KEY_FILE_MAX, text, err) == 0)
		return 0;
	error_prepend(err, "key");
	return fail_advice(err, "name a key in PEM format");
}

/* The device is left out, because each NFS client gives the file system another number. */
const char *verdict_subject_of_file(const struct stat *status)
{
	struct stat anywhere = *status;

	anywhere.st_dev = 0;
	return format("file:%s", file_stamp(&anywhere));
}

/* It holds the key itself, so it stops counting when that key is no longer trusted. */
static const char *verdict_text(const char *subject, const char *key_path)
{
	struct error ignored;
	char *key;

	if (key_file_read(key_path, &key, &ignored) < 0)
		return NULL;
	return format("berth verdict %d\n%s\n%s\n", VERDICT_VERSION, subject, text_trimmed(key));
}

static const char *verdict_path(const char *place, const char *text)
{
	return format("%s/" VERDICTS "/%016jx", place, (uintmax_t)text_hash(text, 0));
}

static struct words verdict_places(const struct image_request *request)
{
	struct words places = words_of(path_join(request->cache, cache_part_name(CACHE_VERSION)));

	words_append(&places, &request->library);
	return places;
}

static bool is_stored(const char *place, const char *text)
{
	struct bytes found;

	return file_read(AT_FDCWD, verdict_path(place, text), 2 * KEY_FILE_MAX, &found) == 0 &&
	       equal(found.data, text);
}

const char *verdict_find(const struct image_request *request, const char *subject)
{
	const struct words *keys = &request->policy.trusted_keys;
	struct words places = verdict_places(request), texts = { 0 };

	list_each (key, keys)
		list_add(&texts, verdict_text(subject, *key));
	/* The cache is tried with every key before a file server is asked. */
	list_each (place, &places)
		list_each (text, &texts)
			if (*text && is_stored(*place, *text))
				return keys->items[text - texts.items];
	return NULL;
}

/* Readers compare the whole text, and every writer writes the same, so no rename is needed. */
static int store(const char *place, const char *text)
{
	const char *path = verdict_path(place, text);

	if (is_stored(place, text))
		return 0;
	if (!is_directory(AT_FDCWD, place) || share_directories(place, path_parent(path)) < 0)
		return -1;

	auto_close int fd = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);

	if (fd < 0 || write_all(fd, text, strlen(text)) < 0 ||
	    ftruncate(fd, (off_t)strlen(text)) < 0)
		return -1;
	share_like(place, path);
	return close(take_fd(&fd));
}

int verdict_remember(const struct image_request *request, const char *subject, const char *key_path)
{
	const char *text = verdict_text(subject, key_path);
	struct words places = verdict_places(request);

	if (!text)
		return -1;
	store(places.items[0], text);
	return request->library.count ? store(request->library.items[0], text) : 0;
}
