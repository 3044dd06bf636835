#include "launcher/storage/fitness.h"

#include <linux/magic.h>
#include <stdint.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "runtime/base/memory.h"
#include "runtime/base/new_calls.h"

enum fitness storage_fitness(const char *path)
{
	static const uint32_t no_upper_layer[] = {
		NFS_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC, V9FS_MAGIC, FILE_SYSTEM_FUSE,
		0x0bd00bd0, /* Lustre */
		0x47504653, /* GPFS */
		0x19830326, /* BeeGFS */
		0x00c36400, /* Ceph */
		0xff534d42, /* CIFS */
		0xfe534d42, /* SMB2 */
	};
	struct statfs disk;

	if (!path || *path != '/' || statfs(path, &disk) < 0 || access(path, W_OK | X_OK) < 0)
		return UNFIT;
	array_each (magic, no_upper_layer)
		if ((uint32_t)disk.f_type == *magic)
			return HOLDS_NO_OVERLAY;
	return disk.f_type == TMPFS_MAGIC || disk.f_type == RAMFS_MAGIC ? IN_MEMORY : LOCAL_DISK;
}
