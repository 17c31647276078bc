#include "text/added_tokens.hpp"

namespace mechgraph {

void AddedTokens::add(std::string_view text, TokenId id) {
  if (text.empty()) return;
  is_first_byte_[static_cast<unsigned char>(text.front())] = true;
  std::size_t node = 0;
  for (const char byte : text) {
    node = nodes_[node].children.try_emplace(byte, nodes_.size()).first->second;
    if (node == nodes_.size()) nodes_.emplace_back();
  }
  nodes_[node].id = id;
}

void AddedTokens::split(std::string_view text, std::vector<TokenId>& tokens,
                        const std::function<void(std::string_view)>& visit) const {
  std::size_t done = 0;
  for (std::size_t at = 0; at < text.size() && nodes_.size() > 1; at = std::max(at + 1, done)) {
    if (!is_first_byte_[static_cast<unsigned char>(text[at])]) continue;
    std::size_t end = at;
    TokenId longest = 0;
    for (std::size_t node = 0, next = at; next < text.size(); ++next) {
      const auto child = nodes_[node].children.find(text[next]);
      if (child == nodes_[node].children.end()) break;
      node = child->second;
      if (const std::optional<TokenId> id = nodes_[node].id) {
        longest = *id;
        end = next + 1;
      }
    }
    if (end == at) continue;
    if (at > done) visit(text.substr(done, at - done));
    tokens.push_back(longest);
    done = end;
  }
  if (done < text.size()) visit(text.substr(done));
}

}  // namespace mechgraph
