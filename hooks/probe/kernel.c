#include "hooks/probe/kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static int open_node(const char *path)
{
	int fd = open(path, O_RDWR | O_NONBLOCK | O_NOCTTY);

	if (fd < 0)
		conclude(FAILED, "open %s: %s", path, strerror(errno));
	return fd;
}

static void query_driver(const char *path, unsigned long request, void *answer)
{
	if (ioctl(open_node(path), request, answer) < 0)
		conclude(FAILED, "the driver of %s does not answer: %s", path, strerror(errno));
}

void nodes_present(char **arguments)
{
	for (char **path = arguments; *path; path++)
		if (access(*path, F_OK) < 0)
			conclude(FAILED, "%s is not in the container", *path);
	conclude(PASSED, "%s%s", arguments[0], arguments[1] ? " and the others" : "");
}

void nodes_open(char **arguments)
{
	for (char **path = arguments; *path; path++)
		open_node(*path);
	conclude(PASSED, "for reading and writing");
}

void nodes_absent(char **arguments)
{
	size_t count = 0;

	for (; arguments[count]; count++)
		if (access(arguments[count], F_OK) == 0)
			conclude(FAILED, "%s is in the container too", arguments[count]);
	conclude(PASSED, "none of the %zu nodes of other cards and of management is there", count);
}

/* The arguments are PATTERN and START. Passes if a file that matches PATTERN starts with START. */
void attribute_reads(char **arguments)
{
	char text[128] = "";
	glob_t found;

	if (glob(arguments[0], 0, NULL, &found) != 0)
		conclude(FAILED, "there is no %s", arguments[0]);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		ssize_t size = read(open(found.gl_pathv[i], O_RDONLY), text, sizeof text - 1);

		text[size > 0 ? size : 0] = 0;
		text[strcspn(text, "\n")] = 0;
		if (strncmp(text, arguments[1], strlen(arguments[1])) == 0)
			conclude(PASSED, "%s is %s", found.gl_pathv[i], text);
	}
	conclude(FAILED, "%s is %s", arguments[0], text);
}

static void check_drm_driver(const char *path, const char *wanted)
{
	char name[64] = "";
	struct {
		int major, minor, patch;
		struct {
			size_t size;
			char *text;
		} name, date, description;
	} version = { .name = { sizeof name - 1, name } };

	query_driver(path, _IOWR('d', 0x00, version), &version);
	if (strcmp(name, wanted) != 0)
		conclude(FAILED, "%s belongs to the driver '%s', and not to %s", path, name,
			 wanted);
}

void drm_answers(char **arguments)
{
	check_drm_driver(arguments[0], arguments[1]);
	conclude(PASSED, "%s", arguments[1]);
}

void kfd_answers(char **arguments)
{
	uint32_t version[2];

	check_drm_driver(arguments[0], "amdgpu");
	query_driver("/dev/kfd", _IOR('K', 0x01, version), version);
	conclude(PASSED, "amdgpu, with KFD %u.%u", version[0], version[1]);
}

/* Drivers before 530 accept this query, and leave the text empty. */
void nvidia_answers(char **arguments)
{
	struct {
		uint32_t command, reply;
		char text[64];
	} version = { .command = '2' };

	(void)arguments;
	query_driver("/dev/nvidiactl", _IOWR('F', 210, version), &version);
	conclude(PASSED, "nvidia %.64s", version.text);
}
