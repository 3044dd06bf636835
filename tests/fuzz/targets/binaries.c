/* An image's programs, its libraries, and its loader's cache. */
#include <errno.h>
#include <unistd.h>

#include "hooks/shared/shared_object.h"
#include "runtime/base/loader_cache.h"
#include "runtime/command/elf.h"
#include "tests/fuzz/harness.h"

void fuzz(struct bytes input)
{
	const char *name = input_file("file", input);
	int here = open(".", O_PATH | O_CLOEXEC);
	struct loader_cache cache = loader_cache_read(here, name);
	struct shared_object library = { 0 };
	const struct words added = words_of("/usr/lib/libcuda.so.1");
	struct error err;

	loader_cache_find(&cache, "libcuda.so.1");
	loader_cache_extend(&cache, &added);
	if (shared_object_read(here, name, &library))
		shared_object_note(here, name, ".note.test");
	elf_explain(name, ENOENT, &err);
}
