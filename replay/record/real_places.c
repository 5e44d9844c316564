// Names a place in a program that runs under a real MPI, as preload/image/stacks does under emurun.
// A cluster's nodes may lack elfutils, so only the source line depends on it.
#include <elfutils/libdw.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "replay/record/recorder.h"

struct object {
  uintptr_t sought, base;
  const char* path;  // empty for the program, and null for generated code
};

static int take_if_it_holds(struct dl_phdr_info* loaded, __attribute__((unused)) size_t size, void* result) {
  struct object* object = result;
  for (int i = 0; i < loaded->dlpi_phnum; ++i) {
    const Elf64_Phdr* segment = &loaded->dlpi_phdr[i];
    if (segment->p_type != PT_LOAD ||
        object->sought - loaded->dlpi_addr - segment->p_vaddr >= segment->p_memsz)
      continue;
    object->base = loaded->dlpi_addr;
    object->path = loaded->dlpi_name;
    return 1;
  }
  return 0;
}

static struct object object_of_call(const void* return_address) {
  struct object object = {.sought = (uintptr_t)return_address - 1};
  dl_iterate_phdr(take_if_it_holds, &object);
  return object;
}

// Of several names for one function, a global one is preferred.
static const char* symbol_at(const char* image, size_t size, uint64_t offset) {
  const Elf64_Ehdr* header = (const void*)image;
  const char* found = "";
  if (size < sizeof *header || header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr) > size) return found;
  const Elf64_Shdr* sections = (const void*)(image + header->e_shoff);
  for (const Elf64_Shdr* table = sections; table < sections + header->e_shnum; ++table) {
    if ((table->sh_type != SHT_SYMTAB && table->sh_type != SHT_DYNSYM) || table->sh_link >= header->e_shnum ||
        table->sh_offset + table->sh_size > size)
      continue;
    const Elf64_Sym* symbols = (const void*)(image + table->sh_offset);
    for (const Elf64_Sym* symbol = symbols; symbol < symbols + table->sh_size / sizeof *symbol; ++symbol) {
      const uint64_t name = sections[table->sh_link].sh_offset + symbol->st_name;
      if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && offset - symbol->st_value < symbol->st_size &&
          name < size && (!*found || ELF64_ST_BIND(symbol->st_info) == STB_GLOBAL))
        found = image + name;
    }
  }
  return found;
}

// To be freed, or null. It stays mangled: the program may lack the library that undoes that.
static char* function_at(int file, uint64_t offset) {
  struct stat status;
  if (fstat(file, &status) != 0) return NULL;
  char* image = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
  if (image == MAP_FAILED) return NULL;
  const char* symbol = symbol_at(image, status.st_size, offset);
  char* name = strndup(symbol, strcspn(symbol, ".@"));
  munmap(image, status.st_size);
  return name;
}

static void* libdw;
#define LIBDW(function) ((__typeof__(&(function)))dlsym(libdw, #function))

// dwarf_addrdie() needs a table of addresses, which Clang leaves out.
static void find_line(Dwarf* dwarf, uint64_t offset, struct emu_source* source) {
  Dwarf_Die root;
  for (Dwarf_CU* unit = NULL; LIBDW(dwarf_get_units)(dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0;) {
    if (LIBDW(dwarf_haspc)(&root, offset) != 1) continue;
    Dwarf_Line* row = LIBDW(dwarf_getsrc_die)(&root, offset);
    const char* file = row ? LIBDW(dwarf_linesrc)(row, NULL, NULL) : NULL;
    if (!file || LIBDW(dwarf_lineno)(row, &source->line) != 0) continue;
    source->file = file;
    return;
  }
}

// The last one is kept, since opening it may take unpacking it. It needs the descriptor no longer.
static Dwarf* debug_information(int file, uintptr_t base) {
  static Dwarf* kept;
  static uintptr_t its_base;
  if (kept && base == its_base) return kept;
  if (!libdw) libdw = dlopen("libdw.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!libdw || !LIBDW(dwarf_get_units)) return NULL;
  LIBDW(dwarf_end)(kept);
  its_base = base;
  return kept = LIBDW(dwarf_begin)(file, DWARF_C_READ);
}

struct emu_place describe_real_place(const void* return_address,
                                     void (*take)(struct emu_place place, struct emu_source source)) {
  const struct object object = object_of_call(return_address);
  if (!object.path) return (struct emu_place){"", object.sought};
  const struct emu_place place = {basename(*object.path ? object.path : program_invocation_name),
                                  object.sought - object.base};
  const int programs_errno = errno;
  const int file = open(*object.path ? object.path : "/proc/self/exe", O_RDONLY | O_CLOEXEC);
  if (file >= 0) {
    char* function = function_at(file, place.offset);
    struct emu_source source = {function ? function : "", "", 0};
    Dwarf* dwarf = debug_information(file, object.base);
    if (dwarf) find_line(dwarf, place.offset, &source);
    take(place, source);
    free(function);
    close(file);
  }
  dlerror();  // a failure is not the program's to find
  errno = programs_errno;
  return place;
}
