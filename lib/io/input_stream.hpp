#pragma once

#include <memory>
#include <streambuf>
#include <string>
#include <string_view>

#include "base/types.hpp"

namespace mechgraph {

/// A file's bytes, unpacked on the way if it is gzip or zstd. Positions count unpacked bytes. A damaged or truncated
/// file is an InputError.
class InputStream : public std::streambuf {
 public:
  class Decoder;

  explicit InputStream(Path path);
  ~InputStream() override;
  InputStream(const InputStream&) = delete;
  InputStream& operator=(const InputStream&) = delete;

  const Path& path() const { return path_; }
  bool is_compressed() const { return is_compressed_; }
  Index position() const { return buffered_to_ - (egptr() - gptr()); }
  /// In a compressed file this unpacks all bytes on the way, and starts over to go back.
  void seek(Index position);

  /// What comes next, without consuming it: 64 KiB at the start of a file, and nothing at its end.
  std::string_view peek();
  /// Consumes `bytes` of what `peek` gave.
  void skip(std::size_t bytes) { gbump(static_cast<int>(bytes)); }
  /// Gives fewer bytes only at the end of the file.
  std::string read(Index bytes);

 protected:
  int_type underflow() override;

 private:
  Path path_;
  bool is_compressed_ = false;
  std::unique_ptr<Decoder> decoder_;
  std::string buffer_;
  Index buffered_to_ = 0;
};

}  // namespace mechgraph
