#include "io/input_stream.hpp"

#include <zlib.h>
#include <zstd.h>

#include <span>

#include "base/error.hpp"
#include "base/files.hpp"

namespace mechgraph {

class InputStream::Decoder {
 public:
  virtual ~Decoder() = default;
  /// Fills `out`, unless the file ends first. Returns how many bytes it gave.
  virtual Index read(std::span<char> out) = 0;
  /// Goes to `position`, or as near before it as it can. Returns where that is.
  virtual Index seek(Index position) = 0;
};

namespace {

constexpr std::size_t buffer_bytes = 1 << 16;

[[noreturn]] void refuse_damaged(const Path& path, std::string_view cause) {
  bad_input("{} is damaged or truncated ({}). Copy or download it again", path.string(), cause);
}

class PlainDecoder : public InputStream::Decoder {
 public:
  explicit PlainDecoder(const Path& path) : path_(path), file_(open_file(path)) {}

  Index read(std::span<char> out) override {
    if (file_.read(out.data(), std::ssize(out)).bad()) fail("cannot read {}", path_.string());
    return file_.gcount();
  }
  Index seek(Index position) override {
    file_.clear();
    file_.seekg(position);
    return position;
  }

 private:
  Path path_;
  std::ifstream file_;
};

class GzipDecoder : public InputStream::Decoder {
 public:
  explicit GzipDecoder(const Path& path) : path_(path), file_(gzopen(path.c_str(), "rb"), gzclose) {
    if (!file_) bad_input("cannot read {}", path.string());
  }

  Index read(std::span<char> out) override {
    const int size = gzread(file_.get(), out.data(), static_cast<unsigned>(out.size()));
    int status = Z_OK;
    const std::string_view cause = gzerror(file_.get(), &status);
    if (status != Z_OK) refuse_damaged(path_, cause.substr(cause.rfind(':') + 2));  // it begins with the path
    return size;
  }
  Index seek(Index /*position*/) override {
    gzrewind(file_.get());
    return 0;
  }

 private:
  Path path_;
  std::unique_ptr<gzFile_s, decltype(&gzclose)> file_;
};

class ZstdDecoder : public InputStream::Decoder {
 public:
  explicit ZstdDecoder(const Path& path) : path_(path), file_(path), packed_(buffer_bytes, '\0') {
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, 31);  // as `zstd --long=31` writes
  }

  Index read(std::span<char> out) override {
    ZSTD_outBuffer output{out.data(), out.size(), 0};
    while (output.pos < output.size) {
      if (input_.pos == input_.size) input_ = {packed_.data(), static_cast<std::size_t>(file_.read(packed_)), 0};
      if (input_.size == 0 && is_between_frames_) break;
      const std::size_t before = output.pos;
      const std::size_t status = ZSTD_decompressStream(context_.get(), &output, &input_);
      if (ZSTD_isError(status) != 0) refuse_damaged(path_, ZSTD_getErrorName(status));
      if (input_.size == 0 && output.pos == before) refuse_damaged(path_, "unexpected end of file");
      is_between_frames_ = status == 0;
    }
    return static_cast<Index>(output.pos);
  }
  Index seek(Index /*position*/) override {
    ZSTD_DCtx_reset(context_.get(), ZSTD_reset_session_only);
    input_ = {};
    return file_.seek(0);
  }

 private:
  Path path_;
  PlainDecoder file_;
  std::string packed_;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  ZSTD_inBuffer input_{};
  bool is_between_frames_ = false;
};

}  // namespace

InputStream::InputStream(Path path)
    : path_(std::move(path)), decoder_(std::make_unique<PlainDecoder>(path_)), buffer_(buffer_bytes, '\0') {
  const bool is_gzip = peek().starts_with("\x1F\x8B");
  // pzstd starts with a frame that is to be skipped.
  is_compressed_ = is_gzip || peek().starts_with("\x28\xB5\x2F\xFD") || peek().starts_with("\x50\x2A\x4D\x18");
  if (!is_compressed_) return;
  if (is_gzip) {
    decoder_ = std::make_unique<GzipDecoder>(path_);
  } else {
    decoder_ = std::make_unique<ZstdDecoder>(path_);
  }
  buffered_to_ = 0;
  setg(nullptr, nullptr, nullptr);
}

InputStream::~InputStream() = default;

InputStream::int_type InputStream::underflow() {
  const Index size = decoder_->read(buffer_);
  buffered_to_ += size;
  setg(buffer_.data(), buffer_.data(), buffer_.data() + size);
  return size == 0 ? traits_type::eof() : traits_type::to_int_type(buffer_.front());
}

void InputStream::seek(Index position) {
  if (position < buffered_to_ - (egptr() - eback()) || (position > buffered_to_ && !is_compressed_)) {
    buffered_to_ = decoder_->seek(position);
    setg(nullptr, nullptr, nullptr);
  }
  while (position > buffered_to_) {
    if (underflow() == traits_type::eof()) return;
  }
  setg(eback(), egptr() - (buffered_to_ - position), egptr());
}

std::string_view InputStream::peek() {
  sgetc();
  return {gptr(), egptr()};
}

std::string InputStream::read(Index bytes) {
  std::string content;
  while (std::ssize(content) < bytes && !peek().empty()) {
    const std::string_view piece = peek().substr(0, bytes - content.size());
    content += piece;
    skip(piece.size());
  }
  return content;
}

}  // namespace mechgraph
