/* What an ELF library offers and needs. The file may be a stranger's. */
#pragma once

#include "runtime/base/file.h"

struct version_need {
	const char *library, *version;
};

struct shared_object {
	const char *soname; /* or NULL */
	struct words needed, versions;
	struct LIST_OF(struct version_need) version_needs;
	struct bytes file; /* mapped until the program ends */
};

/* False unless path, inside root, is a library for this machine. */
bool shared_object_read(int root, const char *path, struct shared_object *object);
/* The contents of the note in the section of this name; empty if there is none. */
struct bytes shared_object_note(const struct shared_object *object, const char *section_name);
