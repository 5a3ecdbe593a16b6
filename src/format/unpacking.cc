#include "format/unpacking.h"

#include <fcntl.h>
#include <zlib.h>

#include <functional>
#include <mutex>
#include <tuple>

#include "base/scratch_folder.h"
#include "core/limits.h"
#include "core/op_names.h"
#include "format/tfrecord.h"

namespace tfreplay {
namespace {

// Whether it is in either of TFRecordOptions' formats, GZIP and ZLIB. The length at the start of a
// plain TFRecord file may happen to equal their magic bytes.
bool IsPacked(const InputFile& file) {
  const std::string start = file.Read(0, 3);
  const bool has_magic =
      StartsWithOneOf(start, {"\x1f\x8b\x08", "\x78\x01", "\x78\x5e", "\x78\x9c", "\x78\xda"});
  return has_magic && !TfRecordLength(file, 0);
}

// Passes each unpacked stretch to `take`, while that returns true. gzread() would not do, since it
// ignores a damaged later member.
void Inflate(const InputFile& file, const std::function<bool(std::string_view)>& take) {
  constexpr int kEitherHeader = 32 + MAX_WBITS;
  constexpr size_t kStep = size_t{64} << 10;
  z_stream stream{};
  if (inflateInit2(&stream, kEitherHeader) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&stream, inflateEnd);
  std::string packed;
  std::string plain(kStep, '\0');
  uint64_t offset = 0;
  for (int state = Z_OK; state == Z_OK || state == Z_STREAM_END;) {
    if (stream.avail_in == 0) {
      packed = file.Read(offset, kStep);
      offset += stream.avail_in = packed.size();
      stream.next_in = reinterpret_cast<Bytef*>(packed.data());
    }
    if (state == Z_STREAM_END && stream.avail_in == 0) return;
    if (state == Z_STREAM_END) inflateReset(&stream);
    stream.next_out = reinterpret_cast<Bytef*>(plain.data());
    stream.avail_out = plain.size();
    state = inflate(&stream, Z_NO_FLUSH);
    if (!take({plain.data(), plain.size() - stream.avail_out})) return;
  }
  // The stream is damaged, perhaps exactly between two records. One stray byte makes sure that
  // the reader sees a torn file.
  take("?");
}

Descriptor Unpack(const InputFile& file, const fs::path& path) {
  Descriptor plain(
      open((ScratchFolder().path() / "plain").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  const std::string failure = "cannot unpack " + path.string() + " under TMPDIR";
  if (!plain) ThrowSystemError(failure);
  uint64_t size = 0;
  Inflate(file, [&](std::string_view bytes) {
    size += bytes.size();
    if (size > MostUnpackedBytes(file.size()))
      throw Error(path.string() +
                  " unpacks to over 100 times its size; if that is right, unpack it first");
    if (!WriteAll(plain.get(), bytes)) ThrowSystemError(failure);
    return true;
  });
  return plain;
}

}  // namespace

std::unique_ptr<InputFile> OpenUnpacked(const fs::path& path) {
  auto file = InputFile::Open(path);
  struct stat info {};
  if (!IsPacked(*file) || stat(path.c_str(), &info) != 0) return file;
  const auto identity = std::tuple(info.st_dev, info.st_ino, info.st_size, ModifiedNs(info));

  static std::mutex mutex;
  static std::remove_const_t<decltype(identity)> kept_identity;
  static Descriptor kept;
  const std::lock_guard lock(mutex);
  if (identity != kept_identity) {
    kept = Unpack(*file, path);
    kept_identity = identity;
  }
  return InputFile::Adopt(Descriptor(fcntl(kept.get(), F_DUPFD_CLOEXEC, 0)), path);
}

std::string ReadUnpackedStart(const fs::path& path, size_t count) {
  const auto file = InputFile::Open(path);
  if (!IsPacked(*file)) return file->Read(0, count);
  std::string start;
  Inflate(*file, [&](std::string_view bytes) { return start.append(bytes).size() < count; });
  return start.substr(0, count);
}

}  // namespace tfreplay
