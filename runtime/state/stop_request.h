/* berth stop sends a queued SIGTERM whose value carries the grace time. */
#pragma once

#include <signal.h>

union sigval stop_request_encode(double grace_seconds);
/* Returns HUGE_VAL if the signal is not a stop request. */
double stop_request_grace_seconds(const siginfo_t *info);
