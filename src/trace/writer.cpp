#include "trace/writer.h"

#include <endian.h>
#include <fcntl.h>
#include <sys/file.h>
#include <zstd.h>

#include <algorithm>

#include "base/error.h"

namespace tierwise::trace {
namespace {

void store_little_endian(char* out, std::size_t value) {
  const std::uint32_t word = htole32(static_cast<std::uint32_t>(value));
  std::memcpy(out, &word, sizeof word);
}

Error unwritable(const std::filesystem::path& path) {
  return {with_errno("cannot write the trace " + path.string()),
          "set TIERWISE_TRACE to a writable folder with free space"};
}

}  // namespace

Writer::Writer(const std::filesystem::path& path, const Process& process)
    : path_(path),
      compressor_(ZSTD_createCCtx(), ZSTD_freeCCtx),
      buffer_(std::make_unique_for_overwrite<char[]>(max_chunk_size / 2)),
      packed_(std::make_unique_for_overwrite<char[]>(max_chunk_size)),
      next_(buffer_.get()) {
  if (!compressor_) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_checksumFlag, 1);

  file_ = UniqueFd(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file_) throw unwritable(path);
  // Some cluster file systems have no locks; readers there see an unfinished trace as cut short.
  flock(file_.get(), LOCK_EX);

  std::string header(magic);
  header.resize(magic.size() + sizeof format_version);
  store_little_endian(&header[magic.size()], format_version);
  try {
    write_to_file(header);
    append(process);
    flush();
  } catch (const std::exception&) {
    unlink(path.c_str());  // or a full disk would get an empty file from every process
    throw;
  }
  advance_to(process.start_time);
}

void Writer::flush() {
  if (next_ == buffer_.get()) return;
  constexpr std::size_t prefix = sizeof(std::uint32_t);
  const std::size_t size =
      ZSTD_compress2(compressor_.get(), &packed_[prefix], max_chunk_size - prefix, buffer_.get(),
                     static_cast<std::size_t>(next_ - buffer_.get()));
  if (ZSTD_isError(size) != 0) throw std::runtime_error(ZSTD_getErrorName(size));
  store_little_endian(packed_.get(), size);
  next_ = buffer_.get();
  previous_address_ = 0;
  written_microseconds_ = 0;
  write_to_file({packed_.get(), prefix + size});
}

void Writer::put(char*& out, const std::string& text) {
  require_room(out, text.size());
  put(out, text.size());
  out = std::copy(text.begin(), text.end(), out);
}

void Writer::require_room(const char* out, std::size_t size) const {
  if (static_cast<std::size_t>(out - buffer_.get()) + size + slack > max_chunk_size / 2) {
    throw std::length_error("a trace record is larger than a chunk");
  }
}

void Writer::write_to_file(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file_.get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) throw unwritable(path_);
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

}  // namespace tierwise::trace
