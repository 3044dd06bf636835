/* What an xclbin says of the shell that it was built for. */
#pragma once

#include "runtime/base/file.h"

struct xclbin {
	const char *platform;	 /* may be empty */
	struct words interfaces; /* UUIDs, as uuid_normal gives them; none in an old file */
	const char *emulation;	 /* as XCL_EMULATION_MODE names it; NULL for a card */
};

int xclbin_read(int fd, struct xclbin *xclbin, struct error *err);

/* The board in a platform's or a shell's name, as u55c in xilinx_u55c_gen3x16; or NULL. */
const char *board_in(const char *name);

/* Lower case, without dashes. */
const char *uuid_normal(const char *text);
