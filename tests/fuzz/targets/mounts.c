/* The kernel's table of mounts, in which any user can choose names. */
#include <stdio.h>

#include "runtime/host/mount_table.h"
#include "tests/fuzz/harness.h"

__typeof__(fopen) __real_fopen, __wrap_fopen;

FILE *__wrap_fopen(const char *path, const char *mode)
{
	return __real_fopen(equal(path, "/proc/self/mountinfo") ? "table" : path, mode);
}

void fuzz(struct bytes input)
{
	input_file("table", input);
	mount_table_read("/", "*", &(struct mount_table){ 0 });
}
