#pragma once

#include <functional>

#include "base/random.hpp"
#include "circuits/tasks/item.hpp"

namespace mechgraph {

using ItemGenerator = std::function<TextItem(Random&)>;

enum class NameOrder { both, abba, baba };

enum class IoiCorruption {
  other_names,  ///< three other names
  flip,         ///< MIB's: the subject's second mention becomes the other name, so the answers change places
};

/// Indirect object identification.
ItemGenerator ioi_generator(const Tokenizer& tokenizer, NameOrder order,
                            IoiCorruption corruption = IoiCorruption::other_names);
/// The names that IOI draws from, each with its leading space.
std::vector<TokenId> ioi_name_tokens(const Tokenizer& tokenizer);
/// The next argument that a Python docstring documents. The corrupt prompt has three other arguments.
ItemGenerator docstring_generator(const Tokenizer& tokenizer);
/// A span of years, whose end must come after its start. The corrupt prompt starts in the year 01 of the same century.
ItemGenerator greater_than_generator(const Tokenizer& tokenizer);
/// Makes the two digits of each year after `year` a good answer, and all others bad.
void answer_with_later_years(TextItem& item, Index year);

/// Those of the space-separated `words` that are one token after a space. Refuses a tokenizer with fewer than `needed`.
std::vector<std::string> one_token_words(std::string_view words, const Tokenizer& tokenizer, Index needed);
std::vector<std::string> draw_distinct(const std::vector<std::string>& words, Index count, Random& random);

}  // namespace mechgraph
