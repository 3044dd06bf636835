#include "runtime/state/stop_request.h"

#include <math.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

/* The tag goes in the upper half of the signal's value, which kill -q cannot set. */
#define TAG 0x53544f50U

union sigval stop_request_encode(double grace_seconds)
{
	uint64_t milliseconds = (uint64_t)MIN(grace_seconds * 1000, UINT32_MAX);
	uint64_t bits = (uint64_t)TAG << 32 | milliseconds;
	union sigval value;

	_Static_assert(sizeof value == sizeof bits, "a signal's value has 64 bits");
	memcpy(&value, &bits, sizeof value);
	return value;
}

double stop_request_grace_seconds(const siginfo_t *info)
{
	uint64_t bits = (uintptr_t)info->si_value.sival_ptr;

	if (info->si_signo != SIGTERM || info->si_code != SI_QUEUE || bits >> 32 != TAG)
		return HUGE_VAL;
	return (uint32_t)bits / 1e3;
}
