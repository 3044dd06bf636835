#include "hooks/probe/xrt.h"

#include <errno.h>
#include <string.h>

enum { TO_DEVICE, FROM_DEVICE, BANKS_MAX = 64 };

static void *xrt;

/* XRT's C functions leave the reason in errno, and print it too. */
static void check(int status, const char *what)
{
	if (status)
		conclude(FAILED, "%s: %s", what, errno ? strerror(errno) : "XRT refuses");
}

static void *only_card(void)
{
	if (!(xrt = library_open("libxrt_coreutil.so.2", "")))
		conclude(NOT_RUN, "the image has no XRT, and the host has none that loads in it");

	IMPORT(xrt, void *, xrtDeviceOpen, (unsigned));
	void *card = xrtDeviceOpen(0);

	if (!card)
		conclude(FAILED, "XRT cannot open a card");
	if (xrtDeviceOpen(1))
		conclude(FAILED, "XRT sees more than one card");
	return card;
}

void xrt_sees(char **arguments)
{
	only_card();

	IMPORT(xrt, void *, xrtDeviceOpenByBDF, (const char *));

	if (!xrtDeviceOpenByBDF(arguments[0]))
		conclude(FAILED, "XRT sees another card than %s", arguments[0]);
	conclude(PASSED, "XRT sees %s alone", arguments[0]);
}

void xrt_copies(char **arguments)
{
	void *card = only_card(), *buffer = NULL;
	IMPORT(xrt, int, xrtDeviceLoadXclbinFile, (void *, const char *));
	IMPORT(xrt, void *, xrtBOAlloc, (void *, size_t, unsigned long long, unsigned));
	IMPORT(xrt, int, xrtBOWrite, (void *, const void *, size_t, size_t));
	IMPORT(xrt, int, xrtBORead, (void *, void *, size_t, size_t));
	IMPORT(xrt, int, xrtBOSync, (void *, int, size_t, size_t));

	if (!arguments[0])
		conclude(NOT_RUN,
			 "a card has memory only once an xclbin is loaded; name one with --xclbin");
	errno = 0;
	check(xrtDeviceLoadXclbinFile(card, arguments[0]), "load the xclbin");
	/* Only the banks that the xclbin uses can allocate a buffer. */
	for (unsigned bank = 0; bank < BANKS_MAX && !buffer; bank++)
		buffer = xrtBOAlloc(card, PATTERN_SIZE, 0, bank);
	if (!buffer)
		conclude(FAILED, "no memory bank of the card gives a buffer");
	check(xrtBOWrite(buffer, pattern_sent, PATTERN_SIZE, 0), "xrtBOWrite");
	check(xrtBOSync(buffer, TO_DEVICE, PATTERN_SIZE, 0), "copy to the card");
	/* Wipe the host's buffer, or the test would pass without any data coming from the card. */
	check(xrtBOWrite(buffer, pattern_received, PATTERN_SIZE, 0), "xrtBOWrite");
	check(xrtBOSync(buffer, FROM_DEVICE, PATTERN_SIZE, 0), "copy from the card");
	check(xrtBORead(buffer, pattern_received, PATTERN_SIZE, 0), "xrtBORead");
	pattern_compare();
}
