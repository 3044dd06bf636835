#include "hooks/shared/system.h"

#include <stdlib.h>

#include "hooks/shared/protocol.h"
#include "runtime/base/path.h"
#include "runtime/base/root.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

static const char *const built_in_directories[] = {
	"/lib/" MULTIARCH, "/usr/lib/" MULTIARCH, "/lib64", "/usr/lib64", "/lib", "/usr/lib"
};

struct system system_of_host(void)
{
	const char *path = getenv("LD_LIBRARY_PATH");

	return (struct system){ .library_path = text_split(path ? path : "", ':') };
}

struct system system_of_image(const json_t *request, json_t *answer)
{
	const char *path = json_text_at(request, "library_path");
	json_t *facts = json_object_get(request, "image_facts");

	json_object_set(answer, "image_facts", facts);
	return (struct system){ request, facts, .library_path = text_split(path ? path : "", ':') };
}

static int root_of(struct system *system)
{
	if (!system->has_root)
		system->root = system->request ? request_image(system->request)
					       : open("/", O_PATH | O_CLOEXEC);
	system->has_root = true;
	errno = 0;
	return system->root;
}

static const json_t *find_fact(const struct system *system, const char *kind, const char *subject)
{
	return system->facts ? json_object_get(system->facts, format("%s %s", kind, subject))
			     : NULL;
}

/* A failed read may work later, so errno must show that the file was read or is absent. */
static const json_t *store_fact(struct system *system, const char *kind, const char *subject,
				json_t *fact)
{
	if (system->facts && (!errno || errno == ENOENT || errno == ENOTDIR || errno == EINVAL))
		json_object_set(system->facts, format("%s %s", kind, subject), fact);
	return json_permanent(fact);
}

/*
 * Version needs are left out: only an image's libraries are stored, and only the needs of the
 * host's libraries are checked.
 */
static json_t *library_to_json(const struct library *library)
{
	return !library->path
		       ? json_null()
		       : json_pack("{so so so}", "path", json_from_text(library->path), "name",
				   json_from_text(library->name), "versions",
				   json_from_text(text_join(&library->object.versions, "\n")));
}

static struct library library_from_json(const json_t *fact)
{
	const char *versions = json_text_at(fact, "versions");

	return (struct library){ json_text_at(fact, "name"), json_text_at(fact, "path"),
				 .object.versions = versions ? text_split(versions, '\n')
							     : (struct words){ 0 } };
}

struct library system_read(struct system *system, const char *path)
{
	struct library library = { 0 };

	if (!path || *path != '/')
		return library;
	if (find_fact(system, "library", path))
		return library_from_json(find_fact(system, "library", path));
	if (shared_object_read(root_of(system), path, &library.object)) {
		const char *soname = library.object.soname;

		library.path = root_resolve(system->root, path);
		library.name = soname && *soname && !strchr(soname, '/') ? soname : path_name(path);
	}
	if (system->facts)
		store_fact(system, "library", path, library_to_json(&library));
	return library;
}

const char *system_cached_path(struct system *system, const char *name)
{
	if (find_fact(system, "cached", name))
		return json_string_value(find_fact(system, "cached", name));
	if (!system->has_cache) {
		system->cache = loader_cache_read(root_of(system), LOADER_CACHE);
		system->cache_errno = errno;
	}
	system->has_cache = true;

	const char *path = loader_cache_find(&system->cache, name);

	errno = system->cache_errno;
	if (system->facts)
		store_fact(system, "cached", name, json_from_text(path));
	return path;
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
		library = system_read(system, system_cached_path(system, name));
	array_each (directory, built_in_directories)
		if (!library.path)
			library = system_read(system, path_join(*directory, name));
	library.name = name;
	list_add(&system->looked_up, library);
	return library;
}

const char *system_resolve(struct system *system, const char *path)
{
	const json_t *fact = find_fact(system, "resolved", path);
	struct stat status;

	if (!fact)
		fact = store_fact(system, "resolved", path,
				  json_from_text(root_stat(root_of(system), path, &status) < 0
							 ? NULL
							 : root_resolve(system->root, path)));
	return json_string_value(fact);
}

struct words system_list(struct system *system, const char *directory)
{
	const json_t *fact = find_fact(system, "listed", directory);

	if (!fact) {
		auto_close int listing = root_open(root_of(system), directory, O_LIST);
		struct words names = { 0 };

		if (listing >= 0)
			directory_names(listing, ".", &names);
		fact = store_fact(system, "listed", directory,
				  json_pack("{so}", "names", json_from_words(&names)));
	}
	return json_words_at(fact, "names");
}

const char *system_note(struct system *system, const char *path, const char *section_name)
{
	const json_t *fact = find_fact(system, section_name, path);

	if (!fact)
		fact = store_fact(
			system, section_name, path,
			json_from_text(shared_object_note(root_of(system), path, section_name)));
	return json_string_value(fact);
}

const struct library *libraries_find(const struct libraries *libraries, const char *name)
{
	list_each (library, libraries)
		if (equal(library->name, name))
			return library;
	return NULL;
}
