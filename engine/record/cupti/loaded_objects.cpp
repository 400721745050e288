#include "record/cupti/loaded_objects.h"

#include "base/descriptor.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <functional>

// The loader's tables hold addresses as integers.
// NOLINTBEGIN(performance-no-int-to-ptr)
namespace streamscope {
namespace {

void forEachObject(std::function<void(const dl_phdr_info&)> visit)
{
    dl_iterate_phdr(
        [](dl_phdr_info* object, std::size_t /*size*/, void* visitor) {
            (*static_cast<decltype(visit)*>(visitor))(*object);
            return 0;
        },
        &visit);
}

/// Writes to read-only pages as a debugger does. Changing their protection instead could crash a thread that
/// is loading a library.
class OwnMemory {
public:
    void write(const void* place, std::uint64_t word) const
    {
        std::ignore = ::pwrite(m_file.number(), &word, sizeof word, reinterpret_cast<off_t>(place));
    }

private:
    Descriptor m_file{::open("/proc/self/mem", O_WRONLY | O_CLOEXEC)};
};

const Elf64_Dyn* entryOf(const Elf64_Dyn* dynamic, Elf64_Sxword tag)
{
    while (dynamic->d_tag != DT_NULL && dynamic->d_tag != tag)
        ++dynamic;
    return dynamic->d_tag == tag ? dynamic : nullptr;
}

/// The places where the loader has put the addresses of functions and data for an object.
std::array<std::span<const Elf64_Rela>, 2> importsOf(const dl_phdr_info& object)
{
    const std::span segments{object.dlpi_phdr, object.dlpi_phnum};
    const auto segment = std::ranges::find(segments, Elf64_Word{PT_DYNAMIC}, &Elf64_Phdr::p_type);
    if (segment == segments.end())
        return {};
    const auto value = [&](Elf64_Sxword tag) {
        const auto* entry = entryOf(reinterpret_cast<Elf64_Dyn*>(object.dlpi_addr + segment->p_vaddr), tag);
        return entry != nullptr ? entry->d_un.d_val : 0;
    };
    // The loader makes the addresses absolute where it can write to them.
    const Elf64_Addr base = (segment->p_flags & PF_W) != 0 ? 0 : object.dlpi_addr;
    const auto table = [&](Elf64_Sxword address, Elf64_Sxword size) {
        return std::span{reinterpret_cast<const Elf64_Rela*>(base + value(address)),
                         value(size) / sizeof(Elf64_Rela)};
    };
    const auto data = table(DT_RELA, DT_RELASZ);
    return {table(DT_JMPREL, DT_PLTRELSZ), data.subspan(std::min(data.size(), value(DT_RELACOUNT)))};
}

} // namespace

std::vector<std::filesystem::path> loadedLibraries()
{
    std::vector<std::filesystem::path> paths;
    forEachObject([&](const dl_phdr_info& object) {
        if (*object.dlpi_name != '\0')
            paths.emplace_back(object.dlpi_name);
    });
    return paths;
}

std::uint64_t librariesEverLoaded()
{
    std::uint64_t count = 0;
    forEachObject([&](const dl_phdr_info& object) { count = object.dlpi_adds; });
    return count;
}

std::vector<std::filesystem::path> loaderFolders()
{
    void* program = dlopen(nullptr, RTLD_LAZY);
    Dl_serinfo size{};
    if (dlinfo(program, RTLD_DI_SERINFOSIZE, &size) != 0)
        return {};
    std::vector<Dl_serinfo> room(size.dls_size / sizeof size + 1, size);
    if (dlinfo(program, RTLD_DI_SERINFO, room.data()) != 0)
        return {};
    std::vector<std::filesystem::path> folders;
    for (const Dl_serpath& folder : std::span{&room.front().dls_serpath[0], size.dls_cnt})
        folders.emplace_back(folder.dls_name);
    return folders;
}

void hideSoname(void* library)
{
    link_map* object = nullptr;
    if (dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&object)) != 0)
        return;
    // It is an offset into the strings, so the name now begins a letter later.
    if (const Elf64_Dyn* soname = entryOf(object->l_ld, DT_SONAME))
        OwnMemory{}.write(&soname->d_un, soname->d_un.d_val + 1);
}

void divert(std::span<const Diversion> diversions)
{
    const OwnMemory memory;
    const auto addressOf = [](const void* pointer) { return reinterpret_cast<std::uint64_t>(pointer); };
    // The exports first, so that no import that is bound meanwhile escapes.
    for (const auto& [function, replacement] : diversions) {
        Dl_info place{};
        Elf64_Sym* symbol = nullptr;
        if (dladdr1(function, &place, reinterpret_cast<void**>(&symbol), RTLD_DL_SYMENT) != 0 &&
            place.dli_saddr == function)
            memory.write(&symbol->st_value, symbol->st_value + addressOf(replacement) - addressOf(function));
    }
    forEachObject([&](const dl_phdr_info& object) {
        for (const std::span<const Elf64_Rela> table : importsOf(object)) {
            for (const Elf64_Rela& import : table) {
                const auto type = ELF64_R_TYPE(import.r_info);
                if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT)
                    continue;
                void* const* slot = reinterpret_cast<void**>(object.dlpi_addr + import.r_offset);
                if (const auto found = std::ranges::find(diversions, *slot, &Diversion::function);
                    found != diversions.end())
                    memory.write(static_cast<const void*>(slot), addressOf(found->replacement));
            }
        }
    });
}

} // namespace streamscope
// NOLINTEND(performance-no-int-to-ptr)
