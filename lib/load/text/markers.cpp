#include "load/text/markers.hpp"

#include <ranges>

#include "base/strings.hpp"

namespace mechgraph {

Markers::Markers(const Tokenizer& tokenizer, std::optional<TokenId> bos) : tokenizer_(&tokenizer), start_(bos) {
  const std::set<std::string> end_names{"<|endoftext|>", "<|end_of_text|>", "<eos>", "</s>"};
  for (const auto& [text, id] : tokenizer.special_tokens()) {
    special_.insert(id);
    if (end_names.contains(text)) ends_.insert(id);
    if (lower_case(text).find("pad") != std::string::npos) pads_.insert(id);
    if (text == "<|im_start|>" && id == bos) start_.reset();
  }
  if (start_) special_.insert(*start_);
}

Ragged<TokenId> Markers::split(std::span<const TokenId> tokens) const {
  const auto is_blank = [&](TokenId token) { return token == start_ || trim(tokenizer_->decode({&token, 1})).empty(); };
  Ragged<TokenId> pieces;
  std::size_t begin = 0;
  for (std::size_t at = 0; at <= tokens.size(); ++at) {
    if (at < tokens.size() && tokens[at] != start_ && !is_end(tokens[at])) continue;
    const std::span<const TokenId> piece = tokens.subspan(begin, at - begin);
    if (!std::ranges::all_of(piece, is_blank)) pieces.push_back(piece);
    // GPT-2 has one token for both. At the very start it is BOS.
    begin = at < tokens.size() && tokens[at] == start_ && (at == 0 || !is_end(tokens[at])) ? at : at + 1;
  }
  return pieces;
}

std::vector<Index> Markers::inner_starts(std::span<const TokenId> row) const {
  std::vector<Index> starts;
  for (Index at = 1; at < std::ssize(row); ++at) {
    const bool follows_end = at > 1 && is_end(row[at - 1]) && !is_end(row[at]);
    if (follows_end || (row[at] == start_ && !is_end(row[at]))) starts.push_back(at);
  }
  return starts;
}

std::span<const TokenId> Markers::without_padding(std::span<const TokenId> row) const {
  const auto padding = [&](const auto& tokens) -> Index {
    if (tokens.empty() || !is_special(tokens.front())) return 0;
    const Index run =
        std::ranges::find_if(tokens, [&](TokenId token) { return token != tokens.front(); }) - tokens.begin();
    return run > 1 || pads_.contains(tokens.front()) ? run : 0;
  };
  row = row.subspan(padding(row));
  return row.first(row.size() - padding(row | std::views::reverse));
}

}  // namespace mechgraph
