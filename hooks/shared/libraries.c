#include "hooks/shared/libraries.h"

#include <stdlib.h>

#include "hooks/shared/protocol.h"
#include "runtime/base/path.h"
#include "runtime/base/root.h"
#include "runtime/base/text.h"

static const char *const built_in_directories[] = {
	"/lib/" MULTIARCH, "/usr/lib/" MULTIARCH, "/lib64", "/usr/lib64", "/lib", "/usr/lib"
};

static struct system system_at(int root, const char *library_path)
{
	return (struct system){ root, text_split(library_path ? library_path : "", ':'),
				.cache = loader_cache_read(root, LOADER_CACHE) };
}

struct system system_of_host(void)
{
	return system_at(open("/", O_PATH | O_CLOEXEC), getenv("LD_LIBRARY_PATH"));
}

struct system system_of_image(const json_t *request)
{
	return system_at(request_image(request), json_text_at(request, "library_path"));
}

struct library system_read(const struct system *system, const char *path)
{
	struct library library = { 0 };

	if (path && *path == '/' && shared_object_read(system->root, path, &library.object)) {
		const char *soname = library.object.soname;

		library.path = root_resolve(system->root, path);
		library.name = soname && *soname && !strchr(soname, '/') ? soname : path_name(path);
	}
	return library;
}

struct library system_find(struct system *system, const char *name)
{
	const struct library *known = libraries_find(&system->looked_up, name);
	struct library library = { 0 };

	if (known)
		return *known;
	list_each (directory, &system->library_path)
		if (!library.path && **directory)
			library = system_read(system, path_join(*directory, name));
	if (!library.path)
		library = system_read(system, loader_cache_find(&system->cache, name));
	array_each (directory, built_in_directories)
		if (!library.path)
			library = system_read(system, path_join(*directory, name));
	library.name = name;
	list_add(&system->looked_up, library);
	return library;
}

const struct library *libraries_find(const struct libraries *libraries, const char *name)
{
	list_each (library, libraries)
		if (equal(library->name, name))
			return library;
	return NULL;
}

const char *library_missing(const struct library *library, const struct libraries *lent,
			    struct system *image)
{
	list_each (name, &library->object.needed)
		if (!libraries_find(lent, *name) && !system_find(image, *name).path)
			return format("%s needs %s, which the image lacks", library->name, *name);
	return NULL;
}

const char *library_too_old(const struct library *library, const struct libraries *lent,
			    struct system *image)
{
	list_each (need, &library->object.version_needs) {
		if (libraries_find(lent, need->library))
			continue;

		struct library found = system_find(image, need->library);

		/* The loader accepts a library that has no versions at all. */
		if (found.path && found.object.versions.count &&
		    !words_contain(&found.object.versions, need->version))
			return format("%s needs %s, and the image's %s is older", library->name,
				      need->version, need->library);
	}
	return NULL;
}

void library_lend(const struct library *library, const char *directory, json_t *answer)
{
	const char *file = path_name(library->path), *named = path_join(directory, library->name);

	edit_bind(answer, library->path, path_join(directory, file), "ro");
	if (!equal(file, library->name))
		edit_link(answer, named, file);
	edit_add(answer, "libraries", json_from_text(named));
}
