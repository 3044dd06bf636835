/*
 * Like the loader, this goes by the program headers, because a library need not have sections.
 * libelf reads with pread (ELF_C_READ), so a file that is truncated meanwhile causes no SIGBUS.
 */
#include "hooks/shared/shared_object.h"

#include <gelf.h>
#include <sys/param.h>

#include "runtime/base/root.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

#ifdef __aarch64__
#define OUR_MACHINE EM_AARCH64
#else
#define OUR_MACHINE EM_X86_64
#endif

/* Real libraries have a few dozen entries in each table. */
enum { ENTRIES_MAX = 512, NAME_LENGTH_MAX = 1024 };

/* A string table can take megabytes and a version table has no size, so both are read in parts. */
struct window {
	uint64_t start;
	Elf_Data *data;
};

struct elf_file {
	int fd;
	Elf *elf;
	uint64_t size;
	int read_errno;
	Elf_Data *dynamic;
	uint64_t strings; /* the file offset of the dynamic string table */
	struct window windows[ELF_T_NUM];
};

static void close_library(struct elf_file *file)
{
	int saved = file->read_errno ? file->read_errno : errno;

	elf_end(file->elf);
	close_fd(&file->fd);
	errno = saved;
}

/* Reads up to size bytes, which last until elf_end(). Returns NULL past the end of the file. */
static Elf_Data *read_chunk(struct elf_file *file, uint64_t offset, uint64_t size, Elf_Type type)
{
	if (offset >= file->size || !size)
		return NULL;

	Elf_Data *data = elf_getdata_rawchunk(file->elf, (int64_t)offset,
					      MIN(size, file->size - offset), type);

	if (!data)
		file->read_errno = EIO;
	return data;
}

/*
 * Returns a window that holds any name or record at offset in the table. Windows are aligned with
 * the table, not the file, because gelf_getverneed() wants an offset of whole records.
 */
static Elf_Data *window_at(struct elf_file *file, uint64_t table, uint64_t offset, Elf_Type type)
{
	struct window *window = &file->windows[type];
	uint64_t start = table + offset - offset % NAME_LENGTH_MAX;

	if (!window->data || window->start != start)
		*window = (struct window){ start,
					   read_chunk(file, start, 2ULL * NAME_LENGTH_MAX, type) };
	return window->data;
}

static int within_window(uint64_t offset)
{
	return (int)(offset % NAME_LENGTH_MAX);
}

/* Returns "" for a string that is outside the file or too long. */
static const char *dynamic_string(struct elf_file *file, uint64_t index)
{
	const Elf_Data *data = window_at(file, file->strings, index, ELF_T_BYTE);
	size_t start = (size_t)within_window(index);

	if (!data || start >= data->d_size)
		return "";

	const char *text = (const char *)data->d_buf + start;

	return memchr(text, 0, MIN(data->d_size - start, NAME_LENGTH_MAX)) ? text_copy(text) : "";
}

/* Finds the first segment of a type. A PT_LOAD segment must also hold address. */
static bool find_segment(Elf *elf, uint32_t type, uint64_t address, GElf_Phdr *segment)
{
	for (int i = 0; i < ENTRIES_MAX && gelf_getphdr(elf, i, segment); i++)
		if (segment->p_type == type &&
		    (type != PT_LOAD || address - segment->p_vaddr < segment->p_filesz))
			return true;
	return false;
}

/* Returns the file offset of the table that a dynamic entry points to, or else the file's size. */
static uint64_t table_offset(const struct elf_file *file, int64_t tag)
{
	GElf_Phdr segment;
	GElf_Dyn entry;

	for (int i = 0; gelf_getdyn(file->dynamic, i, &entry) && entry.d_tag != DT_NULL; i++)
		if (entry.d_tag == tag &&
		    find_segment(file->elf, PT_LOAD, entry.d_un.d_ptr, &segment))
			return entry.d_un.d_ptr - segment.p_vaddr + segment.p_offset;
	return file->size;
}

static void read_names(struct elf_file *file, struct shared_object *object)
{
	GElf_Dyn entry;

	for (int i = 0; gelf_getdyn(file->dynamic, i, &entry) && entry.d_tag != DT_NULL; i++) {
		if (entry.d_tag == DT_NEEDED)
			list_add(&object->needed, dynamic_string(file, entry.d_un.d_val));
		else if (entry.d_tag == DT_SONAME)
			object->soname = dynamic_string(file, entry.d_un.d_val);
	}
}

/* Calls one of gelf's getters of version records for an offset in a table. */
#define read_record(getter, file, table, offset, type, record)                                     \
	getter(window_at(file, table, offset, type), within_window(offset), record)

