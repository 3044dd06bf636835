#include "runtime/command/elf.h"

#include <elf.h>
#include <limits.h>
#include <sys/utsname.h>

#include "runtime/base/file.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

union header {
	Elf32_Ehdr narrow;
	Elf64_Ehdr wide;
};

static const char *machine_name(const union header *header)
{
	static const struct {
		unsigned number;
		const char *name;
	} machines[] = {
		{ EM_X86_64, "x86_64" }, { EM_386, "i386" },	{ EM_AARCH64, "aarch64" },
		{ EM_ARM, "arm" },	 { EM_PPC64, "ppc64" }, { EM_S390, "s390x" },
		{ EM_RISCV, "riscv" },
	};
	uint16_t number = header->wide.e_machine;

	if (header->wide.e_ident[EI_DATA] == ELFDATA2MSB)
		number = be16toh(number);
	array_each (machine, machines)
		if (machine->number == number)
			return machine->name;
	return format("machine type %u", number);
}

static const char *loader_of(int fd, const union header *header)
{
	bool wide = header->wide.e_ident[EI_CLASS] == ELFCLASS64;
	uint64_t table = wide ? header->wide.e_phoff : header->narrow.e_phoff;
	size_t size = wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);

	for (size_t i = 0; i < (wide ? header->wide.e_phnum : header->narrow.e_phnum); i++) {
		union {
			Elf32_Phdr narrow;
			Elf64_Phdr wide;
		} segment;
		char path[PATH_MAX] = "";

		if (read_all_at(fd, &segment, size, table + i * size) < 0)
			break;
		if (segment.wide.p_type == PT_INTERP &&
		    pread(fd, path, sizeof path - 1,
			  (off_t)(wide ? segment.wide.p_offset : segment.narrow.p_offset)) > 0)
			return text_copy(path);
	}
	return NULL;
}

int elf_explain(const char *path, int number, struct error *err)
{
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	union header header;
	struct utsname host;

	if (fd < 0 || read_all_at(fd, &header, sizeof header, 0) < 0 ||
	    memcmp(header.wide.e_ident, ELFMAG, SELFMAG) != 0 || uname(&host) < 0)
		return 0;
	if (number == ENOEXEC && !equal(machine_name(&header), host.machine))
		return fail(err,
			    "cannot run %s: it is built for another architecture, %s, and this "
			    "node is %s; use a build for %s",
			    path, machine_name(&header), host.machine, host.machine);

	const char *loader = number == ENOENT ? loader_of(fd, &header) : NULL;

	if (loader && !file_exists(AT_FDCWD, loader))
		return fail(err,
			    "cannot run %s: its loader %s is not in the image; build it in this "
			    "image, or use an image like the system that it was built on",
			    path, loader);
	return 0;
}

bool elf_is_program(const char *path)
{
	char head[SELFMAG + 1];

	return file_read_head(AT_FDCWD, path, head, sizeof head) == 0 && equal(head, ELFMAG);
}
