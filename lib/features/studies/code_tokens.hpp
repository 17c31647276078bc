#pragma once

#include <string_view>

namespace mechgraph {

enum class CodeToken { keyword, operation, bracket, other };

/// Classifies a token without the white space around it. A keyword is one of Python 3's 35. An operation has only
/// characters of +-*/%=<>!&|^~@. A bracket has at least one of ()[]{}:;,. and else only an operation's.
CodeToken code_token(std::string_view text);

}  // namespace mechgraph