static void read_versions(struct elf_file *file, struct shared_object *object)
{
	GElf_Verdef definition = { .vd_next = 1 };
	GElf_Verdaux name;
	uint64_t table = table_offset(file, DT_VERDEF);

	for (uint64_t at = 0;
	     definition.vd_next && object->versions.count < ENTRIES_MAX &&
	     read_record(gelf_getverdef, file, table, at, ELF_T_VDEF, &definition) &&
	     read_record(gelf_getverdaux, file, table, at + definition.vd_aux, ELF_T_VDEF, &name);
	     at += definition.vd_next)
		list_add(&object->versions, dynamic_string(file, name.vda_name));
}

static void read_version_needs(struct elf_file *file, struct shared_object *object)
{
	GElf_Verneed library = { .vn_next = 1 };
	size_t seen = 0;
	uint64_t table = table_offset(file, DT_VERNEED);

	for (uint64_t at = 0; library.vn_next && seen++ < ENTRIES_MAX &&
			      read_record(gelf_getverneed, file, table, at, ELF_T_VNEED, &library);
	     at += library.vn_next) {
		const char *name = dynamic_string(file, library.vn_file);
		GElf_Vernaux need = { .vna_next = 1 };

		for (uint64_t next = at + library.vn_aux;
		     need.vna_next && seen++ < ENTRIES_MAX &&
		     read_record(gelf_getvernaux, file, table, next, ELF_T_VNEED, &need);
		     next += need.vna_next)
			if (!(need.vna_flags & VER_FLG_WEAK))
				list_add(&object->version_needs,
					 { name, dynamic_string(file, need.vna_name) });
	}
}

/*
 * With ELF's extended numbering, a sparse file can declare millions of sections or segments, and
 * libelf would allocate memory for each. No real library has more than the header can count.
 */
static bool has_plain_counts(int fd)
{
	Elf64_Ehdr header;

	return read_all_at(fd, &header, sizeof header, 0) == 0 &&
	       header.e_ident[EI_CLASS] == ELFCLASS64 && (header.e_shnum || !header.e_shoff) &&
	       header.e_phnum != PN_XNUM;
}

/* Returns false unless the file is a library for this machine. Close the file either way. */
static bool open_library(int root, const char *path, struct elf_file *file)
{
	struct stat status;
	GElf_Ehdr header;
	GElf_Phdr dynamic;

	*file = (struct elf_file){ .fd = root_open(root, path, O_RDONLY | O_NONBLOCK | O_NOCTTY) };
	if (file->fd < 0 || fstat(file->fd, &status) < 0 || !S_ISREG(status.st_mode))
		return false;
	file->size = (uint64_t)status.st_size;
	/* Only a few pages are needed, and in a mounted image read-ahead would decompress more. */
	posix_fadvise(file->fd, 0, 0, POSIX_FADV_RANDOM);
	if (!has_plain_counts(file->fd))
		return false;
	elf_version(EV_CURRENT);
	file->elf = elf_begin(file->fd, ELF_C_READ, NULL);
	if (!gelf_getehdr(file->elf, &header) || header.e_ident[EI_DATA] != ELFDATA2LSB ||
	    header.e_machine != OUR_MACHINE || !find_segment(file->elf, PT_DYNAMIC, 0, &dynamic))
		return false;
	file->dynamic =
		read_chunk(file, dynamic.p_offset,
			   MIN(dynamic.p_filesz, ENTRIES_MAX * sizeof(GElf_Dyn)), ELF_T_DYN);
	file->strings = table_offset(file, DT_STRTAB);
	return true;
}

bool shared_object_read(int root, const char *path, struct shared_object *object)
{
	scoped(close_library) struct elf_file file;

	if (!open_library(root, path, &file))
		return false;
	*object = (struct shared_object){ 0 };
	read_names(&file, object);
	read_versions(&file, object);
	read_version_needs(&file, object);
	return !file.read_errno;
}

static const char *note_text(struct elf_file *file, const GElf_Shdr *section)
{
	/* gelf_getnote() insists on the padding after the text, which a section may leave out. */
	Elf_Data *data =
		read_chunk(file, section->sh_offset,
			   roundup(MIN(section->sh_size, MIB), sizeof(GElf_Word)), ELF_T_NHDR);
	size_t name_offset, text_offset;
	GElf_Nhdr note;

	if (!gelf_getnote(data, 0, &note, &name_offset, &text_offset))
		return NULL;
	return text_span((const char *)data->d_buf + text_offset, note.n_descsz);
}

const char *shared_object_note(int root, const char *path, const char *section_name)
{
	scoped(close_library) struct elf_file file;
	GElf_Shdr header;
	size_t names;

	if (!open_library(root, path, &file) || elf_getshdrstrndx(file.elf, &names) < 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file.elf, section));) {
		const char *name = gelf_getshdr(section, &header)
					   ? elf_strptr(file.elf, names, header.sh_name)
					   : NULL;

		if (name && equal(name, section_name))
			return note_text(&file, &header);
	}
	return NULL;
}
