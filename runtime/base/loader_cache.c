#include "runtime/base/loader_cache.h"

#include <ctype.h>
#include <stdlib.h>

#include "runtime/base/path.h"
#include "runtime/base/root.h"
#include "runtime/base/text.h"

#define MAGIC "glibc-ld.so.cache1.1"
/* Before glibc 2.32 a table in libc5's format comes first. */
#define OLD_MAGIC "ld.so-1.7.0"
#define CACHE_MAX (16 * MIB)

#ifdef __aarch64__
#define OUR_ABI 0x0a03
#else
#define OUR_ABI 0x0303
#endif

enum { OLD_COUNT_AT = 12, OLD_HEADER_SIZE = 16, OLD_ENTRY_SIZE = 12, STRING_MAX = 4096 };

struct header {
	char magic[sizeof MAGIC - 1];
	uint32_t count, strings_size, flags, extensions, unused[3];
};

/* name and path are offsets from the start of the header. */
struct entry {
	uint32_t flags, name, path, unused;
	uint64_t hardware;
};

struct cached_library {
	const char *name, *path;
	uint32_t flags; /* the library's ABI */
};

struct cached_libraries LIST_OF(struct cached_library);

static struct bytes without_old_table(struct bytes file)
{
	uint32_t count;

	if (file.size < OLD_HEADER_SIZE || !after(file.data, OLD_MAGIC))
		return file;
	memcpy(&count, file.data + OLD_COUNT_AT, sizeof count);

	uint64_t start = (OLD_HEADER_SIZE + (uint64_t)count * OLD_ENTRY_SIZE + 7) & ~7ULL;

	return start < file.size ? (struct bytes){ file.data + start, file.size - start } : file;
}

static bool has_string_at(const struct bytes *file, uint32_t offset)
{
	return offset < file->size && strnlen(file->data + offset, STRING_MAX) < STRING_MAX;
}

struct loader_cache loader_cache_read(int root, const char *path)
{
	struct loader_cache cache = { 0 };
	struct header header;
	struct bytes file;

	if (root_read(root, path, CACHE_MAX, &file) < 0)
		return cache;
	file = without_old_table(file);
	if (file.size < sizeof header || memcmp(file.data, MAGIC, sizeof header.magic) != 0)
		return cache;
	memcpy(&header, file.data, sizeof header);
	if (header.count > (file.size - sizeof header) / sizeof(struct entry))
		return cache;
	return (struct loader_cache){ file, header.count };
}

/* Skips variants for particular CPUs, because each has a generic entry as well. */
static bool library_at(const struct loader_cache *cache, size_t index,
		       struct cached_library *library)
{
	const struct bytes *file = &cache->table;
	struct entry entry;

	memcpy(&entry, file->data + sizeof(struct header) + index * sizeof entry, sizeof entry);
	if (entry.hardware || !has_string_at(file, entry.name) || !has_string_at(file, entry.path))
		return false;
	*library = (struct cached_library){ file->data + entry.name, file->data + entry.path,
					    entry.flags };
	return true;
}

const char *loader_cache_find(const struct loader_cache *cache, const char *name)
{
	struct cached_library library;

	for (size_t i = 0; i < cache->count; i++)
		if (library_at(cache, i, &library) && library.flags == OUR_ABI &&
		    equal(library.name, name))
			return library.path;
	return NULL;
}

/* Compares names as the loader does: runs of digits compare as numbers. */
static int compare_names(const char *left, const char *right)
{
	while (*left && *right) {
		bool left_digit = isdigit((unsigned char)*left),
		     right_digit = isdigit((unsigned char)*right);

		if (left_digit != right_digit)
			return left_digit ? 1 : -1;
		if (left_digit) {
			unsigned long a = strtoul(left, (char **)&left, 10),
				      b = strtoul(right, (char **)&right, 10);

			if (a != b)
				return a < b ? -1 : 1;
		} else if (*left++ != *right++) {
			return left[-1] - right[-1];
		}
	}
	return *left - *right;
}

/* The table is in descending order. Among equal names the loader takes the first suitable entry. */
static void put(struct cached_libraries *cache, const char *name, const char *path)
{
	const struct cached_library library = { name, path, OUR_ABI };
	size_t at = 0, end = cache->count;

	while (at < end) {
		size_t middle = (at + end) / 2;

		if (compare_names(cache->items[middle].name, name) > 0)
			at = middle + 1;
		else
			end = middle;
	}
	list_add(cache, library);
	memmove(&cache->items[at + 1], &cache->items[at], (cache->count - 1 - at) * sizeof library);
	cache->items[at] = library;
}

static uint32_t add_string(struct bytes *file, const char *text)
{
	size_t offset = file->size;

	file->size = (size_t)(stpcpy(file->data + offset, text) + 1 - file->data);
	return (uint32_t)offset;
}

static struct bytes as_file(const struct cached_libraries *cache)
{
	struct header header = { .count = (uint32_t)cache->count };
	struct bytes file = { .size = sizeof header + cache->count * sizeof(struct entry) };

	list_each (library, cache)
		header.strings_size +=
			(uint32_t)(strlen(library->name) + strlen(library->path) + 2);
	memcpy(header.magic, MAGIC, sizeof header.magic);
	file.data = memcpy(allocate_permanent(file.size + header.strings_size + 1), &header,
			   sizeof header);

	char *next = file.data + sizeof header;

	list_each (library, cache) {
		struct entry entry = { .flags = library->flags };

		entry.name = add_string(&file, library->name);
		entry.path = add_string(&file, library->path);
		next = mempcpy(next, &entry, sizeof entry);
	}
	return file;
}

struct bytes loader_cache_extend(const struct loader_cache *cache, const struct words *paths)
{
	struct cached_libraries libraries = { 0 };
	struct cached_library library;
	size_t text_size = 0;

	for (size_t i = 0; i < cache->count && text_size < CACHE_MAX; i++) {
		if (!library_at(cache, i, &library))
			continue;
		list_add(&libraries, library);
		text_size += strlen(library.name) + strlen(library.path);
	}
	/* Insert in reverse order, so that the first path with a given name wins. */
	for (size_t i = paths->count; i-- > 0;)
		put(&libraries, path_name(paths->items[i]), paths->items[i]);
	return as_file(&libraries);
}
