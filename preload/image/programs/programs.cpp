#include "preload/image/programs/programs.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <csetjmp>
#include <cstring>
#include <deque>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>

#include "launcher/mpi_libraries.h"
#include "launcher/program.h"
#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/base/inputs.h"
#include "preload/core/messages.h"
#include "preload/core/per_rank.h"
#include "preload/image/privatization/initialization.h"
#include "preload/image/privatization/loader_calls.h"
#include "preload/image/privatization/loader_errors.h"
#include "preload/image/privatization/privatization.h"
#include "preload/image/programs/library_form.h"
#include "preload/image/programs/rebinding.h"
#include "preload/image/programs/thread_locals.h"
#include "preload/image/stand_ins.h"

namespace emu::shim {

class Program {
 public:
  Program(const LoadedObject& executable, Scope scope) : executable(executable), scope(std::move(scope)) {}

  const LoadedObject& executable;
  const Scope scope;
  std::string name_for_loader;
  void* main = nullptr;
  std::optional<Rebindings> at_start;
  std::map<const LoadedObject*, Rebindings> of_opened_libraries;
};

namespace {

auto& programs = *new std::deque<Program>;  // the first is in it once there is another
PerRank<Program*> programs_of_ranks;

Program& own_program() {
  Program* const* entered = programs_of_ranks.find(current_rank());
  return entered ? **entered : programs.front();
}

bool is_same_file(const std::string& one, const std::string& other) {
  std::error_code missing;
  return std::filesystem::equivalent(one, other, missing);
}

const LoadedObject& first_executable() { return *object_at(scan_loaded_objects().front().dynamic); }

// As if emurun had started it.
Scope scope_of(const LoadedObject& executable) {
  std::vector<const LoadedObject*> roots{&executable};
  // What the first program does not need, and yet started with, was preloaded.
  const Scope of_first({&first_executable()});
  const LoadedObject* shim = object_at(reinterpret_cast<void*>(&scope_of));
  const Scope of_shim({shim});
  for (const LoadedObject& scanned : scan_loaded_objects()) {
    const LoadedObject* object = object_at(scanned.dynamic);
    if (!object || object->opened_later || object->soname.starts_with("linux-vdso")) continue;
    if ((object == shim || !(of_first.has(object) || of_shim.has(object))) &&
        !std::ranges::count(roots, object))
      roots.push_back(object);
  }
  return Scope(roots);
}

// dlsym() for the later programs, which the loader would answer with the first one's symbols.
void* find_own_symbol(void* handle, const char* name) {
  static void* const whole_program = dlopen(nullptr, RTLD_LAZY);
  if (handle != RTLD_DEFAULT && handle != RTLD_NEXT && handle != whole_program)
    return address_for_rank(dlsym(handle, name));
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const Scope& scope = own_program().scope;
  const LoadedObject* caller = object_at(original_address(__builtin_return_address(0)));
  const LoadedObject* after = handle == RTLD_NEXT ? caller : nullptr;
  Definition found = scope.find({name}, after);
  if (!found && caller && !scope.has(caller) && handle != whole_program)
    found = Scope({caller}).find({name}, after);
  if (found && found.is(STT_TLS))
    return found.symbol->st_value + (found.object == &own_program().executable
                                         ? expected_thread_locals(*found.object).data()
                                         : found.object->thread_locals().data());
  // The loader knows where a variable of libc lives, and what has been opened with RTLD_GLOBAL.
  if (found && (found.object->is_private || !found.is(STT_OBJECT))) return address_for_rank(found.address());
  void* global = after ? nullptr : dlsym(RTLD_DEFAULT, name);
  const LoadedObject* holder = object_at(global);
  if (found) return address_for_rank(global ? global : found.address());
  if (holder && std::ranges::none_of(programs, [&](const Program& other) { return other.scope.has(holder); }))
    return address_for_rank(global);
  return dlsym(RTLD_DEFAULT, format("{} (in this program)", name).c_str());  // fails, and tells dlerror()
}

Linking linking_of(const Program& program) {
  const auto is_of_any = [](const LoadedObject& object) {
    return std::ranges::any_of(programs, [&](const Program& other) { return other.scope.has(&object); });
  };
  return {program.scope, programs.front().scope, is_of_any,
          &program == &programs.front() ? nullptr : reinterpret_cast<void*>(&find_own_symbol)};
}

bool is_part_of_own_program(const LoadedObject& object) {
  return &own_program() == &programs.front() ? !object.opened_later : own_program().scope.has(&object);
}

void bind_opened_library(const LoadedObject& library) {
  const EmulatorScope scope;
  Program& program = own_program();
  const auto [entry, is_new] = program.of_opened_libraries.try_emplace(&library);
  try {
    if (&program != &programs.front()) make_room_for_thread_locals(program.executable, library);
    if (is_new) find_rebindings(library, linking_of(program), entry->second);
  } catch (const InputError& error) {
    fail(kStatusBadInput, error.what());
  }
  entry->second.write_words();
}

// Symbols may have been stripped, but the entry point hands main() to libc. So we let it, and stand for libc.
void* find_main(const LoadedObject& executable) {
  static std::jmp_buf back;
  static void* main;
  void (*const take_main)(void*) = [](void* function) {
    main = function;
    std::longjmp(back, 1);
  };
  bool is_diverted = false;
  for (const ElfW(Rela) & relocation : relocations_of(executable)) {
    if (reference_in(executable, ELF64_R_SYM(relocation.r_info)).name != "__libc_start_main") continue;
    auto* place = reinterpret_cast<std::byte*>(executable.base + relocation.r_offset);
    make_writable({place, sizeof take_main});
    std::memcpy(place, &take_main, sizeof take_main);
    is_diverted = true;
  }
  if (!is_diverted) throw InputError("it does not start through glibc. Link it as mpicc would.");
  const ElfW(Phdr)& first = *std::ranges::find(executable.segments, ElfW(Word){PT_LOAD}, &ElfW(Phdr)::p_type);
  const auto& header = *reinterpret_cast<const ElfW(Ehdr)*>(executable.base + first.p_vaddr - first.p_offset);
  void (*volatile const entry)() = reinterpret_cast<void (*)()>(executable.base + header.e_entry);
  if (setjmp(back) == 0) entry();
  return main;
}

void check_libraries(const Scope& scope, const std::map<std::string, std::string>& wanted) {
  for (const LoadedObject* object : scope.objects())
    if (const std::string ours = missed_stand_in(*object); !ours.empty())
      throw InputError(
          format("it has loaded the real MPI library {}. Put {} in LD_PRELOAD.", object->path, ours));
  for (const auto& [name, file] : wanted) {
    const LoadedObject* loaded = find_object(loaded_objects(), name);
    if (loaded && scope.has(loaded) && stand_in_for(name).empty() && !is_same_file(loaded->path, file))
      throw InputError(
          format("it needs {}, and this process has {} under that name. Let all programs use one of "
                 "them, or link one program with it statically.",
                 file, loaded->path));
  }
}

void check_allocator(const Scope& scope) {
  if (const Definition malloc = scope.find({.name = "malloc", .takes_stub = false});
      malloc && malloc.object->is_private && &scope != &programs.front().scope &&
      malloc.object != programs.front().scope.find({.name = "malloc", .takes_stub = false}).object)
    throw InputError("it has a malloc of its own, and all programs share libc's heap. Link it without that.");
  if (const Definition malloc = programs.front().scope.find({.name = "malloc", .takes_stub = false});
      malloc.object->is_private && !scope.has(malloc.object))
    throw InputError(
        "the job's first program has a malloc of its own, which libc would use for both. Link that one "
        "without "
        "it.");
}

void* open_as_library(const std::string& name, int flags) {
  return open_for_rank(reinterpret_cast<void*>(&open_as_library), name.c_str(), RTLD_NOW | flags);
}

Program& load(const std::string& file, const std::string& library_path) {
  const int copy = copy_as_library(file, library_path);
  const std::map<std::string, std::string> libraries = libraries_of(file, library_path);
  // Its run path may lead to a real MPI library. Ours must then be there first.
  for (const auto& [needed, found] : libraries)
    if (is_mpi_library(needed) && !find_object(loaded_objects(), needed)) path_to_open(needed.c_str());
  // The loader would take a name that it has seen before for the same object.
  const std::string name = format("/proc/self/fd{}{}", std::string(programs.size(), '/'), copy);
  void* handle = open_as_library(name, RTLD_LOCAL);
  close(copy);
  link_map* map = nullptr;
  if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, &map) != 0) {
    const std::string_view cause = handle ? dlerror() : take_loader_error();
    throw InputError(format("{}. Make it the job's first program.",
                            cause.substr(cause.starts_with(name + ": ") ? name.size() + 2 : 0)));
  }
  auto& executable = const_cast<LoadedObject&>(*object_at(map->l_ld));
  // For reports and debuggers.
  executable.path = file;
  map->l_name = executable.path.data();

