#include "recording/unpacking.h"

#include <fcntl.h>
#include <zlib.h>

#include <functional>
#include <mutex>
#include <tuple>

#include "base/scratch_folder.h"
#include "core/limits.h"
#include "recording/tfrecord.h"

namespace tfreplay {
namespace {

// A TFRecord's length may spell the same bytes.
bool IsGzipped(const InputFile& file) {
  return file.Read(0, 3) == "\x1f\x8b\x08" && !TfRecordLength(file, 0);
}

// Goes on while `take` returns true.
void Inflate(const fs::path& path, const std::function<bool(std::string_view)>& take) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) ThrowSystemError("cannot read " + path.string());
  std::string chunk(size_t{64} << 10, '\0');
  gzbuffer(file.get(), chunk.size());
  for (int got = 0; (got = gzread(file.get(), chunk.data(), chunk.size())) > 0;) {
    if (!take({chunk.data(), static_cast<size_t>(got)})) return;
  }
  int error = Z_OK;
  gzerror(file.get(), &error);
  // A stream may break off between two records. With one stray byte, its reader sees a torn file.
  if (error != Z_OK) take("?");
}

Descriptor Unpack(const fs::path& path, uint64_t packed_size) {
  Descriptor plain(
      open((ScratchFolder().path() / "plain").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  const std::string failure = "cannot unpack " + path.string() + " under TMPDIR";
  if (!plain) ThrowSystemError(failure);
  uint64_t size = 0;
  Inflate(path, [&](std::string_view bytes) {
    size += bytes.size();
    if (size > MostUnpackedBytes(packed_size))
      throw Error(path.string() +
                  " unpacks to over 100 times its size; if that is right, unpack it with gunzip");
    if (!WriteAll(plain.get(), bytes)) ThrowSystemError(failure);
    return true;
  });
  return plain;
}

}  // namespace

std::unique_ptr<InputFile> OpenUnpacked(const fs::path& path) {
  auto file = InputFile::Open(path);
  struct stat info {};
  if (!IsGzipped(*file) || stat(path.c_str(), &info) != 0) return file;
  const auto identity = std::tuple(info.st_dev, info.st_ino, info.st_size, ModifiedNs(info));

  static std::mutex mutex;
  static std::remove_const_t<decltype(identity)> kept_identity;
  static Descriptor kept;
  const std::lock_guard lock(mutex);
  if (identity != kept_identity) {
    kept = Unpack(path, file->size());
    kept_identity = identity;
  }
  return InputFile::Adopt(Descriptor(fcntl(kept.get(), F_DUPFD_CLOEXEC, 0)), path);
}

std::string ReadUnpackedStart(const fs::path& path, size_t count) {
  const auto file = InputFile::Open(path);
  if (!IsGzipped(*file)) return file->Read(0, count);
  std::string start;
  Inflate(path, [&](std::string_view bytes) { return start.append(bytes).size() < count; });
  return start.substr(0, count);
}

}  // namespace tfreplay
