#include "load/text/added_tokens.hpp"

#include "io/utf8.hpp"

namespace mechgraph {

void AddedTokens::add(std::string_view text, const AddedToken& token) {
  if (text.empty()) return;
  is_first_byte_[static_cast<unsigned char>(text.front())] = true;
  std::size_t node = 0;
  for (const char byte : text) {
    node = nodes_[node].children.try_emplace(byte, nodes_.size()).first->second;
    if (node == nodes_.size()) nodes_.emplace_back();
  }
  nodes_[node].token = token;
}

std::optional<AddedTokens::Match> AddedTokens::find(std::string_view text, std::size_t from) const {
  for (std::size_t at = from; at < text.size() && nodes_.size() > 1; ++at) {
    if (!is_first_byte_[static_cast<unsigned char>(text[at])]) continue;
    std::optional<Match> longest;
    for (std::size_t node = 0, next = at; next < text.size(); ++next) {
      const auto child = nodes_[node].children.find(text[next]);
      if (child == nodes_[node].children.end()) break;
      node = child->second;
      if (const std::optional<AddedToken>& token = nodes_[node].token) longest = {*token, at, next + 1};
    }
    if (longest) return longest;
  }
  return std::nullopt;
}

void AddedTokens::split(std::string_view text, SpecialTokens special, std::vector<TokenId>& tokens,
                        const std::function<void(std::string_view)>& visit) const {
  std::size_t done = 0;
  for (auto match = find(text, 0); match; match = find(text, match->end)) {
    const auto& [token, begin, end] = *match;
    if (token.is_special && special == SpecialTokens::literal) continue;
    // As in `tokenizers`, a token is also found within the white space that the one before it swallowed.
    const std::string_view before = text.substr(done, std::max(begin, done) - done);
    if (const std::string_view kept = token.strips_left ? without_trailing_space(before) : before; !kept.empty())
      visit(kept);
    tokens.push_back(token.id);
    done = token.strips_right ? text.size() - without_leading_space(text.substr(end)).size() : end;
  }
  if (done < text.size()) visit(text.substr(done));
}

bool AddedTokens::has_special(std::string_view text) const {
  for (auto match = find(text, 0); match; match = find(text, match->end)) {
    if (match->token.is_special) return true;
  }
  return false;
}

}  // namespace mechgraph
