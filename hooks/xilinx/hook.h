/* The hook for xilinx.com/fpga. A job gets a card's user function, not its management function. */
#pragma once

#include "hooks/shared/protocol.h"

extern const struct verbs xilinx_verbs;
