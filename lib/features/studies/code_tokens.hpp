#pragma once

#include <string_view>

namespace mechgraph {

enum class CodeToken { keyword, operation, bracket, other };

/// Without the white space around it, a token is one of Python 3's 35 keywords, or all of +-*/%=<>!&|^~@, or all of
/// those and ()[]{}:;,. with at least one of the second kind.
CodeToken code_token(std::string_view text);

}  // namespace mechgraph
