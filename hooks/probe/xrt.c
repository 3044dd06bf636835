/* The steps on the XRT that the job gets. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "hooks/probe/probe.h"

#define NO_BUFFER 0xffffffffU

enum { TO_DEVICE, FROM_DEVICE };

static void *xrt;

static void check(int status, const char *what)
{
	if (status < 0)
		conclude(FAILED, "%s: %s", what, strerror(-status));
}

static void *only_card(void)
{
	if (!(xrt = library_open("libxrt_core.so.2", "")))
		conclude(NOT_RUN, "the image has no XRT, and the host has none that loads in it");

	IMPORT(xrt, unsigned, xclProbe, (void));
	IMPORT(xrt, void *, xclOpen, (unsigned, const char *, int));
	unsigned count = xclProbe();
	void *card = count == 1 ? xclOpen(0, NULL, 0) : NULL;

	if (count != 1)
		conclude(FAILED, "XRT sees %u cards, and not one", count);
	if (!card)
		conclude(FAILED, "XRT cannot open the card");
	return card;
}

void xrt_sees(char **arguments)
{
	void *card = only_card();
	IMPORT(xrt, int, xclGetSysfsPath, (void *, const char *, const char *, char *, size_t));
	char path[256] = "";

	check(xclGetSysfsPath(card, "", "", path, sizeof path), "xclGetSysfsPath");
	if (!strstr(path, arguments[0]))
		conclude(FAILED, "XRT sees %s instead", path);
	conclude(PASSED, "XRT sees %s alone", arguments[0]);
}

static void load(void *card, const char *path)
{
	IMPORT(xrt, int, xclLoadXclBin, (void *, const void *));
	int fd = open(path, O_RDONLY);
	void *xclbin = mmap(NULL, (size_t)lseek(fd, 0, SEEK_END), PROT_READ, MAP_PRIVATE, fd, 0);

	check(xclbin == MAP_FAILED ? -errno : xclLoadXclBin(card, xclbin), "load the xclbin");
}

void xrt_copies(char **arguments)
{
	void *card = only_card();
	IMPORT(xrt, unsigned, xclAllocBO, (void *, size_t, int, unsigned));
	IMPORT(xrt, int, xclWriteBO, (void *, unsigned, const void *, size_t, size_t));
	IMPORT(xrt, int, xclReadBO, (void *, unsigned, void *, size_t, size_t));
	IMPORT(xrt, int, xclSyncBO, (void *, unsigned, int, size_t, size_t));
	unsigned buffer = NO_BUFFER;

	if (!arguments[0])
		conclude(NOT_RUN,
			 "a card has memory only once an xclbin is loaded; name one with --xclbin");
	load(card, arguments[0]);
	/* Only the banks that the xclbin uses can be had. */
	for (unsigned bank = 0; bank < 64 && buffer == NO_BUFFER; bank++)
		buffer = xclAllocBO(card, PATTERN_SIZE, 0, bank);
	if (buffer == NO_BUFFER)
		conclude(FAILED, "no memory bank of the card gives a buffer");
	check(xclWriteBO(card, buffer, pattern_sent, PATTERN_SIZE, 0), "xclWriteBO");
	check(xclSyncBO(card, buffer, TO_DEVICE, PATTERN_SIZE, 0), "copy to the card");
	/* Wipes the host's side, which would else be all that is read back. */
	check(xclWriteBO(card, buffer, pattern_received, PATTERN_SIZE, 0), "xclWriteBO");
	check(xclSyncBO(card, buffer, FROM_DEVICE, PATTERN_SIZE, 0), "copy from the card");
	check(xclReadBO(card, buffer, pattern_received, PATTERN_SIZE, 0), "xclReadBO");
	pattern_compare();
}
