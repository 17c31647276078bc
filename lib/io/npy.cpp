#include "io/npy.hpp"

#include "base/error.hpp"
#include "base/strings.hpp"
#include "io/utf8.hpp"

namespace mechgraph {
namespace {

constexpr Index max_elements = Index{1} << 50;

/// In the Python dictionary that is the header, what lies between `open` and `close` after a key.
std::string_view value_of(std::string_view header, std::string_view key, char open, char close) {
  const std::size_t at = header.find(key);
  const std::size_t begin = at == std::string_view::npos ? at : header.find(open, at + key.size());
  if (begin == std::string_view::npos) return "missing";
  return trim(header.substr(begin + 1, header.find(close, begin + 1) - begin - 1));
}

}  // namespace

NpyHeader::NpyHeader(std::string_view start, const std::string& where) {
  if (!start.starts_with(npy_magic) || start.size() < 12) bad_input("{} is not an array of numpy's", where);
  // After the magic and the version, the header's length: two bytes in version 1, and four later.
  const auto byte = [&](std::size_t at) { return Index{static_cast<unsigned char>(start[at])}; };
  size = byte(8) + (byte(9) << 8) + (byte(6) == 1 ? 10 : 12 + (byte(10) << 16) + (byte(11) << 24));
  if (size > std::ssize(start)) bad_input("{} is truncated, or has a header of over 64 KiB", where);
  const std::string_view header = start.substr(0, size);

  const std::string_view type = value_of(header, "'descr':", '\'', '\'');
  if (type.size() != 3 || type.find_first_of("<|") != 0 || type.find_first_of("fiu") != 1 ||
      type.find_first_of("1248") != 2) {
    bad_input("{} has the type {}, but must hold little-endian numbers", where,
              escape_invalid_bytes(type.substr(0, 20)));
  }
  kind = type[1];
  element_bytes = type[2] - '0';
  is_fortran_order = value_of(header, "'fortran_order'", ':', ',') == "True";
  for (const std::string_view text : split(value_of(header, "'shape':", '(', ')'), ',')) {
    if (trim(text).empty()) continue;
    const Index length = parse_integer(trim(text)).value_or(-1);
    if (length < 0 || length > max_elements / std::max<Index>(elements, 1)) bad_input("{} has no valid shape", where);
    shape.push_back(length);
    elements *= length;
  }
}

}  // namespace mechgraph
