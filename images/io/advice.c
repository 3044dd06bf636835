#include "images/io/advice.h"

#include <fcntl.h>
#include <sys/param.h>

#include "runtime/base/memory.h"

#define WINDOW (2 * MIB)
/* The kernel cuts a longer range to the device's read-ahead size, which is often this. */
#define STEP (128 * KIB)

void advise_ahead(int fd, uint64_t position, uint64_t end, uint64_t *advised)
{
	for (*advised = MAX(*advised, position); *advised < MIN(position + WINDOW, end);
	     *advised += STEP)
		posix_fadvise(fd, (off_t)*advised, (off_t)MIN(STEP, end - *advised),
			      POSIX_FADV_WILLNEED);
}
