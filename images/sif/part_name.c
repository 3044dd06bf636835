#include "images/sif/part_name.h"

#include "images/index/digest_hex.h"
#include "images/io/digest.h"
#include "images/sif/file_digest.h"
#include "images/sif/write.h"
#include "runtime/base/text.h"

/* A signature changes the file and not its checksum, so only a checksum at the end names a file. */
static const char *final_checksum(int fd, const struct sif *sif)
{
	struct stat status;

	return fstat(fd, &status) == 0 &&
			       (uint64_t)status.st_size == sif->checksum_offset + PART_NAME_LENGTH
		       ? sif_recorded_checksum(fd, sif)
		       : NULL;
}

int part_name(int fd, const char *file_digest, const char **name, struct error *err)
{
	struct sif sif;

	if (sif_read(fd, &sif, err) < 0)
		return -1;
	if ((*name = final_checksum(fd, &sif)))
		return 0;
	if (digest_of_file(fd, name, err) < 0)
		return -1;
	if (file_digest && !equal(*name, file_digest) && sif_check_digest(fd, file_digest, err) < 0)
		return fail(err, "it is corrupt: its SHA-256 differs; pull it again");
	*name = digest_hex(*name);
	return 0;
}

int part_check(int fd, const char *name, struct error *err)
{
	struct sif sif;

	if (sif_read(fd, &sif, err) < 0)
		return -1;

	/* The file may have been signed since it was named. */
	const char *checksum = sif_recorded_checksum(fd, &sif);

	return checksum && equal(checksum, name)
		       ? sif_check(fd, &sif, err)
		       : sif_check_digest(fd, format("sha256:%s", name), err);
}

int part_check_file(const char *path, const char *name, struct error *err)
{
	auto_close int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	return fd < 0 ? fail_errno(err, "open it") : part_check(fd, name, err);
}
