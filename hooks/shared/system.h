/*
 * The host or an image, as its loader would search it. What is found out about an image goes into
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
	const char *name; /* as the loader is asked for it */
	const char *path; /* in its system, free of links; NULL if it was not found */
	struct shared_object object;
};

struct libraries LIST_OF(struct library);

struct system {
	const json_t *request; /* NULL for the host */
	json_t *facts;	       /* NULL if none are kept */
	struct words library_path;
	struct libraries looked_up;

	bool has_root, has_cache; /* each is opened when it is first needed */
	int root;
	struct loader_cache cache;
	int cache_errno;
};

struct system system_of_host(void);
struct system system_of_image(const json_t *request, json_t *answer);

struct library system_find(struct system *system, const char *name);
/* Its name is its SONAME. */
struct library system_read(struct system *system, const char *path);
/* The path that its ld.so.cache gives, or NULL. */
const char *system_cached_path(struct system *system, const char *name);
/* Free of links; NULL if there is no such file. */
const char *system_resolve(struct system *system, const char *path);
struct words system_list(struct system *system, const char *directory);
/* The text of a library's note; or NULL. */
const char *system_note(struct system *system, const char *path, const char *section_name);

const struct library *libraries_find(const struct libraries *libraries, const char *name);
