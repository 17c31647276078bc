#include "features/graphs/vocabulary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace mechgraph {
namespace {

constexpr std::size_t escaped_byte_size = std::string_view("<0xE6>").size();

bool starts_with_escaped_byte(std::string_view text) {
  const auto is_hex = [&](std::size_t i) { return std::isxdigit(static_cast<unsigned char>(text[i])) != 0; };
  return text.size() >= escaped_byte_size && text.starts_with("<0x") && is_hex(3) && is_hex(4) && text[5] == '>';
}

}  // namespace

TokenType token_type(std::string_view text) {
  // A digit counts as a symbol too. The program keeps the C locale, so these are the ASCII classes.
  Index symbols = 0;
  Index letters = 0;
  Index digits = 0;
  while (!text.empty()) {
    if (starts_with_escaped_byte(text)) {
      text.remove_prefix(escaped_byte_size);
      continue;
    }
    const auto c = static_cast<unsigned char>(text.front());
    if (std::ispunct(c) != 0 || std::isdigit(c) != 0 || c == ' ' || c == '\n' || c == '\t') ++symbols;
    if (std::isalpha(c) != 0) ++letters;
    if (std::isdigit(c) != 0) ++digits;
    text.remove_prefix(1);
  }
  const Index total = symbols + letters + digits;
  if (2 * symbols > total) return TokenType::symbolic;
  if (2 * letters > total) return TokenType::alphabetic;
  return 10 * digits > 3 * total ? TokenType::numeric : TokenType::mixed;
}

Vocabulary::Vocabulary(std::vector<std::string> texts) : texts_(std::move(texts)), types_(texts_.size()) {
  std::ranges::transform(texts_, types_.begin(), token_type);
  for (std::string_view rest : texts_) {
    while (!rest.empty()) {
      const bool escaped = starts_with_escaped_byte(rest);
      bytes_.values.push_back(escaped ? static_cast<char>(std::stoi(std::string(rest.substr(3, 2)), nullptr, 16))
                                      : rest.front());
      rest.remove_prefix(escaped ? escaped_byte_size : 1);
    }
    bytes_.end_row();
  }
}

std::string Vocabulary::text(TokenId token) const {
  return static_cast<std::size_t>(token) < texts_.size() ? texts_[token] : fmt::format("#{}", token);
}

Ragged<char> Vocabulary::spell(std::span<const TokenId> tokens) const {
  Ragged<char> spelled;
  spelled.offsets.reserve(tokens.size() + 1);
  spelled.values.reserve(8 * tokens.size());
  for (const TokenId token : tokens) {
    if (static_cast<std::size_t>(token) < texts_.size()) {
      spelled.push_back(bytes_[token]);
    } else {
      spelled.push_back(text(token));
    }
  }
  return spelled;
}

std::string Vocabulary::bytes(std::span<const TokenId> tokens) const {
  const std::vector<char> joined = spell(tokens).values;
  return {joined.begin(), joined.end()};
}

std::string Vocabulary::quoted(TokenId token) const {
  return is_known() ? fmt::format("{:?}", text(token)) : text(token);
}

TokenType Vocabulary::type_of(const FeatureGraph& graph) const {
  std::array<Index, token_type_names.size()> votes{};
  for (const Node& node : graph.nodes) {
    const bool known = static_cast<std::size_t>(node.token) < types_.size();
    ++votes[static_cast<std::size_t>(known ? types_[node.token] : TokenType::mixed)];
  }
  return static_cast<TokenType>(std::ranges::max_element(votes) - votes.begin());
}

}  // namespace mechgraph
