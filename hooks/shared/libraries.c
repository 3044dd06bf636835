#include "hooks/shared/libraries.h"

#include "hooks/shared/protocol.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

const char *library_missing(const struct library *library, const struct libraries *injected,
			    struct system *image)
{
	list_each (name, &library->object.needed)
		if (!libraries_find(injected, *name) && !system_find(image, *name).path)
			return format("%s needs %s, which the image lacks", library->name, *name);
	return NULL;
}

const char *library_too_old(const struct library *library, const struct libraries *injected,
			    struct system *image)
{
	list_each (need, &library->object.version_needs) {
		if (libraries_find(injected, need->library))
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

void library_inject(const struct library *library, const char *directory, json_t *answer)
{
	const char *file = path_name(library->path), *named = path_join(directory, library->name);

	edit_bind(answer, library->path, path_join(directory, file), "ro");
	if (!equal(file, library->name))
		edit_link(answer, named, file);
	edit_add(answer, "libraries", json_from_text(named));
}
