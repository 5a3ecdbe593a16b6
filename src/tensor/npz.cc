#include "tensor/npz.h"

#include <zip.h>

#include <array>
#include <memory>

#include "core/limits.h"
#include "tfreplay/status.h"

namespace tfreplay {
namespace {

[[noreturn]] void ThrowDamagedArchive() {
  throw Error("the .npz archive is damaged; save it again with numpy.savez");
}

std::string ReadEntry(zip_t* archive, zip_uint64_t index, uint64_t& room) {
  zip_stat_t claimed{};
  if (zip_stat_index(archive, index, 0, &claimed) != 0) ThrowDamagedArchive();
  if (claimed.size > room)
    throw Error("the .npz archive unpacks to over 100 times its size; save it with numpy.savez");
  room -= claimed.size;
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen_index(archive, index, 0),
                                                               zip_fclose);
  if (!file) ThrowDamagedArchive();
  std::string bytes;
  std::array<char, 65536> chunk;
  while (const zip_int64_t got = zip_fread(file.get(), chunk.data(), chunk.size())) {
    if (got < 0 || bytes.size() + got > claimed.size) ThrowDamagedArchive();
    bytes.append(chunk.data(), got);
  }
  return bytes;
}

}  // namespace

bool LooksLikeNpz(std::string_view bytes) { return bytes.starts_with("PK\x03\x04"); }

std::map<std::string, std::string> UnpackNpz(std::string_view bytes) {
  zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr);
  const std::unique_ptr<zip_t, void (*)(zip_t*)> archive(
      zip_open_from_source(source, ZIP_RDONLY, nullptr), zip_discard);
  if (!archive) {
    zip_source_free(source);
    ThrowDamagedArchive();
  }
  std::map<std::string, std::string> arrays;
  uint64_t room = MostUnpackedBytes(bytes.size());
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive.get(), 0); ++i) {
    const char* entry = zip_get_name(archive.get(), i, 0);
    std::string_view name = entry != nullptr ? entry : "";
    if (!name.ends_with(".npy")) continue;
    name.remove_suffix(4);
    arrays[std::string(name)] = ReadEntry(archive.get(), i, room);
  }
  if (arrays.empty()) throw Error("the archive holds no arrays; make it with numpy.savez");
  return arrays;
}

}  // namespace tfreplay
