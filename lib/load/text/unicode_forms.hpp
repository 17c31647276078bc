#pragma once

#include <string>
#include <string_view>

namespace mechgraph {

// Both take valid UTF-8.

/// Unicode's composed form, in which a letter and its accent are one character.
std::string to_nfc(std::string_view text);
/// The same, and equal for texts that differ only in letter case.
std::string case_folded(std::string_view text);

}  // namespace mechgraph
