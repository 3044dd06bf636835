/*
 * The hook for rdma/hca. It injects only device nodes, because libibverbs and its providers must
 * come from one build.
 */
#pragma once

#include "hooks/shared/protocol.h"

extern const struct verbs rdma_verbs;
