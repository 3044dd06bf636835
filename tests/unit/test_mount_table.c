/* Unit tests for reading the mount table. */
#include <sys/mount.h>

#include "tests/unit/unit.h"

#include "runtime/base/text.h"
#include "runtime/host/mount_table.h"

static const char mountinfo[] =
	"20 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n"
	"21 20 0:30 /a\\134b /data/my\\040set ro,nosuid,nodev master:2 - nfs4 host:/x\\040y "
	"rw,hard\n"
	"22 20 0:31 / /data/unnamed rw,noexec - tmpfs  rw,size=4k\n"
	"23 this line is malformed\n"
	"24 20 0:32 / /database rw - cgroup cgroup rw,cpuacct,name=memory\n";

static struct mount_table mounts_of(const char *top, const char *types)
{
	struct mount_table mounts = { 0 };

	assert_int_equal(mount_table_parse(mountinfo, top, types, &mounts), 0);
	return mounts;
}

TEST(mounts_are_selected_by_place_and_type)
{
	static const struct {
		const char *top, *types;
		size_t count;
	} cases[] = {
		{ "/", "*", 4 },   { "/data", "*", 2 },	 { "/", "lustre nfs*", 1 },
		{ "/", "nfs", 0 }, { "/", "autofs", 0 }, { "/", "?mpfs", 1 },
	};

	array_each (row, cases)
		CHECK(mounts_of(row->top, row->types).count == row->count, "%s below %s",
		      row->types, row->top);
}

TEST(escapes_and_flags_are_decoded)
{
	const struct mounted *mount = mounts_of("/", "nfs4").items;

	assert_string_equal(mount->point, "/data/my set");
	assert_string_equal(mount->root, "/a\\b");
	assert_string_equal(mount->source, "host:/x y");
	assert_int_equal(mount->flags & (MS_NOSUID | MS_NODEV | MS_NOEXEC), MS_NOSUID | MS_NODEV);
}

TEST(a_mount_without_a_source_is_listed)
{
	const struct mounted *mount = mounts_of("/", "tmpfs").items;

	assert_string_equal(mount->point, "/data/unnamed");
	assert_true(mount->flags & MS_NOEXEC);
	assert_true(mount_has_option(mount, "size"));
}

TEST(an_option_matches_only_by_its_whole_name)
{
	const struct mounted *mount = mounts_of("/", "cgroup").items;

	assert_true(mount_has_option(mount, "cpuacct"));
	assert_false(mount_has_option(mount, "cpu"));
	assert_false(mount_has_option(mount, "memory"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(mounts_are_selected_by_place_and_type),
		cmocka_unit_test(escapes_and_flags_are_decoded),
		cmocka_unit_test(a_mount_without_a_source_is_listed),
		cmocka_unit_test(an_option_matches_only_by_its_whole_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
