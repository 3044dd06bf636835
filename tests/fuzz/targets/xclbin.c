/* An xclbin, with the device tree in it. */
#include "hooks/xilinx/xclbin.h"
#include "tests/fuzz/harness.h"

void fuzz(struct bytes input)
{
	struct xclbin xclbin;
	struct error err;

	xclbin_read(open(input_file("file", input), O_RDONLY | O_CLOEXEC), &xclbin, &err);
}
