/*
 * Finds libraries on the host or in an image, as its loader would. Findings about an image go into
 * the answer's image_facts, from which a later request is answered without the image.
 */
#pragma once

#include "hooks/shared/shared_object.h"
#include "runtime/base/json.h"
#include "runtime/base/loader_cache.h"

#ifdef __aarch64__
#define MULTIARCH "aarch64-linux-gnu"
#else
#define MULTIARCH "x86_64-linux-gnu"
#endif

struct library {
	const char *name; /* the name that the loader looks up */
	/* The path in its system, with links resolved. NULL if the library was not found. */
	const char *path;
	struct shared_object object;
};

struct libraries LIST_OF(struct library);

struct system {
	const json_t *request; /* NULL for the host */
	json_t *facts;	       /* NULL if none are kept */
	struct words library_path;
	struct libraries looked_up;

	/* The root and the loader's cache are opened on first use. */
	bool has_root, has_cache;
	int root;
	struct loader_cache cache;
	int cache_errno;
};

struct system system_of_host(void);
struct system system_of_image(const json_t *request, json_t *answer);

struct library system_find(struct system *system, const char *name);
/* Reads the library at path. The result is named by its SONAME. */
struct library system_read(struct system *system, const char *path);
/* Returns the path that the system's ld.so.cache gives for name, or NULL. */
const char *system_cached_path(struct system *system, const char *name);
/* Returns path with its links resolved, or NULL if there is no such file. */
const char *system_resolve(struct system *system, const char *path);
struct words system_list(struct system *system, const char *directory);
/* Returns the text of a library's ELF note, or NULL. */
const char *system_note(struct system *system, const char *path, const char *section_name);

const struct library *libraries_find(const struct libraries *libraries, const char *name);
