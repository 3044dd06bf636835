/* Reads which names and symbol versions an untrusted ELF library offers and needs. */
#pragma once

#include "runtime/base/file.h"

struct version_need {
	const char *library, *version;
};

/* The strings are permanent. */
struct shared_object {
	const char *soname; /* or NULL */
	struct words needed, versions;
	struct LIST_OF(struct version_need) version_needs;
};

/* Returns false unless path, inside root, is a readable library for this machine. */
bool shared_object_read(int root, const char *path, struct shared_object *object);
/* Returns the text of the note in the section of this name, or NULL if there is none. */
const char *shared_object_note(int root, const char *path, const char *section_name);
