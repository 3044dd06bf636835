/* Prints the PCI address of each of the simulated node's cards that the real XRT can open. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

int main(void)
{
	static const char *const addresses[] = { "0000:21:00.1", "0000:c1:00.1" };
	void *xrt = dlopen("libxrt_coreutil.so.2", RTLD_NOW | RTLD_GLOBAL);

	if (!xrt)
		return puts(dlerror());

	void *(*open_by_index)(unsigned) = dlsym(xrt, "xrtDeviceOpen");
	void *(*open_by_address)(const char *) = dlsym(xrt, "xrtDeviceOpenByBDF");
	FILE *output = fdopen(dup(STDOUT_FILENO), "w");
	int nowhere = open("/dev/null", O_WRONLY);

	if (!output || !open_by_index(0))
		return puts("no card can be opened");
	/* XRT prints a complaint for each card that it does not find. */
	dup2(nowhere, STDOUT_FILENO);
	dup2(nowhere, STDERR_FILENO);
	for (size_t i = 0; i < sizeof addresses / sizeof *addresses; i++)
		if (open_by_address(addresses[i]))
			fprintf(output, "%s\n", addresses[i]);
	return fclose(output);
}
