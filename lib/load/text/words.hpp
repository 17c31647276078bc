#pragma once

#include <string>
#include <string_view>

#include "base/types.hpp"

namespace mechgraph {

/// The word that holds the first letter or digit within `place` of `bytes`, which need not be valid UTF-8. In Chinese
/// and Japanese a word is a short run of one script. Without a letter or digit, it is the whole characters at that
/// place, less the spaces around them, and with ↵, ⇥ and ␣ for white space. It is printable, and may be empty.
std::string word_at(std::string_view bytes, Range place);

/// Printable, with ↵, ⇥ and ␣ for white space.
std::string visible_spaces(std::string_view text);

/// Whether a word has a letter or a digit.
bool is_lettered(std::string_view word);

}  // namespace mechgraph