  const ElfW(Phdr)& lowest =
      *std::ranges::find(executable.segments, ElfW(Word){PT_LOAD}, &ElfW(Phdr)::p_type);
  if (lowest.p_vaddr != 0 && executable.base != 0)
    throw InputError(
        "it is not position-independent, and another program of the job is at its addresses. Build one of "
        "them "
        "with -fPIE -pie.");
  Program& program = programs.emplace_back(executable, scope_of(executable));
  program.name_for_loader = name;
  check_libraries(program.scope, libraries);
  check_allocator(program.scope);
  for (const LoadedObject& other : loaded_objects())
    if (!other.is_private || program.scope.has(&other)) make_room_for_thread_locals(executable, other);
  program.main = find_main(executable);
  return program;
}

// What it opens may need its symbols.
bool opens_libraries(const Program& program) {
  return std::ranges::any_of(program.scope.objects(), [](const LoadedObject* object) {
    return object->is_private && std::ranges::any_of(object->symbols(), [&](const ElfW(Sym) & symbol) {
             return std::string_view(object->name_of(symbol)) == "dlopen";
           });
  });
}

[[noreturn]] void refuse_program(const std::string& file, const InputError& cause) {
  throw InputError(format("cannot load {} beside the job's other programs: {}", file, cause.what()));
}

}  // namespace

