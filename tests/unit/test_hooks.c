/* Run it in an empty directory. */
#include "tests/unit/unit.h"

#include <elf.h>

#include "hooks/shared/shared_object.h"
#include "runtime/base/file.h"
#include "runtime/base/scope.h"
#include "runtime/base/words.h"

TEST(a_library_that_declares_millions_of_sections_is_not_read)
{
	enum { SECTIONS = 2000000 };
	auto_close int here = open(".", O_PATH | O_CLOEXEC);
	struct shared_object object;
	struct bytes elf;

	assert_int_equal(file_read(AT_FDCWD, "/proc/self/exe", GIB, &elf), 0);
	assert_int_equal(file_write(here, "plain", elf.data, elf.size, 0600), 0);
	assert_true(shared_object_read(here, "/plain", &object));
	assert_true(words_contain(&object.needed, "libc.so.6"));

	Elf64_Ehdr *header = (void *)elf.data;
	Elf64_Shdr *first = (void *)(elf.data + header->e_shoff);

	header->e_shnum = 0;
	first->sh_size = SECTIONS;
	assert_int_equal(file_write(here, "sparse", elf.data, elf.size, 0600), 0);
	assert_int_equal(truncate("sparse", (off_t)(header->e_shoff + SECTIONS * sizeof *first)),
			 0);
	assert_false(shared_object_read(here, "/sparse", &object));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_library_that_declares_millions_of_sections_is_not_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
