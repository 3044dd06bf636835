/* The hook for nec.com/ve. An id is a slot's number, which stays the same in the job. */
#pragma once

#include "hooks/shared/protocol.h"

extern const struct verbs nec_verbs;
