#include "io/utf8.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/strings.hpp"
#include "io/input_stream.hpp"

namespace mechgraph {
namespace {

/// The length of the longest prefix that is valid UTF-8.
std::size_t valid_prefix(std::string_view text) {
  std::size_t at = 0;
  while (at < text.size()) {
    if (static_cast<unsigned char>(text[at]) < 0x80) {
      ++at;
      continue;
    }
    utf8proc_int32_t code_point = 0;
    const auto length =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(&text[at]), text.size() - at, &code_point);
    if (length < 0) break;
    at += length;
  }
  return at;
}

/// The length in bytes of the white space character that starts the text; 0 if there is none.
std::size_t space_bytes(std::string_view text) {
  utf8proc_int32_t c = 0;
  const auto bytes = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &c);
  if (bytes <= 0) return 0;
  const utf8proc_category_t category = utf8proc_category(c);
  const bool is_separator = category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP;
  return is_separator || (c >= '\t' && c <= '\r') || c == 0x85 ? bytes : 0;
}

}  // namespace

bool is_utf8(std::string_view text) {
  return valid_prefix(text) == text.size();
}

void require_utf8(std::string_view text, const Path& file, Index first_line) {
  const std::size_t valid = valid_prefix(text);
  if (valid == text.size()) return;
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    bad_input("{} is UTF-16. Save it as UTF-8", file.string());
  }
  bad_input("{}, line {}: invalid UTF-8 (byte 0x{:02X}). Save the file as UTF-8 text", file.string(),
            first_line + std::ranges::count(text.substr(0, valid), '\n'), static_cast<unsigned char>(text[valid]));
}

std::string_view without_byte_order_mark(std::string_view text) {
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

std::string read_text_file(const Path& path, Index max_bytes) {
  const std::string content = InputStream(path).read(max_bytes + 1);
  if (std::ssize(content) > max_bytes) bad_input("{} may have {} bytes", path.string(), with_commas(max_bytes));
  require_utf8(content, path);
  return std::string(without_byte_order_mark(content));
}

std::string escape_invalid_bytes(std::string_view bytes) {
  std::string text;
  while (true) {
    const std::size_t valid = valid_prefix(bytes);
    text += bytes.substr(0, valid);
    if (valid == bytes.size()) return text;
    text += fmt::format("<0x{:02X}>", static_cast<unsigned char>(bytes[valid]));
    bytes.remove_prefix(valid + 1);
  }
}

std::string printable(std::string_view bytes) {
  const std::string valid = escape_invalid_bytes(bytes);
  std::string text;
  for (std::string_view rest = valid; !rest.empty();) {
    utf8proc_int32_t point = 0;
    const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(rest.data()), rest.size(), &point);
    const utf8proc_category_t kind = utf8proc_category(point);
    const bool is_unseen = kind == UTF8PROC_CATEGORY_CC || kind == UTF8PROC_CATEGORY_CF ||
                           kind == UTF8PROC_CATEGORY_CN || kind == UTF8PROC_CATEGORY_ZL || kind == UTF8PROC_CATEGORY_ZP;
    text += is_unseen ? fmt::format("<U+{:04X}>", point) : std::string(rest.substr(0, length));
    rest.remove_prefix(length);
  }
  return text;
}

Index terminal_width(std::string_view text) {
  Index width = 0;
  while (!text.empty()) {
    utf8proc_int32_t point = 0;
    const auto bytes =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &point);
    width += bytes > 0 ? utf8proc_charwidth(point) : 1;
    text.remove_prefix(std::max<Index>(bytes, 1));
  }
  return width;
}

std::string encode_code_point(char32_t code_point) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  const auto length = utf8proc_encode_char(static_cast<utf8proc_int32_t>(code_point), bytes.data());
  return {bytes.begin(), bytes.begin() + length};
}

bool continues_word(std::string_view before, std::string_view after) {
  if (before.empty() || after.empty()) return false;
  std::size_t last = before.size() - 1;
  while (last > 0 && (static_cast<unsigned char>(before[last]) & 0xC0) == 0x80) --last;
  int digits = 0;
  for (const std::string_view text : {before.substr(last), after}) {
    utf8proc_int32_t c = -1;
    utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &c);
    // Thai to Burmese, Khmer, and the scripts of East Asia.
    const bool is_unspaced = (c >= 0x0E00 && c <= 0x109F) || (c >= 0x1780 && c <= 0x17FF) || c >= 0x2E80;
    // The categories from LU to ND are the letters, the marks and the digits.
    const utf8proc_category_t category = utf8proc_category(c);
    if (is_unspaced || category < UTF8PROC_CATEGORY_LU || category > UTF8PROC_CATEGORY_ND) return false;
    digits += category == UTF8PROC_CATEGORY_ND ? 1 : 0;
  }
  return digits < 2;
}

std::string_view without_leading_space(std::string_view text) {
  while (const std::size_t bytes = space_bytes(text)) text.remove_prefix(bytes);
  return text;
}

std::string_view without_trailing_space(std::string_view text) {
  while (!text.empty()) {
    std::size_t last = text.size() - 1;
    while (last > 0 && (text[last] & 0xC0) == 0x80) --last;
    if (space_bytes(text.substr(last)) == 0) break;
    text = text.substr(0, last);
  }
  return text;
}

}  // namespace mechgraph
