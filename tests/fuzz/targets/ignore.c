/* A .dockerignore file, and then paths. */
#include "images/build/ignore.h"
#include "runtime/base/path.h"
#include "tests/fuzz/harness.h"

void fuzz(struct bytes input)
{
	struct words words = input_words(input);
	struct ignore_rules rules;
	struct error err;

	if (ignore_parse(words.items[0], &rules, &err) < 0)
		return;
	for (size_t i = 1; i < words.count; i++) {
		const char *path = path_normal("/", words.items[i]) + 1,
			   *parent = path_parent(path);

		/* A directory that is skipped must hold nothing that is included. */
		if (!ignore_excludes(&rules, path) && strchr(path, '/') &&
		    ignore_excludes(&rules, parent))
			assert(ignore_may_include_below(&rules, parent));
	}
}