Program* load_program(const std::string& file, const std::string& library_path) {
  if (is_same_file(file, "/proc/self/exe")) return nullptr;
  for (Program& program : programs)
    if (is_same_file(file, program.executable.path)) return &program;
  inspect_program(file);
  note_input(file, "program");
  if (programs.empty()) {
    programs.emplace_back(first_executable(), scope_of(first_executable()));
    program_hooks = {is_part_of_own_program, bind_opened_library};
  }
  try {
    std::error_code missing;
    Program& program = load(std::filesystem::canonical(file, missing), library_path);
    if (opens_libraries(program)) open_as_library(program.name_for_loader, RTLD_GLOBAL);
    return &program;
  } catch (const InputError& cause) {
    refuse_program(file, cause);
  }
}

const LoadedObject& executable_of(const Program& program) { return program.executable; }

void check_program(Program& program) {
  if (program.at_start) return;
  try {
    const Linking linking = linking_of(program);
    program.at_start.emplace();
    for (const LoadedObject* object : program.scope.objects())
      find_rebindings(*object, linking, *program.at_start);
  } catch (const InputError& cause) {
    refuse_program(program.executable.path, cause);
  }
}

void* enter_program(Program& program) {
  check_program(program);
  *programs_of_ranks = &program;
  open_as_library(program.name_for_loader, RTLD_LOCAL);
  // libc's variables are read before it turns to the copies; a library's once they point to the right things.
  program.at_start->copy_from_shared_objects();
  program.at_start->write_words();
  program.at_start->copy_from_private_objects();
  privatize_in_place(expected_thread_locals(program.executable));
  initialize_thread_locals(program.executable);
  return program.main;
}

const void* variable_behind(const void* address) {
  if (Program* const* program = programs_of_ranks.find(current_rank()))
    for (const Rebindings::Copy& copy : (*program)->at_start->copies)
      if (copy.place == address) return copy.source;
  return address;
}

void prepare_thread_for_program() {
  if (Program* const* program = programs_of_ranks.find(current_rank()))
    initialize_thread_locals((*program)->executable);
}

}  // namespace emu::shim
