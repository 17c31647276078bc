#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/types.hpp"

namespace mechgraph {

/// How a user names a token: as #ID, by its text, or in any form in which a table or a report prints it. If no token
/// has the text, it means the one with a space before it.
class TokenNames {
 public:
  /// `texts` are as `Tokenizer::vocabulary` gives them, and ids are below `ids`.
  TokenNames(std::vector<std::string> texts, Index ids);

  std::optional<TokenId> find(std::string_view name) const;
  /// Refuses any other name. `where` is the option or the field that has it.
  TokenId require(std::string_view name, std::string_view where) const;

 private:
  std::vector<std::string> texts_;
  Index ids_;
  std::unordered_map<std::string, TokenId> spellings_;
};

}  // namespace mechgraph
