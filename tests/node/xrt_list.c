/* Prints the PCI address of each card that the real XRT finds and can open. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(void)
{
	void *xrt = dlopen("libxrt_core.so.2", RTLD_NOW | RTLD_GLOBAL);

	if (!xrt)
		return puts(dlerror());

	unsigned (*count)(void) = dlsym(xrt, "xclProbe");
	void *(*open_card)(unsigned, const char *, int) = dlsym(xrt, "xclOpen");
	int (*path_of)(void *, const char *, const char *, char *, size_t) =
		dlsym(xrt, "xclGetSysfsPath");

	for (unsigned i = 0; i < count(); i++) {
		void *card = open_card(i, NULL, 0);
		char path[256];

		if (!card || path_of(card, "", "", path, sizeof path))
			return puts("a card cannot be opened");
		printf("%.12s\n", path + strlen("/sys/bus/pci/devices/"));
	}
	return 0;
}
