#pragma once

#include <string>
#include <string_view>

#include "base/types.hpp"

namespace mechgraph {

bool is_utf8(std::string_view text);
/// Refuses text that is not UTF-8, naming the line of `file`; `text` starts on its line `first_line`.
void require_utf8(std::string_view text, const Path& file, Index first_line = 1);

std::string_view without_byte_order_mark(std::string_view text);

/// The whole of a UTF-8 file, unpacked, and without its byte order mark.
std::string read_text_file(const Path& path, Index max_bytes = Index{1} << 28);

/// Writes each byte that is not part of a valid character as <0xE6>.
std::string escape_invalid_bytes(std::string_view bytes);

/// As `escape_invalid_bytes`, and also writes each character that has no glyph or that reorders text as <U+202E>.
std::string printable(std::string_view bytes);

/// The text's width in columns. A character of Chinese or Japanese takes two, and a combining accent none.
Index terminal_width(std::string_view text);

/// These two trim white space of any script from one end. The text must be valid UTF-8.
std::string_view without_leading_space(std::string_view text);
std::string_view without_trailing_space(std::string_view text);

std::string encode_code_point(char32_t code_point);

/// Whether `after` goes on with the last word of `before`. Digits may follow digits, and scripts that put no spaces
/// between words have no such case.
bool continues_word(std::string_view before, std::string_view after);

}  // namespace mechgraph
