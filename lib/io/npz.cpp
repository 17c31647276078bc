#include "io/npz.hpp"

#include <utf8proc.h>
#include <zip.h>

#include <cerrno>
#include <memory>

#include "base/error.hpp"
#include "base/strings.hpp"

namespace mechgraph {

std::string npy_array(std::string_view dtype, std::string_view shape, std::string_view bytes) {
  // Version 1.0: the magic, the header's length in two bytes, and a header that ends at a multiple of 64.
  constexpr std::string_view start{"\x93NUMPY\x01\x00\x76\x00", 10};
  const std::string header = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': {}, }}", dtype, shape);
  return fmt::format("{}{:<117}\n", start, header).append(bytes);
}

std::string npy_texts(const std::vector<std::string_view>& texts) {
  Index width = 1;
  for (const std::string_view text : texts) width = std::max(width, count_characters(text));
  std::vector<utf8proc_int32_t> points(texts.size() * width);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    utf8proc_decompose(reinterpret_cast<const utf8proc_uint8_t*>(texts[i].data()), std::ssize(texts[i]),
                       &points[i * width], width, UTF8PROC_STABLE);
  }
  return npy_array(fmt::format("<U{}", width), fmt::format("({},)", texts.size()), raw_bytes(points));
}

void write_npz(const Target& target, const NpzArrays& arrays) {
  AtomicFile file(target);
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive(
      zip_open(file.temporary().c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr), zip_discard);
  if (!archive) cannot_write(target.path, errno);
  const auto require = [&](bool done) {
    if (done) return;
    if (const int cause = zip_error_code_system(zip_get_error(archive.get()))) cannot_write(target.path, cause);
    fail("cannot write {}: {}", target.path.string(), zip_strerror(archive.get()));
  };
  for (const auto& [name, content] : arrays) {
    std::vector<zip_buffer_fragment_t> fragments;
    fragments.reserve(content.pieces.size());
    // libzip only reads them.
    for (const std::string& piece : content.pieces)
      fragments.push_back({reinterpret_cast<zip_uint8_t*>(const_cast<char*>(piece.data())), piece.size()});
    zip_source_t* source = zip_source_buffer_fragment(archive.get(), fragments.data(), fragments.size(), 0);
    const zip_int64_t entry = zip_file_add(archive.get(), (name + ".npy").c_str(), source, 0);
    require(entry >= 0 && zip_set_file_compression(archive.get(), entry, ZIP_CM_STORE, 0) == 0);
  }
  require(zip_close(archive.get()) == 0);
  std::ignore = archive.release();  // closing has freed it
  file.commit();
}

}  // namespace mechgraph
