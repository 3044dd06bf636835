/* Reads from an xclbin which shell it was built for. */
#pragma once

#include "runtime/base/file.h"

struct xclbin {
	const char *platform;	 /* may be empty */
	struct words interfaces; /* UUIDs from uuid_normal(); none in an old file */
	const char *emulation;	 /* a value for XCL_EMULATION_MODE; NULL for a card */
};

int xclbin_read(int fd, struct xclbin *xclbin, struct error *err);

/* Returns the board in a platform's or a shell's name, as u55c in xilinx_u55c_gen3x16, or NULL. */
const char *board_in(const char *name);

/* Returns the UUID in lower case and without dashes. */
const char *uuid_normal(const char *text);
