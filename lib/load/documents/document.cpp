#include "load/documents/document.hpp"

#include "base/error.hpp"
#include "base/strings.hpp"

namespace mechgraph {

bool CorpusDocument::is_empty() const {
  return ids.empty() && trim(text).empty();
}

TokenId checked_id(Index id, Index vocabulary, std::string_view where) {
  if (id < 0 || id >= vocabulary) {
    bad_input("{}: there is a token id {}, but the model's are from 0 to {}. Was another tokenizer used?", where, id,
              vocabulary - 1);
  }
  return static_cast<TokenId>(id);
}

CorpusDocument row_of(std::span<const TokenId> ids, const DocumentOptions& options) {
  const std::span<const TokenId> kept = options.markers.without_padding(ids);
  return {.ids = {kept.begin(), kept.end()},
          .kind = CorpusDocument::Kind::row,
          .padding = std::ssize(ids) - std::ssize(kept)};
}

std::optional<std::vector<Index>> parse_ids(std::string_view text) {
  constexpr std::string_view separators = ", \t\r\n";
  text = trim(text);
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  std::vector<Index> ids;
  for (std::size_t at = text.find_first_not_of(separators); at != std::string_view::npos;) {
    const std::size_t end = text.find_first_of(separators, at);
    const std::optional<Index> id = parse_integer(text.substr(at, end - at));
    if (!id) return std::nullopt;
    ids.push_back(*id);
    at = text.find_first_not_of(separators, end);
  }
  return ids;
}

}  // namespace mechgraph
