#include "hooks/shared/shared_object.h"

#include <elf.h>
#include <sys/mman.h>

#include "runtime/base/root.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

#ifdef __aarch64__
#define OUR_MACHINE EM_AARCH64
#else
#define OUR_MACHINE EM_X86_64
#endif

/* Real ones have a few dozen of each. */
enum { ENTRIES_MAX = 512, NAME_LENGTH_MAX = 1024 };

static bool copy_at(const struct bytes *file, uint64_t offset, void *to, size_t size)
{
	if (offset > file->size || size > file->size - offset)
		return false;
	memcpy(to, file->data + offset, size);
	return true;
}

#define read_at(file, offset, item) copy_at(file, offset, item, sizeof *(item))

static const char *string_at(const struct bytes *file, uint64_t offset)
{
	size_t room = offset < file->size ? file->size - offset : 0;

	return room && memchr(file->data + offset, 0,
			      room < NAME_LENGTH_MAX ? room : NAME_LENGTH_MAX)
		       ? file->data + offset
		       : "";
}

/* The first segment of a type; for PT_LOAD, the one that holds address. */
static bool find_segment(const struct bytes *file, uint32_t type, uint64_t address,
			 Elf64_Phdr *segment)
{
	Elf64_Ehdr header;

	for (size_t i = 0; read_at(file, 0, &header) && i < header.e_phnum && i < ENTRIES_MAX; i++)
		if (read_at(file, header.e_phoff + i * sizeof *segment, segment) &&
		    segment->p_type == type &&
		    (type != PT_LOAD || address - segment->p_vaddr < segment->p_filesz))
			return true;
	return false;
}

/* The file offset of the table that a dynamic entry points to; past the end if there is none. */
static uint64_t table_offset(const struct bytes *file, uint64_t dynamic, int64_t tag)
{
	Elf64_Phdr segment;
	Elf64_Dyn entry;

	for (size_t i = 0;
	     i < ENTRIES_MAX && read_at(file, dynamic + i * sizeof entry, &entry) && entry.d_tag;
	     i++)
		if (entry.d_tag == tag && find_segment(file, PT_LOAD, entry.d_un.d_ptr, &segment))
			return entry.d_un.d_ptr - segment.p_vaddr + segment.p_offset;
	return file->size;
}

static void read_versions(struct shared_object *object, uint64_t at, uint64_t strings)
{
	Elf64_Verdef definition = { .vd_next = 1 };
	Elf64_Verdaux name;

	for (; definition.vd_next && object->versions.count < ENTRIES_MAX &&
	       read_at(&object->file, at, &definition) &&
	       read_at(&object->file, at + definition.vd_aux, &name);
	     at += definition.vd_next)
		list_add(&object->versions, string_at(&object->file, strings + name.vda_name));
}

static void read_version_needs(struct shared_object *object, uint64_t at, uint64_t strings)
{
	const struct bytes *file = &object->file;
	Elf64_Verneed library = { .vn_next = 1 };

	for (size_t seen = 0;
	     library.vn_next && seen++ < ENTRIES_MAX && read_at(file, at, &library);
	     at += library.vn_next) {
		Elf64_Vernaux need = { .vna_next = 1 };

		for (uint64_t next = at + library.vn_aux;
		     need.vna_next && seen++ < ENTRIES_MAX && read_at(file, next, &need);
		     next += need.vna_next)
			if (!(need.vna_flags & VER_FLG_WEAK))
				list_add(&object->version_needs,
					 { string_at(file, strings + library.vn_file),
					   string_at(file, strings + need.vna_name) });
	}
}

bool shared_object_read(int root, const char *path, struct shared_object *object)
{
	auto_close int fd = root_open(root, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	const struct bytes *file = &object->file;
	struct stat status;
	Elf64_Ehdr header;
	Elf64_Phdr dynamic;
	Elf64_Dyn entry;

	if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
		return false;
	*object = (struct shared_object){ .file = { mmap(NULL, (size_t)status.st_size, PROT_READ,
							 MAP_PRIVATE, fd, 0),
						    (size_t)status.st_size } };
	/*
	 * Only a few pages are wanted, and in a mounted image the others would be decompressed too.
	 */
	if (file->data == MAP_FAILED || madvise(file->data, file->size, MADV_RANDOM) < 0 ||
	    !read_at(file, 0, &header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
	    header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != OUR_MACHINE ||
	    !find_segment(file, PT_DYNAMIC, 0, &dynamic))
		return false;

	uint64_t strings = table_offset(file, dynamic.p_offset, DT_STRTAB);

	for (size_t i = 0;
	     i < ENTRIES_MAX && read_at(file, dynamic.p_offset + i * sizeof entry, &entry) &&
	     entry.d_tag;
	     i++) {
		if (entry.d_tag == DT_NEEDED)
			list_add(&object->needed, string_at(file, strings + entry.d_un.d_val));
		else if (entry.d_tag == DT_SONAME)
			object->soname = string_at(file, strings + entry.d_un.d_val);
	}
	read_versions(object, table_offset(file, dynamic.p_offset, DT_VERDEF), strings);
	read_version_needs(object, table_offset(file, dynamic.p_offset, DT_VERNEED), strings);
	return true;
}

struct bytes shared_object_note(const struct shared_object *object, const char *section_name)
{
	const struct bytes *file = &object->file;
	Elf64_Shdr names, section;
	Elf64_Ehdr header;
	Elf64_Nhdr note;

	if (!read_at(file, 0, &header) ||
	    !read_at(file, header.e_shoff + header.e_shstrndx * sizeof names, &names))
		return (struct bytes){ 0 };
	for (size_t i = 0;
	     i < header.e_shnum && read_at(file, header.e_shoff + i * sizeof section, &section);
	     i++) {
		if (!equal(string_at(file, names.sh_offset + section.sh_name), section_name) ||
		    !read_at(file, section.sh_offset, &note) || note.n_descsz > MIB)
			continue;

		char *text = allocate_permanent(note.n_descsz + 1);

		if (copy_at(file,
			    section.sh_offset + sizeof note + ((note.n_namesz + 3ULL) & ~3ULL),
			    text, note.n_descsz))
			return (struct bytes){ text, strlen(text) };
	}
	return (struct bytes){ 0 };
}
